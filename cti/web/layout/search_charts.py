"""A device's trials as three charts: how the search converged, the times, and what matters."""

from collections.abc import Sequence
from dataclasses import dataclass

from cti.mining import importance
from cti.repository import models, results
from cti.tuning.results import spelled
from cti.web.plots import search
from cti.web.plots.plot import Plot

FEWEST_TRIALS, MAX_PARAMETERS = 4, 10


@dataclass(frozen=True)
class Charts:
    device: models.Device
    devices: Sequence[models.Device]
    count: int
    failed: int
    best: str
    best_seconds: float | None
    convergence: Plot
    histogram: Plot
    shares: Sequence[tuple[str, float]]
    """How much of the spread in time each parameter explains."""


def of(revision: models.Revision, wanted: str) -> Charts | None:
    """For the device with this id or else the one tried last. None without enough trials."""
    searched = revision.trials.filter(compared=None, cold=False)
    if not revision.parameters:
        searched = searched.exclude(search=None)
    latest = searched.order_by("id").values_list("device", flat=True).last()
    devices = [d for d in results.devices(revision) if searched.filter(device=d).exists()]
    by_id = {str(device.id): device for device in devices}
    if (device := by_id.get(wanted) or by_id.get(str(latest))) is None:
        return None
    found = results.of(searched.filter(device=device))
    timed = [result for result in found if result.seconds]
    if len(timed) < FEWEST_TRIALS:
        return None
    best = min(timed, key=lambda result: result.seconds or 0)
    times = [result.seconds for result in found]
    return Charts(
        device,
        devices,
        count=len(found),
        failed=len(found) - len(timed),
        best=spelled(best.parameters),
        best_seconds=best.seconds,
        convergence=search.convergence(times),
        histogram=search.histogram(times),
        shares=list(importance.shares(found).items())[:MAX_PARAMETERS],
    )
