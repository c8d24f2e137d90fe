"""One feature against another, with a dot for each codelet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from cti import units
from cti.mining import scales
from cti.web.plots.axes import Axis
from cti.web.plots.drawing import series
from cti.web.plots.plot import Dot, Plot

MAX_DOTS = 2000
MAX_ZEROS = 0.25
"""The share of the dots that a logarithmic axis may lose unasked."""
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Along:
    column: str
    scale: str = "auto"
    """Or log, or linear."""

    def is_logarithmic(self, values: "pd.Series[float]") -> bool:
        if self.scale != "auto":
            return self.scale == "log"
        is_wide = scales.spans_decades(self.column, values.tolist())
        return is_wide and (values <= 0).mean() <= MAX_ZEROS

    def shown(self, value: float) -> str:
        unit = {"seconds": "s", "best_speedup": "×"}.get(self.column, "")
        return units.amount(value, unit) if value > 0 else units.quantity(value)


@dataclass(frozen=True)
class Scatter:
    plot: Plot | None
    notes: list[str]
    """What is not drawn, and why."""
    correlation: float | None
    """Spearman's, of the dots."""


def draw(
    rows: pd.DataFrame,
    x: Along,
    y: Along,
    groups: Mapping[str, str],
    link: Callable[[str], str] = lambda name: "",
) -> Scatter:
    """`groups` are by codelet, and take their colours in the order in which they come."""
    both = pd.DataFrame({"name": rows["name"], "x": rows[x.column], "y": rows[y.column]})
    known = both.dropna().astype({"x": float, "y": float})
    is_x_log, is_y_log = x.is_logarithmic(known["x"]), y.is_logarithmic(known["y"])
    fitting = known[((known["x"] > 0) | (not is_x_log)) & ((known["y"] > 0) | (not is_y_log))]
    drawn = fitting.sample(MAX_DOTS, random_state=0) if len(fitting) > MAX_DOTS else fitting
    losses = (
        (len(both) - len(known), "with an unknown value"),
        (len(known) - len(fitting), "with 0 or less on a logarithmic axis"),
        (len(fitting) - len(drawn), f"beyond a random sample of {MAX_DOTS:,}"),
    )
    notes = [f"{count:,} {why}" for count, why in losses if count]
    if drawn.empty:
        return Scatter(None, notes, None)
    styles = {label: series(n) for n, label in enumerate(dict.fromkeys(groups.values()))}
    style_of = {name: styles[label] for name, label in groups.items()}
    dots = [
        Dot((a, b), f"{name}: {x.shown(a)}, {y.shown(b)}", style_of.get(name, "faint"), link(name))
        for name, a, b in drawn.itertuples(index=False)
    ]
    used = {groups.get(name, UNKNOWN) for name in drawn["name"]}
    plot = Plot(
        f"{y.column} against {x.column}, for {len(dots)} codelets",
        Axis.around(x.column, drawn["x"], is_x_log, x.shown),
        Axis.around(y.column, drawn["y"], is_y_log, y.shown),
        dots=dots,
        width=900,
        height=480,
        key=[(s, label) for label, s in (styles | {UNKNOWN: "faint"}).items() if label in used],
    )
    varies = len(drawn) > 2 and min(drawn["x"].nunique(), drawn["y"].nunique()) > 1
    return Scatter(plot, notes, drawn["x"].rank().corr(drawn["y"].rank()) if varies else None)


def by_column(rows: pd.DataFrame, column: str) -> dict[str, str]:
    known = rows[["name", column]].dropna().sort_values(column)
    return dict(zip(known["name"], known[column], strict=True))
