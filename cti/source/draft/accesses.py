"""What a trace of the entry finds: each use of an array, and the conditions around it."""

from dataclasses import dataclass, field

from cti.source.draft.bounds import Fact
from cti.source.polynomial import Polynomial


@dataclass(frozen=True)
class Counter:
    variable: Polynomial
    first: Polynomial
    last: Polynomial
    step: Polynomial


@dataclass(frozen=True, eq=False)
class Frame:
    """A loop or a branch that is open."""

    facts: tuple[Fact, ...] = ()
    counter: Counter | None = None


Context = tuple[Frame, ...]


def facts_of(context: Context) -> list[Fact]:
    return [fact for frame in context for fact in frame.facts]


@dataclass(frozen=True)
class Place:
    """A position in one of `arrays`. Its indices count from 0, the slowest first."""

    arrays: frozenset[str]
    indices: tuple[Polynomial, ...]
    lanes: int = 1


@dataclass(frozen=True)
class Access:
    array: str
    indices: tuple[Polynomial, ...]
    context: Context
    writes: bool
    is_certain: bool = True
    """False if the pointer may lead to another array instead."""


@dataclass
class Trace:
    accesses: list[Access] = field(default_factory=list)
    """In the order of the source."""
    changed: set[str] = field(default_factory=set)
    """The entry's scalar parameters that it assigns to."""
    offsets: set[str] = field(default_factory=set)
    """The arrays whose values start and end a loop, as a sparse matrix's row pointers do."""
    origins: dict[str, str] = field(default_factory=dict)
    """The array that each variable was loaded from."""
    loop_facts: list[Fact] = field(default_factory=list)
    """What holds inside each loop, even one that touches no array."""
    calls: dict[str, list[int | None]] = field(default_factory=dict)
    """The constant arguments of each function's first call."""

    def of(self, array: str) -> list[Access]:
        return [access for access in self.accesses if access.array == array]
