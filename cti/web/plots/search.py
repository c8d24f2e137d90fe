"""A search's times: how it converged, and how they are spread. A failure's time is None."""

import math
from collections.abc import Sequence

import numpy as np

from cti import units
from cti.web.plots.axes import Axis
from cti.web.plots.plot import Bar, Dot, Line, Plot, Point

WIDTH, HEIGHT = 390, 230
MAX_DOTS, BINS = 400, 24


def convergence(times: Sequence[float | None]) -> Plot:
    timed = [(number, seconds) for number, seconds in enumerate(times, start=1) if seconds]
    fastest, _ = min(timed, key=lambda point: point[1])
    dots = [
        Dot((number, seconds), f"Trial {number:,}: {units.duration(seconds)}", "series-0 cloud")
        for number, seconds in timed[:: math.ceil(len(timed) / MAX_DOTS)]
    ]
    return Plot(
        f"The fastest was trial {fastest} of {len(times)}.",
        Axis.counting("Trial", 1, len(times)),
        _time_axis([seconds for _, seconds in timed]),
        [Line(_best_so_far(timed, len(times)), style="good")],
        dots,
        width=WIDTH,
        height=HEIGHT,
        dot_radius=2,
    )


def histogram(times: Sequence[float | None]) -> Plot:
    known = [seconds for seconds in times if seconds]
    axis = _time_axis(known)
    counts, edges = np.histogram(known, np.geomspace(axis.low, axis.high, BINS + 1))
    bars = [
        Bar(start, end, count, f"{count:,} from {units.duration(start)} to {units.duration(end)}")
        for count, start, end in zip(counts.tolist(), edges, edges[1:], strict=False)
        if count
    ]
    up = Axis.counting("Configurations", 0, int(counts.max()))
    return Plot("A histogram of the times.", axis, up, width=WIDTH, height=HEIGHT, bars=bars)


def _time_axis(times: Sequence[float]) -> Axis:
    return Axis.around("Time of a call", times, is_logarithmic=True, shown=units.duration)


def _best_so_far(timed: Sequence[Point], last: int) -> list[Point]:
    """Steps down, to the last trial."""
    corners, best = [timed[0]], timed[0][1]
    for number, seconds in timed:
        if seconds < best:
            corners += [(number, best), (number, seconds)]
            best = seconds
    return [*corners, (last, best)]
