"""A device's trials as three charts: how the search converged, the times, and what matters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cti import units
from cti.mining import importance
from cti.repository import models, results
from cti.tuning.results import Result, spelled

LEFT, RIGHT, TOP, BOTTOM = 56, 350, 10, 170
FEWEST_TRIALS, MOST_DOTS, BINS, MOST_BARS, MOST_TICKS = 4, 400, 24, 10, 5


@dataclass(frozen=True)
class Bar:
    x: float
    y: float
    width: float
    height: float
    words: str


@dataclass(frozen=True)
class Charts:
    device: models.Device
    devices: Sequence[models.Device]
    count: int
    failed: int
    best: str
    best_seconds: float
    found_at: int
    dots: Sequence[tuple[float, float]]
    line: str
    """The best so far, as an SVG path."""
    time_rows: Sequence[tuple[float, str]]
    trial_columns: Sequence[tuple[float, str]]
    bars: Sequence[Bar]
    time_columns: Sequence[tuple[float, str]]
    tallest: int
    shares: Sequence[tuple[str, float]]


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
    if sum(bool(result.seconds) for result in found) < FEWEST_TRIALS:
        return None
    return _drawn(found, device, devices)


def _drawn(found: Sequence[Result], device: models.Device, devices: list[models.Device]) -> Charts:
    times = np.array([result.seconds or np.nan for result in found])
    works, best = ~np.isnan(times), int(np.nanargmin(times))
    low, high = math.log10(times[best]), math.log10(np.nanmax(times))
    low, high = low - 0.04 * (high - low) - 0.002, high + 0.04 * (high - low) + 0.002

    def share(seconds: float) -> float:
        return (math.log10(seconds) - low) / (high - low)

    def place(number: int) -> tuple[float, float]:
        return _across(number / (len(found) - 1)), _up(share(times[number]))

    shown = np.flatnonzero(works)
    records = shown[np.unique(np.minimum.accumulate(times[works]), return_index=True)[1][::-1]]
    first, *steps = map(place, records)
    counts, edges = np.histogram(np.log10(times[works]), BINS, (low, high))
    marks = _time_marks(low, high)
    numbers = sorted({1, *(round(len(found) * n / 4) for n in range(1, 5))})
    return Charts(
        device,
        devices,
        count=len(found),
        failed=int((~works).sum()),
        best=spelled(found[best].parameters),
        best_seconds=float(times[best]),
        found_at=best + 1,
        dots=[place(number) for number in shown[:: math.ceil(len(shown) / MOST_DOTS)]],
        line=f"M{first[0]} {first[1]}{''.join(f'H{x}V{y}' for x, y in steps)}H{RIGHT}",
        time_rows=[(_up(share(mark)), units.duration(mark)) for mark in marks],
        trial_columns=[(_across((n - 1) / (len(found) - 1)), f"{n:,}") for n in numbers],
        bars=[
            Bar(
                _across(n / BINS),
                (top := _up(count / counts.max())),
                round((RIGHT - LEFT) / BINS - 1, 1),
                round(BOTTOM - top, 1),
                f"{count:,} from {' to '.join(units.duration(10**e) for e in edges[n : n + 2])}",
            )
            for n, count in enumerate(counts)
            if count
        ],
        time_columns=[(_across(share(mark)), units.duration(mark)) for mark in marks],
        tallest=int(counts.max()),
        shares=list(importance.shares(found).items())[:MOST_BARS],
    )


def _time_marks(low: float, high: float) -> list[float]:
    """Round times between two powers of ten."""
    decades = range(math.floor(low), math.ceil(high) + 1)
    marks: list[float] = []
    for leading in (
        (1,),
        (1, 3),
        (1, 2, 5),
        range(1, 10),
        np.arange(1, 10, 0.1),
        np.arange(1, 10, 0.01),
    ):
        marks = [n * 10.0**d for d in decades for n in leading if low <= d + math.log10(n) <= high]
        if len(marks) >= 3:
            break
    return marks[:: math.ceil(len(marks) / MOST_TICKS) or 1]


def _across(share: float) -> float:
    return round(float(LEFT + share * (RIGHT - LEFT)), 1)


def _up(share: float) -> float:
    return round(float(BOTTOM - share * (BOTTOM - TOP)), 1)
