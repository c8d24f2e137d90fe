"""The types that some code uses, and how they lie in memory."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cti.slicer.lowering import combining, simplifying
from cti.source import build, tree
from cti.source import model as m
from cti.source.classes import records
from cti.source.classes.description import Layout

BYTE, WORD = m.Number("uint8"), m.Number("uint32")


@dataclass(frozen=True)
class Slot:
    """A field, or padding that only the host's compiler would leave."""

    name: str
    type: m.Type
    is_padding: bool = False


class Layouts:
    def __init__(self, layouts: Iterable[Layout]) -> None:
        self._layouts = {layout.record.name: layout for layout in layouts}

    def __getitem__(self, record: m.Record) -> Layout:
        return self._layouts[record.name]

    def size_bytes(self, of: m.Type) -> int:
        if isinstance(of, m.Array):
            return math.prod(extents(of)) * self.size_bytes(of.element)
        if isinstance(of, m.Record):
            return self[of].size_bytes
        return records.size_bytes(of) if isinstance(of, m.Number) else 8

    def alignment(self, of: m.Type) -> int:
        """On a device, where it is that of the widest number in it."""
        if isinstance(of, m.Record):
            return max(self.alignment(held) for _, held in of.fields)
        if isinstance(of, m.Array):
            return self.alignment(of.element)
        return records.size_bytes(m.Number(of.name)) if isinstance(of, m.Number) else 8

    def offset(self, record: m.Record, field: str) -> int:
        return self[record].offsets[[name for name, _ in record.fields].index(field)]

    def slots(self, record: m.Record) -> Iterator[Slot]:
        layout, end = self[record], 0
        ends = (*zip(layout.offsets, record.fields, strict=True), (layout.size_bytes, None))
        for offset, field in ends:
            natural = -end % self.alignment(field[1]) if field else 0
            if (gap := offset - end) != natural:
                unit = BYTE if gap % 4 or end % 4 else WORD
                count = m.Constant(gap // records.size_bytes(unit), m.INT64)
                yield Slot(
                    f"padding_at_{end}", m.Array(unit, (m.Dimension(count),)), is_padding=True
                )
            if field:
                yield Slot(field[0], stored(field[1]))
                end = offset + self.size_bytes(field[1])

    def items(self, value: m.Aggregate) -> list[m.Expression]:
        """As they lie in memory, with padding."""
        if not isinstance(value.type, m.Record):
            return items(value)
        given = map(as_stored, items(value))
        return [zero(s.type) if s.is_padding else next(given) for s in self.slots(value.type)]


def stored(of: m.Type) -> m.Type:
    """C++ keeps a bool in a byte. GLSL takes four, and ISPC fails on one in a struct."""
    if isinstance(of, m.Array):
        return m.Array(stored(of.element), of.dimensions)
    return BYTE if of == m.BOOL else of


def as_stored(value: m.Expression) -> m.Expression:
    of = stored(value.type)
    if isinstance(value, m.Aggregate) and of != value.type:
        return m.Aggregate(tuple(map(as_stored, items(value))), of)
    return simplifying.cast(value, of) if isinstance(of, m.Number) else value


def is_byte(place: m.Expression) -> bool:
    """Whether it is a bool in memory or in a struct."""
    part = place
    while isinstance(part, m.Element) and not isinstance(part.array.type, m.Pointer):
        part = part.array
    return place.type == m.BOOL and isinstance(part, m.Element | m.Field)


def extents(of: m.Type) -> list[int]:
    dimensions = of.dimensions if isinstance(of, m.Array) else ()
    return [build.whole(dimension.extent) or 0 for dimension in dimensions]


def used(code: tuple[m.Node, ...]) -> list[m.Type]:
    """Each after those that it is made of."""
    found: dict[m.Type, None] = {}

    def add(of: m.Type) -> None:
        if of not in found:
            inner = [held for _, held in of.fields] if isinstance(of, m.Record) else []
            inner += [of.target] if isinstance(of, m.Pointer) else []
            inner += [of.element] if isinstance(of, m.Array) else []
            for held in inner:
                add(held)
            found[of] = None

    for node in tree.walk(code):
        add(node.returns if isinstance(node, m.Function) else getattr(node, "type", m.VOID))
    return list(found)


def items(value: m.Aggregate) -> list[m.Expression]:
    """With the zeros that it leaves out."""
    missing = build.parts_of(value.type)[len(value.items) :]
    return [*value.items, *map(zero, missing)]


def scalars(value: m.Expression) -> list[m.Expression]:
    """The numbers that it is made of."""
    of = value.type
    parts: list[m.Expression] = combining.lanes(value)
    if isinstance(of, m.Record):
        parts = [m.Field(value, name, held) for name, held in of.fields]
    elif isinstance(of, m.Array):
        parts = [build.element(value, m.Constant(k, m.INT32)) for k in range(extents(of)[0])]
    return [value] if parts == [value] else [leaf for part in parts for leaf in scalars(part)]


def zero(of: m.Type) -> m.Expression:
    if isinstance(of, m.Number) and of.lanes == 1:
        return m.Constant(0.0 if of.is_float else 0, of)
    return m.Aggregate((), of)
