"""Recording trials, and reading verdicts back."""

from collections.abc import Collection, Mapping
from typing import Protocol

from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet

from cti.codelet.expressions import Value
from cti.execution.backend import Device
from cti.execution.comparison import Comparison
from cti.execution.measurement import Measurement, Status
from cti.mining.history import Outcome
from cti.mining.ranking import Verdict
from cti.repository import models
from cti.repository.jobs import Lease
from cti.repository.models.fields import among, checksum, has_key
from cti.repository.models.trials import IMPORTED
from cti.tuning.recipe import STARTS_THREADS, Recipe
from cti.tuning.technique import PORT, Traits

BASELINE = Recipe().key
# A quick timing alone says nothing about speed; a comparison or a failure does.
HAS_VERDICT = Q(compared__isnull=False) | ~Q(status=Status.OK)
WRONG = Q(status=Status.WRONG_OUTPUT)
HURRIED = Q(status=Status.TIMEOUT) & has_key("provenance", "short_timeout")
THREADED = has_key("traits", STARTS_THREADS)
PORTED_AWAY = has_key("traits", PORT) & ~Q(device__runtime="native")
"""Such a device runs a port of the codelet, and no other recipe."""
BASELINE_CHECKSUM = checksum(BASELINE)
OF_THE_BASELINE = Q(recipe_checksum=BASELINE_CHECKSUM)


class Recordable(Protocol):
    """A codelet's Candidate, or a whole program's configuration."""

    @property
    def recipe(self) -> Recipe: ...
    @property
    def title(self) -> str: ...
    @property
    def parameters(self) -> Mapping[str, Value]: ...
    @property
    def traits(self) -> Traits: ...
    @property
    def exact(self) -> bool: ...


def device_row(device: Device) -> models.Device:
    return models.Device.objects.get_or_create(
        runtime=device.runtime, name=device.name, defaults={"kind": device.kind}
    )[0]


@transaction.atomic
def record(
    revision: models.Revision,
    device: Device,
    candidate: Recordable,
    measurement: Measurement,
    comparison: Comparison | None = None,
    *,
    cold: bool,
    search: models.Search | None = None,
    lease: Lease | None = None,
) -> models.Trial:
    """A job records each trial once, however often it is begun, and only while it is held."""
    if lease:
        lease.hold()
        if search:  # Its helpers hold other jobs.
            models.Search.objects.select_for_update(no_key=True).get(id=search.id)
        own = Q(search=search) if search else Q(job=lease.job, search=None)
        same = of(revision, device).filter(own, recipe_checksum=checksum(candidate.recipe.key))
        if earlier := same.first():
            return earlier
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
        metrics=measurement.metrics,
        exact=candidate.exact and bool(measurement.identical),
        checks=measurement.checks,
        message=measurement.message,
        warnings=measurement.warnings,
        log=measurement.log,
        provenance=measurement.provenance,
        search=search,
        job=lease.job if lease else None,
    )
    if comparison is not None:
        comparison_row(trial, comparison).save()
    if comparison is not None or not measurement.ok:
        note_best(revision)
    return trial


def note_best(revision: models.Revision) -> None:
    """After a new verdict, in its transaction. A list of codelets has no time to work it out."""
    row = models.Revision.objects.filter(id=revision.id)
    row.select_for_update(no_key=True).values("id").get()
    standing = verdicts(
        revision.trials.filter(~THREADED, ~PORTED_AWAY, compared__is_gain=True), cold=False
    )
    row.update(best=standing.order_by("compared__speedup").values_list("id", flat=True).last())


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


def verdicts(trials: QuerySet[models.Trial], cold: bool | None = None) -> QuerySet[models.Trial]:
    """Each recipe's last word on each device. A wrong output stands, whatever came later."""
    keys = ("revision", "device", "recipe_checksum")
    same = models.Trial.objects.filter(**{key: OuterRef(key) for key in keys})
    # By time, since what was pulled may be older than rows before it. Written as one range, so
    # that the index skips a recipe's earlier trials.
    moment = OuterRef("created")
    after = Q(created__gte=moment) & (Q(created__gt=moment) | Q(id__gt=OuterRef("id")))
    later = same.filter(HAS_VERDICT, after, cold=OuterRef("cold"))
    first_wrong = WRONG & ~Exists(same.filter(WRONG, id__lt=OuterRef("id")))
    latest = HAS_VERDICT & ~Exists(later) & ~Exists(same.filter(WRONG))
    if cold is not None:
        latest &= Q(cold=cold)
    # First and by itself, or each of a baseline's many trials would look through all the others.
    recipes = trials.exclude(OF_THE_BASELINE)
    return recipes.filter(first_wrong | latest).exclude(device__runtime=IMPORTED)


def verdict(trial: models.Trial) -> Verdict:
    return Verdict(trial.status, trial.speedup, trial.is_gain)


def gains(
    trials: QuerySet[models.Trial],
    *,
    cold: bool = False,
    exact: bool = False,
    threads: bool = False,
) -> list[models.Trial]:
    """The confirmed gains, from the highest speedup down."""
    allowed = trials if threads else trials.exclude(THREADED)
    standing = verdicts(allowed.filter(compared__is_gain=True), cold)
    found = (trial for trial in standing if trial.exact or not exact)
    return sorted(found, key=lambda trial: -(trial.speedup or 0))


def stamps(keys: Collection[int], most: int | None = None) -> dict[int, tuple[int, int]]:
    """By codelet id, for the first of these that tried any recipe: what changes with its trials."""
    own = models.Trial.objects.filter(revision=OuterRef("current"))
    tried = models.Codelet.objects.filter(Exists(own.exclude(OF_THE_BASELINE)), among("id", keys))
    found = set(tried.values_list("id", flat=True))
    first = [key for key in keys if key in found][:most]
    counted = models.Codelet.objects.filter(among("id", first)).values_list("id")
    rows = counted.annotate(Max("current__trials"), Count("current__trials"))
    return {key: (newest, count) for key, newest, count in rows}


def outcomes(keys: Collection[int]) -> dict[int, list[Outcome]]:
    """By codelet id, their verdicts and baselines. Its name is the viewer's to fill in."""
    current = models.Codelet.objects.filter(among("id", keys)).values("current")
    own = models.Trial.objects.filter(revision__in=current)
    baselines = own.filter(OF_THE_BASELINE, status=Status.OK, cold=False)
    columns = (
        *("id", "revision__codelet_id", "device_id", "recipe_checksum", "compared__speedup"),
        *("compared__is_gain", "title", "traits", "device__name", "device__kind", "status"),
    )
    # Apart: for one query with an OR, PostgreSQL reads every trial.
    parts = (verdicts(own, cold=False).exclude(HURRIED), baselines)
    rows = [row for part in parts for row in part.values_list(*columns)]
    found: dict[int, dict[tuple[int, int], Outcome]] = {key: {} for key in keys}
    for _, key, device_id, recipe, speedup, is_gain, *facts in sorted(rows, key=lambda row: row[0]):
        is_baseline = recipe == BASELINE_CHECKSUM
        title, traits, device, kind, status = facts
        found[key][device_id, recipe] = Outcome(
            "",
            title,
            traits,
            device,
            kind,
            status,
            1.0 if is_baseline else speedup,
            is_baseline,
            bool(is_gain),
        )
    return {key: list(own.values()) for key, own in found.items()}
