"""What one call does and how often, as estimated from the source and the codelet's sizes."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from cti.source import model as m
from cti.source.analysis import flops
from cti.source.analysis.affine import Affine, Symbol

Kind = flops.Kind | Literal["integer", "branch", "barrier"]
"""Integer operations are those on data, not on indices. A branch is one that goes either way."""
Storage = Literal["global", "shared", "private"]

MAX_CYCLES = 100
"""Of a loop's values that depend on themselves, so many speak for all."""


@dataclass(frozen=True)
class Operation:
    kind: Kind
    runs: float
    is_float64: bool = False


@dataclass(frozen=True)
class Access:
    address: Affine
    """In bytes. The array's start is one of its symbols."""
    size_bytes: int
    storage: Storage
    is_write: bool
    is_float: bool
    value: Affine
    runs: float


@dataclass(frozen=True)
class Carried:
    """A variable whose value after an iteration depends on its value before."""

    before: Symbol
    after: Affine
    is_float: bool


@dataclass(eq=False)
class Region:
    """A loop's body or the whole call, with the functions that it calls written out in it.

    Its operations and accesses leave out those of the loops inside.
    """

    span: m.Span
    parent: Region | None = None
    counter: Symbol = field(default_factory=Symbol)
    """Numbers the iterations from 0."""
    trips: float | None = None
    """The mean for each time that the loop is entered; None where data decide."""
    runs: float = 1
    """Iterations in the whole call."""
    is_triangular: bool = False
    loops: list[Region] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    accesses: list[Access] = field(default_factory=list)
    carried: list[Carried] = field(default_factory=list)

    @cached_property
    def cost(self) -> float:
        """Of a finished trace. Operations and accesses alike count 1 each time that they run."""
        return sum(o.runs for o in self.operations) + sum(a.runs for a in self.accesses)

    @property
    def enclosing(self) -> list[Region]:
        """The loops around its statements, from the outermost to itself."""
        return [*self.parent.enclosing, self] if self.parent else []

    def walk(self) -> list[Region]:
        return [self, *(region for loop in self.loops for region in loop.walk())]


@dataclass(frozen=True)
class Trace:
    call: Region
    work_items: tuple[tuple[Symbol, Symbol], ...] = ()
    """A kernel's local id and group id, for each dimension."""
    shared_bytes: int = 0
    unknown: tuple[m.Unknown, ...] = ()
    """What was reached and could not be followed."""
    assumes_extents: bool = False
    """Whether addresses rest on a stand-in for the length of an array's rows."""

    @cached_property
    def cost(self) -> float:
        return sum(region.cost for region in self.call.walk())

    @cached_property
    def nests(self) -> dict[m.Span, list[Region]]:
        """The loops of each nest. A function's nest has them once for each place that calls it."""
        nests: dict[m.Span, list[Region]] = {}
        for outermost in self.call.loops:
            nests.setdefault(outermost.span, []).extend(outermost.walk())
        return nests

    @property
    def lane(self) -> Symbol | None:
        """What differs between neighbouring work-items."""
        ids = [local for local, _ in self.work_items] + [group for _, group in self.work_items]
        return next((symbol for symbol in ids if symbol.bounds != (0, 0)), None)
