"""What the moves on one nest share."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

from cti.plugin.api import Site
from cti.source.loops import linear, nest
from cti.source.loops.nest import Block, Body, Item, Loop, Nest, Path
from cti.source.premises import Premise
from cti_plugins.techniques.editing.names import Names
from cti_plugins.techniques.loops.dialects import Dialect
from cti_plugins.techniques.loops.plan import Plan
from cti_plugins.techniques.outcomes import Note, place

NOT_EMPTY = "No size is so small that a loop over it never runs."


@dataclass
class Work:
    plan: Plan
    dialect: Dialect
    nest: Nest
    hot_lines: frozenset[int]
    names: Names
    moves: list[Note] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    assumes: list[str] = field(default_factory=list)
    premises: list[Premise] = field(default_factory=list)
    moved_lines: set[int] = field(default_factory=set)
    """Those of the statements whose loops were rearranged."""

    @property
    def file(self) -> str:
        return self.nest.span.file

    def did(self, kind: str, loop: Loop, reason: str) -> None:
        self.moves.append(Note(kind, Site(self.file, *loop.lines), reason))

    def could_not(self, action: str, loop: Loop, why: object) -> None:
        if self.names.is_new(loop.header.name):  # The person has never seen this loop.
            return
        self.refusals.append(f"{place(Site(self.file, *loop.lines))}: cannot {action}: {why}.")

    def needs_a_pass(self, path: Path, loop: Loop) -> None:
        """Of `loop`, each time that it is reached."""
        self.assumes.append(NOT_EMPTY)
        ends = itertools.product(loop.lows, loop.highs)
        margins = [high - low for low, high in ends] if loop.has_exact_range else [None]
        self.premises += (Premise("always", "", linear.ranges(path), one) for one in margins)

    def needs_any_pass(self, path: Path) -> None:
        """Of the innermost loop, at some time."""
        self.assumes.append(NOT_EMPTY)
        self.premises.append(Premise("runs", "", linear.ranges(path)))

    def is_hot(self, loop: Loop) -> bool:
        return not self.hot_lines.isdisjoint(lines(loop))

    def trips(self, path: Path) -> list[float]:
        return nest.trips(path, self.nest.estimates)

    def scratch(self) -> "Work":
        """For trying a move out."""
        return Work(self.plan, self.dialect, self.nest, self.hot_lines, self.names.copy())


def each_loop(body: Body, change: Callable[[Loop], Body]) -> Body:
    """With its outermost loops changed."""

    def changed(item: Item) -> Body:
        if isinstance(item, Block):
            return (item.around(each_loop(item.body, change)),)
        return change(item) if isinstance(item, Loop) else (item,)

    return tuple(new for item in body for new in changed(item))


def lines(loop: Loop) -> set[int]:
    return {step.line for _, step in nest.steps(loop.body) if step.line}
