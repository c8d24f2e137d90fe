"""How one revision stands on each device, by the device's key. Only warm caches count."""

from django.db.models import Max

from cti.repository import models, trials


def latest_baselines(revision: models.Revision) -> dict[str, models.Trial]:
    baselines = revision.trials.filter(trials.OF_THE_BASELINE, cold=False)
    latest = baselines.values("device").annotate(last=Max("id")).values("last")
    found = models.Trial.objects.filter(id__in=latest).select_related("device")
    return {f"{trial.device.runtime}:{trial.device.name}": trial for trial in found}


def best_speedups(revision: models.Revision, *, threads: bool) -> dict[str, float]:
    gains = revision.trials.filter(compared__is_gain=True)
    standing = trials.verdicts(gains if threads else gains.exclude(trials.THREADED), cold=False)
    best = standing.values_list("device__runtime", "device__name").annotate(
        Max("compared__speedup")
    )
    return {f"{runtime}:{name}": speedup for runtime, name, speedup in best}
