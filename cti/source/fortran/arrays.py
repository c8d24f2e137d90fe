"""Array syntax, as the loops and temporaries that it stands for."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from cti.source import build, tree
from cti.source import model as m

T = TypeVar("T")

Position = Sequence[m.Expression]
COUNTER = "at__index"


@dataclass(frozen=True)
class Section:
    """An array's value. `at` gives the element at a position, which counts from 0."""

    type: m.Type
    extents: tuple[m.Expression, ...]
    at: Callable[[Position], m.Expression]
    start: m.Expression | None = None
    """Where its elements lie, if they lie side by side."""


Value = m.Expression | Section


def sample(value: Value) -> m.Expression:
    """Its first element, which shows what the others look like."""
    return value.at([build.ZERO] * len(value.extents)) if isinstance(value, Section) else value


def lower(dimension: m.Dimension) -> m.Expression:
    return dimension.lower or build.ZERO


def extent(dimension: m.Dimension) -> m.Expression:
    return dimension.extent or m.Unknown("the extent of an array of assumed size", m.INT32)


def count(first: m.Expression, last: m.Expression, step: m.Expression = build.ONE) -> m.Expression:
    if first == last:
        return build.ONE
    return build.integer("/", build.integer("+", build.integer("-", last, first), step), step)


def dimension(first: m.Expression, last: m.Expression | None) -> m.Dimension:
    return m.Dimension(last and count(first, last), None if build.whole(first) == 0 else first)


def size(section: Section) -> m.Expression:
    return functools.reduce(functools.partial(build.integer, "*"), section.extents)


def whole(array: m.Expression) -> Value:
    of = array.type
    if not isinstance(of, m.Array):
        return array

    def at(position: Position) -> m.Expression:
        pairs = zip(position, of.dimensions, strict=True)
        return build.element(array, *(build.integer("+", p, lower(d)) for p, d in pairs))

    return Section(of.element, tuple(map(extent, of.dimensions)), at, array)


class Lowering:
    """Collects the statements that must run before the one in hand."""

    def __init__(self) -> None:
        self.names = build.Names()
        self.pending: list[m.Statement] = []

    def apart(self, translate: Callable[..., T], *written: object) -> tuple[m.Body, T]:
        """The statements that the translation needs first, and its result."""
        outer, self.pending = self.pending, []
        try:
            result = translate(*written)
            return tuple(self.pending), result
        finally:
            self.pending = outer

    def temporary(self, of: m.Type, value: m.Expression | None = None) -> m.Name:
        name = self.names.unique("held__value")
        self.pending.append(m.Declare(m.Variable(name, of), value))
        return m.Name(name, of)

    def temporary_array(
        self, of: m.Type, extents: Sequence[m.Expression], value: m.Expression | None = None
    ) -> Section:
        array = m.Array(of, tuple(map(m.Dimension, extents)), "F")
        section = whole(self.temporary(array, value))
        assert isinstance(section, Section)
        return section

    def once(self, value: Value) -> Value:
        """A scalar among arrays is worked out before any element is."""
        if isinstance(value, Section | m.Name | m.Constant):
            return value
        return self.temporary(value.type, value)

    def elementwise(self, apply: Callable[..., m.Expression], *operands: Value) -> Value:
        sections = [operand for operand in operands if isinstance(operand, Section)]
        if not sections:
            return apply(*operands)
        ready = [self.once(operand) for operand in operands]

        def at(position: Position) -> m.Expression:
            return apply(*(o.at(position) if isinstance(o, Section) else o for o in ready))

        shape = min(sections, key=lambda s: len(tree.find(s.extents, m.Unknown))).extents
        return Section(at([build.ZERO] * len(shape)).type, shape, at)

    def for_each(
        self, extents: Sequence[m.Expression], step: Callable[[Position], m.Statement]
    ) -> None:
        counters = [m.Name(self.names.unique(COUNTER), m.INT64) for _ in extents]
        statement = step(counters)
        for counter, stop in zip(counters, extents, strict=True):
            self.pending.append(m.Declare(m.Variable(counter.name, counter.type)))
            statement = m.For(counter, build.ZERO, stop, build.ONE, (statement,))
        self.pending.append(statement)

    def copied(self, section: Section) -> Section:
        copy = self.temporary_array(section.type, section.extents)
        self.assign(copy, section)
        return copy

    def assign(self, target: Value, value: Value, mask: Section | None = None) -> None:
        if not isinstance(target, Section):
            scalar = m.Unknown("an array for a scalar") if isinstance(value, Section) else value
            self.pending.append(_store(target, scalar))
            return
        ready = self.once(value)
        if isinstance(ready, Section) and _overlaps(target, ready):
            ready = self.copied(ready)

        def step(position: Position) -> m.Statement:
            item = ready.at(position) if isinstance(ready, Section) else ready
            store = _store(target.at(position), item)
            return m.If(mask.at(position), (store,)) if mask else store

        if isinstance(ready, Section) and tree.find(target.extents, m.Unknown):
            self.for_each(ready.extents, step)
        else:
            self.for_each(target.extents, step)


def _store(target: m.Expression, value: m.Expression) -> m.Assign:
    return m.Assign(target, build.cast(value, target.type), target.type)


def _overlaps(target: Section, value: Section) -> bool:
    """Whether storing one element may change another that is still to be read."""
    position = [m.Name(f"at {place}", m.INT64) for place in range(len(target.extents))]
    written = target.at(position)
    if not isinstance(written, m.Element):
        return False

    def apart(a: m.Expression, b: m.Expression) -> bool:
        return None not in (build.whole(a), build.whole(b)) and build.whole(a) != build.whole(b)

    reads = (
        read for read in tree.find(value.at(position), m.Element) if read.array == written.array
    )
    return any(r != written and not any(map(apart, r.indices, written.indices)) for r in reads)
