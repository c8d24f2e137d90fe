"""What the moves on one nest share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cti.source.loops import nest
from cti.source.loops.nest import Loop, Path
from cti_plugins.techniques.loops.editing import Names


class RefusedError(Exception):
    """A move would change the result, or cannot be written. The message says why."""


@dataclass(frozen=True)
class Move:
    kind: str
    place: str
    reason: str


@dataclass
class Work:
    file: str
    values: Mapping[str, int]
    hot_lines: frozenset[int]
    names: Names
    may_reorder_sums: bool
    moves: list[Move] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    assumes: list[str] = field(default_factory=list)
    moved_lines: set[int] = field(default_factory=set)
    """Those of the statements whose loops were swapped or jammed."""

    def did(self, kind: str, loop: Loop, reason: str) -> None:
        self.moves.append(Move(kind, self.place(loop), reason))

    def could_not(self, action: str, loop: Loop, why: object) -> None:
        self.refusals.append(f"{self.place(loop)}: cannot {action}: {why}.")

    def place(self, loop: Loop) -> str:
        return f"{self.file}:{'-'.join(map(str, dict.fromkeys(loop.lines)))}"

    def is_hot(self, innermost: Loop) -> bool:
        return not self.hot_lines.isdisjoint(lines(innermost))


def lines(loop: Loop) -> set[int]:
    return {step.line for _, step in nest.steps(loop.body) if step.line}


def trips(path: Path, values: Mapping[str, float]) -> list[float]:
    """A typical count for each loop."""
    counts = []
    for loop in path:
        count, values = loop.trips(values)
        counts.append(count)
    return counts
