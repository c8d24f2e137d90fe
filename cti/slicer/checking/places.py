"""Places in shared memory, what touches them, and what is known of pointers and structs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from cti.slicer.checking import arithmetic, updates, values
from cti.slicer.checking.values import COMPUTED, Value, Ways
from cti.source import build
from cti.source import model as m


@dataclass(frozen=True)
class Place:
    root: m.Name
    steps: tuple[Value | str, ...]
    """Indices, and the names of fields."""

    def then(self, step: Value | str) -> Place:
        return Place(self.root, (*self.steps, step))

    def moved(self, offset: Value) -> Place:
        last = self.steps[-1] if self.steps else ""
        if not isinstance(last, str):
            return Place(self.root, (*self.steps[:-1], arithmetic.binary("+", last, offset)))
        if offset == values.of(0):
            return self
        return Place(self.root, (values.of(COMPUTED),) if self.steps else ())


@dataclass(frozen=True)
class Touch:
    place: Place
    ways: Ways
    node: m.Expression
    writes: bool = False
    update: updates.Update | None = None
    stored: Value | None = None
    """The value of a plain store, if every iteration stores the same."""
    depth: int = 0
    """How many of the parallel loops are around it."""
    appends: bool = False


@dataclass(frozen=True)
class Pointer:
    places: tuple[Place, ...]


@dataclass(frozen=True)
class Parts:
    items: tuple[Known, ...]


Known = Value | Pointer | Parts


def flat(known: Known) -> Value:
    if isinstance(known, Parts):
        return values.opaque("parts", *map(flat, known.items))
    return values.of(COMPUTED) if isinstance(known, Pointer) else known


def merged(options: list[tuple[Ways, Known]]) -> Known:
    if all(option == options[0][1] for _, option in options):
        return options[0][1]
    pointers = [option for _, option in options if isinstance(option, Pointer)]
    if pointers:
        return Pointer(tuple(dict.fromkeys(place for one in pointers for place in one.places)))
    return values.chosen((ways, flat(option)) for ways, option in options)


def one_of(options: list[tuple[Ways, Known]], of: m.Type) -> Known:
    """The cases are kept only of what can become a part of an index."""
    if build.is_integer(of) or isinstance(of, m.Pointer):
        return merged(options)
    return lost(*(option for _, option in options))


def lost(*sources: Known) -> Value:
    """A value that follows from these in a way that is not kept track of."""
    return values.opaque("", *map(flat, sources), values.of(COMPUTED))


def anywhere(roots: Iterable[m.Name]) -> Pointer:
    return Pointer(tuple(Place(root, (values.of(COMPUTED),)) for root in dict.fromkeys(roots)))
