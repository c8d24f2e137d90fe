"""The types of a program's data, as far as they tell numbers from pointers."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cti.extraction.memory.dump import Integers, Runs, spread

SIZES = {"u": (1, 2, 4, 8), "i": (1, 2, 4, 8), "f": (4, 8), "c": (8, 16)}


@dataclass(frozen=True)
class Number:
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        return self.dtype.itemsize


@dataclass(frozen=True)
class Raw:
    """Bytes of which any eight may be a pointer: a union, or what a `void *` leads to."""

    size: int = 8


@dataclass(frozen=True, eq=False)
class Pointer:
    find_target: Callable[[], "Type"]
    """Types refer to each other in circles, and most pointers are never followed."""
    size = 8

    @cached_property
    def target(self) -> "Type":
        return self.find_target()


@dataclass(frozen=True)
class Array:
    element: "Type"
    shape: tuple[int, ...]
    """With the fastest index last, also in Fortran."""

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.element.size


@dataclass(frozen=True)
class Member:
    name: str
    """Empty for a base class, and for the inner parts of a library's type."""
    offset: int
    type: "Type"
    is_end: bool = False
    """Whether it only marks the end of what another member points to."""


@dataclass(frozen=True, eq=False)
class Record:
    name: str
    size: int
    members: Sequence[Member]
    is_open: bool = False
    """Whether a pointer to it may lead to something larger, and not to an array of it."""


Type = Number | Raw | Pointer | Array | Record
UNKNOWN = Raw()


@dataclass(frozen=True)
class Leaf:
    """One member of many objects, or an array of numbers or pointers."""

    path: tuple[str, ...]
    type: Number | Raw | Pointer
    shape: tuple[int, ...]
    """Of one object's part of it."""
    runs: Runs
    is_end: bool = False


def number_of(kind: str, size: int) -> Number | None:
    """By NumPy's letter for its kind. None for a size that no argument can have."""
    return Number(np.dtype(f"{kind}{size}")) if size in SIZES[kind] else None


def as_numbers(of: Type) -> tuple[Number, tuple[int, ...]] | None:
    """Also for a record of nothing but numbers of one type, as a point is."""
    match of:
        case Number():
            return of, ()
        case Array(element, shape) if inner := as_numbers(element):
            return inner[0], (*shape, *inner[1])
        case Record(_, size, members, False) if members:
            kinds = {found and found[0] for found in (as_numbers(m.type) for m in members)}
            has_no_padding = sum(member.type.size for member in members) == size
            if has_no_padding and len(kinds) == 1 and (kind := kinds.pop()):
                return kind, (size // kind.size,)
    return None


def leaves(
    of: Type, addresses: Integers, counts: Integers, stride: int, path: tuple[str, ...] = ()
) -> Iterator[Leaf]:
    """Of `counts` objects at each of the addresses."""
    is_single = bool((counts == 1).all())

    def leaf(kind: Number | Raw | Pointer, shape: tuple[int, ...]) -> Leaf:
        columns = (of.size * counts, 0, 1) if stride == of.size else (of.size, stride, counts)
        return Leaf(path, kind, shape, np.column_stack(np.broadcast_arrays(addresses, *columns)))

    if not of.size:
        return
    if (numbers := as_numbers(of)) and not (is_single and isinstance(of, Record)):
        yield leaf(*numbers)
    elif isinstance(of, Raw | Pointer):
        yield leaf(of, ())
    elif isinstance(of, Array):
        lengths = np.full(int(counts.sum()), math.prod(of.shape))
        yield from leaves(
            of.element, spread(addresses, stride, counts), lengths, of.element.size, path
        )
    elif isinstance(of, Record):
        for member in of.members:
            inner = (*path, member.name) if member.name else path
            for found in leaves(member.type, addresses + member.offset, counts, stride, inner):
                yield Leaf(
                    found.path, found.type, found.shape, found.runs, found.is_end or member.is_end
                )
