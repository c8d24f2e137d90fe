"""The cascade plot: a configuration's efficiencies, from its best device down to its worst."""

import math
import textwrap
from collections.abc import Sequence

from cti.web.plots.axes import Axis
from cti.web.plots.drawing import series
from cti.web.plots.plot import Dot, Line, Plot
from cti.workflows.searches.portability import Row, Study

MAX_MARKS, LABEL_CHARACTERS = 12, 78


def cascade(study: Study) -> Plot:
    """A line ends early where its configuration is untried, and falls to 0 where it fails."""
    figures, lines, dots = study.figures, [], []
    colours: dict[str, int] = {}  # Rows with the same configuration would hide one another.
    for n, row in enumerate(study.matrix):
        one = row.configuration
        style = series(colours.setdefault(one.key, len(colours)))
        label = textwrap.shorten(row.label, LABEL_CHARACTERS, placeholder="…")
        lines.append(Line(_points(one.efficiencies), label, style))
        if n == 0 and one is figures.best and len(figures.devices) > 1:
            label = "Its Pennycook metric over that many devices"
            lines.append(Line(_points(one.cascade), label, f"{style} dashed"))
        dots += _dots(row, figures.devices, style)
    count = max(len(figures.devices), 1)
    marks = range(1, count + 1, math.ceil(count / MAX_MARKS))
    return Plot(
        f"Cascade plot of {study.row.name}. {study.summary}",
        Axis("Devices, from its best to its worst", 0.8, count + 0.2, False, "{:g}".format, marks),
        Axis("Share of the device's best speed", 0, 1.04, shown="{:.0%}".format),
        lines,
        dots[::-1],
    )


def _points(shares: Sequence[float]) -> list[tuple[float, float]]:
    return list(enumerate(shares, start=1))


def _dots(row: Row, devices: Sequence[str], style: str) -> list[Dot]:
    cells = zip(devices, row.configuration.cells, strict=True)
    tried = [(c.efficiency, device, c.status) for device, c in cells if c.efficiency is not None]
    return [
        Dot((n, share), f"{row.label}, on {device}: {f'{share:.0%}' if share else status}", style)
        for n, (share, device, status) in enumerate(sorted(tried, reverse=True), start=1)
    ]
