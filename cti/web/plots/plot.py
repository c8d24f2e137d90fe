"""Lines and dots between two axes. `parts/plot.html` draws one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from cti.web.plots.axes import Axis

LEFT, TOP, RIGHT, BOTTOM = 74, 14, 16, 44
STATIC = Path(__file__).parents[1] / "static"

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
class Words:
    point: Point
    text: str
    style: str = "start"
    """Where the point is in the text: start, middle or end. And above or below it."""


@dataclass(frozen=True)
class Plot:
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

    def place(self, point: Point) -> Point:
        across = LEFT + self.x.share(point[0]) * (self.width - LEFT - RIGHT)
        down = self.height - BOTTOM - self.y.share(point[1]) * (self.height - TOP - BOTTOM)
        return round(across, 1), round(down, 1)

    def svg(self, style_sheet: str = "") -> SafeString:
        legend = [line for line in self.lines if line.label]
        right, bottom = self.width - RIGHT, self.height - BOTTOM
        context = {
            "plot": self,
            "style_sheet": mark_safe(style_sheet),
            "frame": {"left": LEFT, "top": TOP, "right": right, "bottom": bottom},
            "middle": {"x": (LEFT + right) // 2, "y": (TOP + bottom) // 2},
            "height": self.height + 16 * (len(legend) + len(self.key)),
            "key": [
                (*entry, self.height + 16 * n + 6) for n, entry in enumerate(self.key, len(legend))
            ],
            "columns": [
                (self.place((x, self.y.low))[0], self.x.shown(x)) for x in self.x.round_marks()
            ],
            "rows": [
                (self.place((self.x.low, y))[1], self.y.shown(y)) for y in self.y.round_marks()
            ],
            "lines": [(line, [self.place(point) for point in line.points]) for line in self.lines],
            "dots": [(dot, self.place(dot.point)) for dot in self.dots],
            "words": [(words, self.place(words.point)) for words in self.words],
            "legend": [(line, self.height + 16 * n + 6) for n, line in enumerate(legend)],
        }
        return render_to_string("parts/plot.html", context)

    def file(self) -> str:
        """With its styles inside, to stand alone."""
        return self.svg(style_sheet("plots.css"))


def style_sheet(*names: str) -> str:
    return "\n".join((STATIC / name).read_text() for name in names)


def series(number: int) -> str:
    """The style of one of many. The colours repeat after a dozen."""
    return f"series-{number % 12}"
