"""A loop nest that can be rearranged. Each part carries the text that a person wrote for it."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from cti.source.model import Span
from cti.source.polynomial import Polynomial
from cti.source.premises import Premise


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
    typed: str = field(default="", compare=False)
    """What the person wrote in its place, for messages. No rewrite changes it."""
    type: str = ""
    """How to declare a variable to stand in for it. Empty if none can."""
    number: str = ""
    """NumPy's name for its type."""
    is_conditional: bool = False
    is_safe: bool = False
    """Whether its element may be touched even where its condition fails."""
    reduction: str = ""
    """`+`, `*`, `min` or `max`, if it is the accumulator in updates that may come in any order."""
    is_exact: bool = True
    """Whether other indices mean another element. A flat index may run from a row into the next."""
    steered_by: frozenset[str] = frozenset()
    """The counters that the unknown indices follow."""

    @property
    def element(self) -> tuple[object, ...]:
        return self.root, self.path, self.indices

    @property
    def is_float(self) -> bool:
        return self.number.startswith(("float", "complex"))

    @property
    def size_bytes(self) -> int:
        return int("".join(filter(str.isdigit, self.number)) or 8) // 8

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
    """In the order in which they happen."""
    declares: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    """Those of the variables that a rewrite declares, for languages that do so in another place."""
    is_alias: bool = False
    """A cheap declaration whose value nothing in the nest changes, so that it may be repeated."""
    copies: bool = False
    """Whether it only gives one place the value of another of the same type."""
    tests_only_data: bool = False
    arithmetic: int = 0
    """Roughly, in additions."""
    calls: tuple[frozenset[str], ...] = ()
    """For each call of a math function, the counters that its arguments follow."""
    line: int = 0
    above: tuple[str, ...] = ()
    """The comments and blank lines before it."""
    beside: str = ""


@dataclass(frozen=True)
class Header:
    """`for (declaration name = start; name + offset relation limit; advance)`."""

    declaration: str
    name: str
    start: str
    """Empty if it goes on where the loop before it stopped."""
    relation: str
    """`<`, `<=`, `>` or `>=`. If the test has another form, this is empty and `limit` is all."""
    limit: str
    offset: int = 0
    advance: str = ""
    """As it was typed, while the name and the step are unchanged."""
    written: str = ""
    """As it was typed, while it is unchanged."""

    @property
    def test(self) -> str:
        counter = f"{self.name} + {self.offset}" if self.offset else self.name
        return f"{counter} {self.relation} {self.limit}" if self.relation else self.limit

    @property
    def first_test(self) -> str:
        """Whether the loop runs at all."""
        is_plain = re.fullmatch(r"[\w\s+-]+" if self.relation else r"\w+", self.start)
        start = self.start if is_plain else f"({self.start})"
        return re.sub(rf"(?<![\w.])(?<!->){self.name}\b", lambda _: start, self.test)

    def but(self, **changes: Any) -> Header:
        changed = dataclasses.replace(self, **changes)
        return self if changed == self else dataclasses.replace(changed, written="")


NO_HEADER = Header("", "", "", "", "")
"""For a loop that is only reasoned about, and never printed."""


@dataclass(frozen=True)
class Directive:
    """OpenMP's word on a loop. `in order` keeps a compiler from vectorizing it."""

    kind: Literal["simd", "in order", "parallel"]
    private: tuple[str, ...] = ()
    reductions: tuple[tuple[str, str], ...] = ()
    """Each variable with its operator."""
    is_uneven: bool = False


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
    has_exact_range: bool = False
    """Whether `lows` and `highs` tell all."""
    is_signed: bool = True
    private: frozenset[str] = frozenset()
    """The scalars that carry no value into an iteration, nor out of the loop."""
    is_minor: bool = False
    """Whether it does only what a jammed loop leaves over, and so is best kept short."""
    directive: Directive | None = None
    lines: tuple[int, int] = (0, 0)
    above: tuple[str, ...] = ()
    beside: str = ""
    indent: int = 4
    braces: int | None = None
    """How far its `{` is indented on a line of its own; -1 on the header's line; None for none."""
    written: str = ""
    """The whole loop as it was typed, while it is unchanged."""

    def around(self, body: Iterable[Item], **changes: Any) -> Loop:
        items = tuple(body)
        is_same = all(getattr(self, k) == v for k, v in changes.items()) and items == self.body
        return self if is_same else dataclasses.replace(self, body=items, written="", **changes)

    def but(self, **changes: Any) -> Loop:
        return self.around(self.body, **changes)

    @property
    def loops(self) -> list[Loop]:
        return loops_of(self.body)

    @property
    def goes_up(self) -> bool:
        """By one, from a start to a limit that can both be written elsewhere."""
        return self.step == 1 and "<" in self.header.relation and bool(self.header.start)

    @property
    def is_counted(self) -> bool:
        """Whether it goes up by one between two known ends."""
        return self.goes_up and self.has_exact_range and len(self.lows) == len(self.highs) == 1

    @property
    def own(self) -> set[str]:
        """The variables that each iteration has for itself."""
        return declared(self.body) | self.private

    def trips(self, values: Mapping[str, float]) -> tuple[float, dict[str, float]]:
        """A typical count, and `values` with a typical value of the counter."""
        low = max((_value(bound, values, 0) for bound in self.lows), default=None)
        high = min((_value(bound, values, UNKNOWN_SIZE) for bound in self.highs), default=None)
        if low is None or high is None:
            low, high = 0, UNKNOWN_TRIPS
        count = max((high - low + 1) / abs(self.step), 1)
        middle = low + max(high - low + 1 - abs(self.step), 0) / 2
        return count, {**values, self.counter: middle}


@dataclass(frozen=True)
class Block:
    """Braces that a rewrite made, under a condition or bare. Loops around one are final."""

    condition: str
    body: Body
    otherwise: Body = ()
    """Code that is as good as never run. No analysis looks at it."""
    above: tuple[str, ...] = ()

    def around(self, body: Iterable[Item]) -> Block:
        return dataclasses.replace(self, body=tuple(body))


Item = Step | Loop | Block
Body = tuple[Item, ...]
Path = tuple[Loop, ...]
"""The loops around something, the outermost first."""

UNKNOWN_TRIPS, UNKNOWN_SIZE = 30, 300


@dataclass(frozen=True)
class Nest:
    body: Body
    """One loop, or several in a row that have the same range."""
    span: Span
    outside: Path
    """The counted loops around it, which cannot be rearranged. Their bodies are left out."""
    values: Mapping[str, int]
    """The sizes in the codelet's own call, where they are known."""
    estimates: Mapping[str, int]
    """The same, and typical values of what changes between its runs."""
    runs: float = 1
    """Roughly how often its function is called."""
    threads: Literal["none", "outside", "outermost"] = "none"
    """Where the person's own OpenMP starts any. `outermost` must stay one loop that counts."""
    assumes: tuple[str, ...] = ()
    premises: tuple[Premise, ...] = ()


def steps(body: Body, path: Path = ()) -> Iterator[tuple[Path, Step]]:
    for item in body:
        if isinstance(item, Step):
            yield path, item
        else:
            yield from steps(item.body, (*path, item) if isinstance(item, Loop) else path)


def items(body: Body) -> Iterator[Item]:
    """At every depth."""
    for item in body:
        yield item
        if not isinstance(item, Step):
            yield from items(item.body)


def loops_of(body: Body) -> list[Loop]:
    """The outermost ones."""
    inner = (
        [i] if isinstance(i, Loop) else loops_of(i.body) for i in body if not isinstance(i, Step)
    )
    return [loop for found in inner for loop in found]


def accesses(body: Body) -> list[Access]:
    return [access for _, step in steps(body) for access in step.accesses]


def declared(body: Body) -> set[str]:
    return {name for _, step in steps(body) for name in step.declares}


def trips(path: Path, values: Mapping[str, float]) -> list[float]:
    """A typical count for each loop."""
    counts = []
    for loop in path:
        count, values = loop.trips(values)
        counts.append(count)
    return counts


def is_remainder(item: Item) -> bool:
    """It goes on where the loop before it stopped."""
    return isinstance(item, Loop) and bool(item.header.name) and not item.header.start


def is_final(loop: Loop) -> bool:
    return any(isinstance(item, Block) for item in items(loop.body))


def _value(bound: Polynomial, values: Mapping[str, float], unknown: int) -> float:
    total = 0.0
    for atoms, factor in bound.terms:
        term = float(factor)
        for atom in atoms:
            term *= values.get(atom, unknown if factor > 0 else UNKNOWN_SIZE // 30)
        total += term
    return total
