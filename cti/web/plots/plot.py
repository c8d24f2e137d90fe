"""Lines, dots and bars between two axes."""

from collections.abc import Sequence
from dataclasses import dataclass

from cti.web.plots.axes import Axis
from cti.web.plots.drawing import Drawing

LEFT, TOP, RIGHT, BOTTOM = 74, 14, 16, 44
LEGEND_ROW = 16

Point = tuple[float, float]


@dataclass(frozen=True)
class Line:
    points: Sequence[Point]
    label: str = ""
    """In the legend."""
    style: str = "series-0"
    """Classes of plots.css: series-0 to series-11, good or faint; and dashed."""


@dataclass(frozen=True)
class Dot:
    point: Point
    title: str
    """Shown under the pointer."""
    style: str = "series-0"
    link: str = ""


@dataclass(frozen=True)
class Bar:
    """It stands on the horizontal axis."""

    start: float
    end: float
    height: float
    title: str


@dataclass(frozen=True)
class Words:
    point: Point
    text: str
    style: str = "start"
    """Where the point is in the text: start, middle or end. And above or below it."""


@dataclass(frozen=True)
class Plot(Drawing):
    template = "plots/plot.html"

    description: str
    """For those who cannot see it."""
    x: Axis
    y: Axis
    lines: Sequence[Line] = ()
    dots: Sequence[Dot] = ()
    words: Sequence[Words] = ()
    width: int = 520
    height: int = 300
    key: Sequence[tuple[str, str]] = ()
    """What the dots' styles stand for: each one's style and label, for the legend."""
    bars: Sequence[Bar] = ()
    dot_radius: float = 4

    def place(self, point: Point) -> Point:
        across = LEFT + self.x.share(point[0]) * (self.width - LEFT - RIGHT)
        down = self.height - BOTTOM - self.y.share(point[1]) * (self.height - TOP - BOTTOM)
        return round(across, 1), round(down, 1)

    def shapes(self) -> dict[str, object]:
        legend = [line for line in self.lines if line.label]
        right, bottom = self.width - RIGHT, self.height - BOTTOM
        return {
            "plot": self,
            "frame": {"left": LEFT, "top": TOP, "right": right, "bottom": bottom},
            "middle": {"x": (LEFT + right) // 2, "y": (TOP + bottom) // 2},
            "height": self.height + LEGEND_ROW * (len(legend) + len(self.key)),
            "key": [(*entry, self._legend_row(n)) for n, entry in enumerate(self.key, len(legend))],
            "columns": [
                (self.place((x, self.y.low))[0], self.x.shown(x)) for x in self.x.round_marks()
            ],
            "rows": [
                (self.place((self.x.low, y))[1], self.y.shown(y)) for y in self.y.round_marks()
            ],
            "lines": [(line, [self.place(point) for point in line.points]) for line in self.lines],
            "bars": [(bar, *self._box(bar)) for bar in self.bars],
            "dots": [(dot, self.place(dot.point)) for dot in self.dots],
            "words": [(words, self.place(words.point)) for words in self.words],
            "legend": [(line, self._legend_row(n)) for n, line in enumerate(legend)],
        }

    def _box(self, bar: Bar) -> tuple[float, float, float, float]:
        """Its left, top, width and height, with a gap to its neighbour."""
        left, top = self.place((bar.start, bar.height))
        right, bottom = self.place((bar.end, self.y.low))
        return left, top, round(right - left - 1, 1), round(bottom - top, 1)

    def _legend_row(self, number: int) -> int:
        return self.height + LEGEND_ROW * number + 6
