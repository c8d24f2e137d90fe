"""The exhibits of a profile that are plots: a roofline, and any series of points."""

import functools
import math
from dataclasses import dataclass

from cti import units
from cti.mining.exhibits import Roofline, Series
from cti.repository import models
from cti.web.plots.axes import Axis
from cti.web.plots.plot import Dot, Line, Plot, Words

WIDTH = 500
BEYOND_THE_RIDGE = 6


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    plot: Plot


def roofline(found: Roofline, best: models.Trial | None) -> Figure:
    """The best recipe stands at the baseline's flops and bytes, and its measured speedup."""
    peak, at = found.peak.rate, found.intensity
    ridges = [peak / roof.rate for roof in found.bandwidths]
    left, right = min(at, *ridges) / 4, max(2 * at, BEYOND_THE_RIDGE * max(ridges))
    rates = {"Baseline": found.flops_per_second}
    # These roofs are not those of added threads or of cold caches, nor of work that is left out.
    fits = best and not (best.starts_threads or best.cold)
    if best and best.speedup and fits and found.holds(best.speedup):
        rates[f"Best recipe, {units.ratio(best.speedup)}"] = found.flops_per_second * best.speedup
    low = min(*rates.values(), left * min(roof.rate for roof in found.bandwidths))
    slopes = [
        Line(
            [(left, left * roof.rate), (ridge, peak)],
            f"{roof.name}: {units.quantity(roof.rate, 'B/s')}",
            "series-0" if roof.name == found.level else f"series-{n + 3} dashed",
        )
        for n, (roof, ridge) in enumerate(zip(found.bandwidths, ridges, strict=True))
    ]
    top = Line(
        [(min(ridges), peak), (right, peak)], f"{found.peak.name}: {units.quantity(peak, 'flop/s')}"
    )
    side = "middle" if math.log(at / left) > 0.15 * math.log(right / left) else "start"
    styles = zip(rates.items(), ("series-1", "good"), ("below", "above"), strict=False)
    marks = [
        (
            Dot((at, rate), f"{name}: {units.quantity(rate, 'flop/s')}", style),
            Words((at, rate), name, f"{side} {place}"),
        )
        for (name, rate), style, place in styles
    ]
    headroom = [
        f"{name.partition(',')[0].lower()} {units.ratio(found.ceiling / rate)}"
        for name, rate in rates.items()
    ]
    caption = f"Headroom to the roof: {', '.join(headroom)}"
    plot = Plot(
        f"A roofline. {caption}.",
        Axis("Flops for each byte", left, right, is_logarithmic=True),
        Axis.around("flop/s", [low / 1.5, peak, *rates.values()], is_logarithmic=True),
        [
            Line([(at, found.flops_per_second), (at, found.ceiling)], style="faint dashed"),
            top,
            *slopes,
        ],
        [dot for dot, _ in marks],
        [words for _, words in marks],
        WIDTH,
    )
    return Figure("Roofline", caption, plot)


def series(found: Series) -> Figure:
    across, up = zip(*found.points, strict=True)
    shown = functools.partial(units.amount, unit=found.y_unit)
    is_logarithmic = found.is_logarithmic and min(*across, *up) > 0
    plot = Plot(
        found.title,
        Axis.around(found.x_label, across, is_logarithmic),
        Axis.around(found.y_label, up if is_logarithmic else [0, *up], is_logarithmic, shown),
        [Line(found.points)],
        [Dot((x, y), f"{units.quantity(x)}: {shown(y)}") for x, y in found.points],
        width=WIDTH,
    )
    return Figure(found.title, "", plot)
