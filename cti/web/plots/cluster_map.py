"""The cluster map: a dot for each codelet, and names and labels wherever they have room."""

import json
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cti import cache
from cti.mining import clusters
from cti.mining.similarity import Population
from cti.web.plots.drawing import Drawing, series

WIDTH, HEIGHT = 1160, 640
MARGIN_X, MARGIN_Y = 110, 56
DOT_RADIUS = 8
MAX_NAMED = 200
NAME_EM, LABEL_EM = 11.5, 14.0
GLYPH_WIDTH = 0.56
"""In ems, on average. The server cannot know the browser's font."""

_computing = threading.Lock()


@dataclass(frozen=True)
class Box:
    """By its centre."""

    x: float
    y: float
    width: float
    height: float

    def meets(self, other: "Box") -> bool:
        return (
            2 * abs(self.x - other.x) < self.width + other.width
            and 2 * abs(self.y - other.y) < self.height + other.height
        )

    @property
    def is_inside(self) -> bool:
        return (
            self.width / 2 <= self.x <= WIDTH - self.width / 2
            and self.height / 2 <= self.y <= HEIGHT - self.height / 2
        )


@dataclass(frozen=True)
class Point:
    name: str
    link: str
    dot: Box
    caption: Box | None
    """None where there is no room: the name then shows on hover and on focus."""


@dataclass(frozen=True)
class Group:
    label: str
    style: str
    caption: Box | None
    points: list[Point]


@dataclass(frozen=True)
class ClusterMap(Drawing):
    template = "plots/map.html"

    population: Population
    found: Sequence[clusters.Cluster]
    link: Callable[[str], str]
    """The address of a codelet, by name."""
    chosen: str = ""
    """The codelet that stands out."""

    def shapes(self) -> dict[str, object]:
        return {"width": WIDTH, "height": HEIGHT, "groups": self._groups(), "chosen": self.chosen}

    def _groups(self) -> list[Group]:
        """The clusters' labels take their places before any name does."""
        dots = {name: _dot(x, y) for name, (x, y) in _positions(self.population).items()}
        taken = list(dots.values())
        drawn = [[name for name in one.codelets if name in dots] for one in self.found]
        captions = [
            _place(_around([dots[name] for name in names], one.label), taken)
            for one, names in zip(self.found, drawn, strict=True)
        ]

        def point(name: str) -> Point:
            options = _beside(dots[name], name) if len(dots) <= MAX_NAMED else []
            return Point(name, self.link(name), dots[name], _place(options, taken))

        return [
            Group(one.label, series(n), captions[n], list(map(point, drawn[n])))
            for n, one in enumerate(self.found)
        ]


def _positions(population: Population) -> Any:
    """Kept under the very features that it came from, so it shows no viewer another's codelets."""

    def make(folder: Path) -> None:
        (folder / "positions.json").write_text(json.dumps(clusters.positions(population)))

    key = [
        {name: member.features for name, member in population.members.items()},
        repr(population.catalogue),
    ]
    with _computing:  # It takes seconds, and a reload would start it again.
        return json.loads((cache.entry("positions", key, make) / "positions.json").read_text())


def _dot(x: float, y: float) -> Box:
    return Box(
        round(MARGIN_X + x * (WIDTH - 2 * MARGIN_X)),
        round(MARGIN_Y + y * (HEIGHT - 2 * MARGIN_Y)),
        2 * DOT_RADIUS,
        2 * DOT_RADIUS,
    )


def _place(options: Iterable[Box], taken: list[Box]) -> Box | None:
    free = (box for box in options if box.is_inside and not any(map(box.meets, taken)))
    if box := next(free, None):
        taken.append(box)
    return box


def _around(members: list[Box], label: str) -> list[Box]:
    """Places for a cluster's label, from just above the member nearest to all the others."""
    if not (some := members[:MAX_NAMED]):
        return []
    middle = min(some, key=lambda a: sum(abs(a.x - b.x) + abs(a.y - b.y) for b in some))
    steps = [(dx, dy) for dx in range(-160, 161, 20) for dy in range(-150, 151, 10)]
    width = len(label) * LABEL_EM * GLYPH_WIDTH
    return [
        Box(middle.x + dx, middle.y + dy, width, 3 * LABEL_EM)
        for dx, dy in sorted(steps, key=lambda step: step[0] ** 2 / 2 + (step[1] + 20) ** 2)
    ]


def _beside(dot: Box, name: str) -> list[Box]:
    width, height = len(name) * NAME_EM * GLYPH_WIDTH, NAME_EM + 1
    across, down = round(width / 2 + DOT_RADIUS + 2), round(height / 2 + DOT_RADIUS + 1)
    steps = ((across, 0), (-across, 0), (0, down), (0, -down))
    return [Box(dot.x + dx, dot.y + dy, width, height) for dx, dy in steps]
