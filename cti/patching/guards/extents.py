"""Gathers touches by the array that they are in, and finds the part of each that is used."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from cti.patching.guards.bounds import Bounds
from cti.patching.guards.places import Facts, Place, Touch
from cti.patching.guards.symbols import Atom, Symbols, UnknownError
from cti.source.polynomial import Polynomial

Rows = tuple[tuple[Polynomial, Polynomial, Polynomial], ...]
"""For each level of a table of pointers: a counter, and its first and last value."""


@dataclass(frozen=True)
class Array:
    """One block of memory, or the rows that one table of pointers leads to."""

    touches: tuple[Touch, ...]
    is_table: bool

    @property
    def place(self) -> Place:
        return self.touches[0].place.element

    @property
    def is_written(self) -> bool:
        return any(touch.writes for touch in self.touches)


@dataclass(frozen=True)
class Extent:
    first: Place
    last: Place
    rows: Rows = ()


def arrays(touches: Iterable[Touch], symbols: Symbols) -> list[Array]:
    by_shape: dict[Place, list[Touch]] = defaultdict(list)
    for touch in (touch for touch in touches if not touch.place.is_inner):
        by_shape[touch.place.element.shape].append(touch)
    found = []
    for alike in by_shape.values():
        by_pointer: dict[Place | None, list[Touch]] = defaultdict(list)
        for touch in alike:
            by_pointer[touch.place.pointer].append(touch)
        if all(pointer is None or symbols.is_fixed(*pointer.indices) for pointer in by_pointer):
            found += [Array(tuple(own), False) for own in by_pointer.values()]
        else:
            found.append(Array(tuple(alike), True))
    return found


def of(array: Array, symbols: Symbols, bounds: Bounds) -> Extent:
    place = array.place
    if place.root is None:
        raise UnknownError("a pointer is set in a way that cannot be followed")
    levels = len(place.pointer.indices) if array.is_table and place.pointer else 0
    facts: list[Facts] = [touch.facts for touch in array.touches]
    firsts, lasts = [], []
    rows: Rows = ()
    for level in range(len(place.indices)):
        indices = [touch.place.indices[level] for touch in array.touches]
        try:
            first, last = (bounds.hull(zip(indices, facts, strict=True), s) for s in (-1, 1))
        except UnknownError:
            if place.pointer is None and place.root.has_size:
                return Extent(Place(place.root), Place(place.root))
            raise
        if level < levels and first != last:
            row = symbols.new(Atom("{row}", (Polynomial.of(len(rows)),)))
            facts = [(*own, row - i, i - row) for own, i in zip(facts, indices, strict=True)]
            rows += ((row, first, last),)
            first = last = row
        firsts.append(first)
        lasts.append(last)
    return Extent(place.with_indices(firsts), place.with_indices(lasts), rows)
