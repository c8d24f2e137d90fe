"""A dendrogram, with its root on the left and a row for each leaf."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator

from cti.mining.dendrogram import Branch
from cti.web.plots.axes import Axis
from cti.web.plots.plot import series, style_sheet

WIDTH, ROW, TOP, LEFT, NAMES = 760, 14, 40, 16, 270
NAME_CHARACTERS = 30


@dataclass(frozen=True)
class Tree:
    branches: Sequence[Branch]
    link: Callable[[str], str] = lambda name: ""
    """The address of a codelet, by name."""

    def svg(self, styles: str = "") -> SafeString:
        axis = Axis("", 0, max((one.height for one in self.branches), default=0) or 1)
        edge = WIDTH - NAMES

        def across(height: float) -> float:
            return round(edge - axis.share(height) * (edge - LEFT), 1)

        places: list[tuple[float, float]] = []
        leaves: list[dict[str, object]] = []
        forks = []
        for one in self.branches:
            style = "faint" if one.cluster is None else series(one.cluster)
            if one.parts:
                (x1, y1), (x2, y2), x = *(places[part] for part in one.parts), across(one.height)
                forks.append((style, f"{x1},{y1} {x},{y1} {x},{y2} {x2},{y2}"))
                places.append((x, round((y1 + y2) / 2, 1)))
                continue
            places.append((edge, y := TOP + ROW * len(leaves)))
            others = f" and {one.size - 1:,} more" * (one.size > 1)
            text = Truncator(one.name).chars(NAME_CHARACTERS) + others
            leaves.append({"y": y, "style": style, "text": text, "link": self.link(one.name)})
        context = {
            "style_sheet": mark_safe(styles),
            "width": WIDTH,
            "height": TOP + ROW * len(leaves),
            "edge": edge,
            "marks": [(across(mark), axis.shown(mark)) for mark in axis.round_marks()],
            "forks": forks,
            "leaves": leaves,
        }
        return render_to_string("parts/tree.html", context)

    def file(self) -> str:
        """With its styles inside, to stand alone."""
        return self.svg(style_sheet("plots.css"))
