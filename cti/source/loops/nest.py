"""A loop nest that can be rearranged. Each part carries the text that a person wrote for it."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from cti.source.model import Span
from cti.source.polynomial import Polynomial


@dataclass(frozen=True)
class Access:
    """A read or a write of one number: a scalar, or an element."""

    root: str
    """The variable that it starts from."""
    region: str
    """Shared by all the variables that may lead to the same memory."""
    path: str = ""
    """The way from the root, such as `[].x[]`."""
    indices: tuple[Polynomial | None, ...] = ()
    """Over counters and sizes, the slowest first. None where data decide."""
    reads: bool = True
    writes: bool = False
    text: str = ""
    """Empty if a macro or a function hides it."""
    type: str = ""
    """How to declare a variable to stand in for it. Empty if none can."""
    is_float: bool = False
    is_conditional: bool = False
    reduction: str = ""
    """`+` or `*`, if it is the accumulator in such an update."""
    is_exact: bool = True
    """Whether other indices mean another element. A flat index may run from a row into the next."""
    steered_by: frozenset[str] = frozenset()
    """The counters that the unknown indices follow."""

    @property
    def element(self) -> tuple[object, ...]:
        return self.root, self.path, self.indices

    def may_overlap(self, other: Access) -> bool:
        """Whatever the indices are."""
        return self.region == other.region and (self.root != other.root or self.path == other.path)

    def varies_with(self, counter: str) -> bool:
        return counter in self.steered_by or any(i and counter in i.atoms for i in self.indices)


@dataclass(frozen=True)
class Step:
    """A statement without loops. An `if` is one step."""

    text: str
    accesses: tuple[Access, ...] = ()
    declares: tuple[str, ...] = ()
    is_alias: bool = False
    """A cheap declaration whose value nothing in the nest changes, so that it may be repeated."""
    copies: bool = False
    """Whether it only stores a scalar, as it is, in an element."""
    line: int = 0
    above: tuple[str, ...] = ()
    """The comments and blank lines before it."""
    beside: str = ""


@dataclass(frozen=True)
class Header:
    """`for (declaration name = start; test; advance)`."""

    declaration: str
    name: str
    start: str
    test: str
    advance: str
    written: str = ""
    """As it was typed, while it is unchanged."""

    def but(self, **changes: str) -> Header:
        return dataclasses.replace(self, written="", **changes)


@dataclass(frozen=True)
class Loop:
    counter: str
    """Its name in indices, which no other variable of the function has."""
    counter_type: str
    header: Header
    lows: tuple[Polynomial, ...]
    highs: tuple[Polynomial, ...]
    """What is known of the counter's range, with both ends included."""
    step: int
    body: Body = ()
    private: frozenset[str] = frozenset()
    """The scalars that carry no value into an iteration, nor out of the loop."""
    lines: tuple[int, int] = (0, 0)
    above: tuple[str, ...] = ()
    beside: str = ""
    indent: int = 4
    braces: int | None = None
    """How far its `{` is indented on a line of its own; -1 on the header's line; None for none."""
    written: str = ""
    """The whole loop as it was typed, while it is unchanged."""

    def around(self, body: Iterable[Item], **changes: object) -> Loop:
        items = tuple(body)
        if items == self.body and not changes:
            return self
        return dataclasses.replace(self, body=items, written="", **changes)  # type: ignore[arg-type]

    @property
    def loops(self) -> list[Loop]:
        return [item for item in self.body if isinstance(item, Loop)]

    @property
    def is_counted(self) -> bool:
        """Whether it goes up by one between two known ends."""
        return self.step == 1 and len(self.lows) == len(self.highs) == 1

    def trips(self, values: Mapping[str, float]) -> tuple[float, dict[str, float]]:
        """A typical count, and `values` with a typical value of the counter."""
        low = max((_value(bound, values) for bound in self.lows), default=0)
        high = min((_value(bound, values) for bound in self.highs), default=low + UNKNOWN_TRIPS)
        return max((high - low + 1) / abs(self.step), 1), {**values, self.counter: (low + high) / 2}


@dataclass(frozen=True)
class Block:
    """Braces, under a condition or bare. Only a rewrite's last touches make one."""

    condition: str
    body: Body
    above: tuple[str, ...] = ()


Item = Step | Loop | Block
Body = tuple[Item, ...]
Path = tuple[Loop, ...]
"""The loops around something, the outermost first."""

UNKNOWN_TRIPS, UNKNOWN_SIZE = 30, 300


@dataclass(frozen=True)
class Nest:
    loop: Loop
    span: Span
    outside: Path
    """The counted loops around it, which cannot be rearranged. Their bodies are left out."""
    values: Mapping[str, int]
    """The sizes in the codelet's own call, where they are known."""
    assumes: tuple[str, ...] = ()


def steps(body: Body, path: Path = ()) -> Iterator[tuple[Path, Step]]:
    for item in body:
        if isinstance(item, Step):
            yield path, item
        else:
            yield from steps(item.body, (*path, item) if isinstance(item, Loop) else path)


def accesses(body: Body) -> list[Access]:
    return [access for _, step in steps(body) for access in step.accesses]


def declared(body: Body) -> set[str]:
    return {name for _, step in steps(body) for name in step.declares}


def innermost(loop: Loop, path: Path = ()) -> Iterator[tuple[Path, Loop]]:
    if not loop.loops:
        yield path, loop
    for inner in loop.loops:
        yield from innermost(inner, (*path, loop))


def _value(bound: Polynomial, values: Mapping[str, float]) -> float:
    known = {atom: Polynomial.of(round(values.get(atom, UNKNOWN_SIZE))) for atom in bound.atoms}
    return bound.substituted(known).offset
