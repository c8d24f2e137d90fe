"""A dendrogram, with its root on the left and a row for each leaf."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.utils.text import Truncator

from cti.mining.dendrogram import Branch
from cti.web.plots.axes import Axis
from cti.web.plots.drawing import Drawing, series

WIDTH, ROW, TOP, LEFT, NAMES = 760, 14, 40, 16, 270
NAME_CHARACTERS = 30


@dataclass(frozen=True)
class Tree(Drawing):
    template = "plots/tree.html"

    branches: Sequence[Branch]
    link: Callable[[str], str] = lambda name: ""
    """The address of a codelet, by name."""

    def shapes(self) -> dict[str, object]:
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
        return {
            "width": WIDTH,
            "height": TOP + ROW * len(leaves),
            "edge": edge,
            "marks": [(across(mark), axis.shown(mark)) for mark in axis.round_marks()],
            "forks": forks,
            "leaves": leaves,
        }
