"""Recording trials, and reading verdicts back."""

from collections.abc import Iterable, Mapping

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from cti.execution.backend import Device
from cti.execution.comparison import Comparison
from cti.execution.measurement import Measurement, Status
from cti.mining.evidence import Outcome
from cti.repository import codelets, models
from cti.tuning.recipe import Candidate, Recipe

BASELINE = Recipe().key
# A quick timing alone says nothing about speed; a comparison or a failure does.
HAS_VERDICT = Q(compared__isnull=False) | ~Q(status=Status.OK)


def device_row(device: Device) -> models.Device:
    return models.Device.objects.get_or_create(
        runtime=device.runtime, name=device.name, defaults={"kind": device.kind}
    )[0]


@transaction.atomic
def record(
    revision: models.Revision,
    device: Device,
    candidate: Candidate,
    measurement: Measurement,
    comparison: Comparison | None = None,
    *,
    cold: bool,
    search: models.Search | None = None,
) -> models.Trial:
    trial = models.Trial.objects.create(
        revision=revision,
        device=device_row(device),
        recipe=candidate.recipe.key,
        title=candidate.title,
        parameters=candidate.parameters,
        traits=candidate.traits,
        cold=cold,
        status=measurement.status.value,
        seconds=measurement.seconds,
        samples=measurement.samples,
        exact=candidate.exact and bool(measurement.identical),
        checks=measurement.checks,
        message=measurement.message.replace("\0", ""),
        warnings=measurement.warnings,
        log=measurement.log.replace("\0", ""),
        provenance=measurement.provenance,
        search=search,
    )
    if comparison is not None:
        comparison_row(trial, comparison).save()
    return trial


def comparison_row(trial: models.Trial, comparison: Comparison) -> models.Comparison:
    return models.Comparison(
        trial=trial,
        baseline_samples=comparison.baseline,
        recipe_samples=comparison.recipe,
        speedup=comparison.speedup,
        low=comparison.interval[0],
        high=comparison.interval[1],
        is_gain=comparison.is_gain,
    )


def of(revision: models.Revision, device: Device | None = None) -> QuerySet[models.Trial]:
    """Oldest first."""
    found = revision.trials.select_related("device", "compared").order_by("id")
    return (
        found.filter(device__runtime=device.runtime, device__name=device.name) if device else found
    )


def verdicts(trials: QuerySet[models.Trial]) -> list[models.Trial]:
    """Each recipe's last word on each device. A wrong output stands, whatever came later."""
    latest: dict[tuple[int, str], models.Trial] = {}
    for trial in trials.filter(HAS_VERDICT).exclude(recipe=BASELINE):
        earlier = latest.get(key := (trial.device_id, trial.recipe))
        if earlier is None or earlier.status != Status.WRONG_OUTPUT:
            latest[key] = trial
    return list(latest.values())


def best(trials: QuerySet[models.Trial], *, exact: bool = False) -> models.Trial | None:
    """The confirmed gain with the highest speedup."""
    gains = (t for t in verdicts(trials) if t.is_gain and (t.exact or not exact))
    return max(gains, key=lambda trial: trial.speedup or 0, default=None)


def outcomes(viewer: User | None, names: Mapping[int, str]) -> Iterable[Outcome]:
    """The verdicts of all that the viewer may see, with their baselines. `names` is by id."""
    rows = (
        models.Trial.objects.filter(revision__current_of__in=codelets.visible(viewer), cold=False)
        .filter(HAS_VERDICT | Q(recipe=BASELINE))
        .exclude(Q(recipe=BASELINE) & ~Q(status=Status.OK))
        .order_by("id")
        .values_list(
            *("revision__codelet_id", "device_id", "recipe", "title", "traits"),
            *("device__name", "device__kind", "status", "compared__speedup"),
        )
    )
    latest: dict[tuple[int, int, str], Outcome] = {}
    for key, device_id, recipe, title, traits, device, kind, status, speedup in rows:
        earlier = latest.get((key, device_id, recipe))
        if key in names and (earlier is None or earlier.status != Status.WRONG_OUTPUT):
            is_baseline = recipe == BASELINE
            latest[key, device_id, recipe] = Outcome(
                names[key],
                title,
                traits,
                device,
                kind,
                status,
                1.0 if is_baseline else speedup,
                is_baseline,
            )
    return latest.values()
