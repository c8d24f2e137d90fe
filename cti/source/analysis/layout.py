"""Where things lie in memory, as expressions of the model."""

import functools

import numpy as np

from cti.source import model as m

POINTER_BYTES = 8
OPEN = m.Unknown("an array of unknown extent", m.INT64)


def size_bytes(of: m.Type) -> m.Expression:
    """`void` has the size of a byte, as in GNU C."""
    if isinstance(of, m.Array):
        extents = (dimension.extent or OPEN for dimension in of.dimensions)
        return functools.reduce(_times, extents, size_bytes(of.element))
    return _constant(fixed_bytes(of))


def fixed_bytes(of: m.Type) -> int:
    """As `size_bytes`, but an array whose size is not a constant has that of one element."""
    match of:
        case m.Number(name, lanes):
            return np.dtype(name).itemsize * (4 if lanes == 3 else lanes)
        case m.Pointer():
            return POINTER_BYTES
        case m.Record():
            return _round_up(field_offset(of, None), _alignment(of))
        case m.Array():
            size = size_bytes(of)
            return int(size.value) if isinstance(size, m.Constant) else fixed_bytes(of.element)
    return 1


def pointee(of: m.Type) -> m.Type | None:
    """What adding 1 to a pointer or an array steps over."""
    if isinstance(of, m.Array):
        return m.Array(of.element, of.dimensions[1:] if of.order == "C" else ())
    return of.target if isinstance(of, m.Pointer) else None


def row_levels(of: m.Type) -> int:
    """The tables of pointers between a parameter and its numbers: 1 for `double **`."""
    inner = (
        of.target if isinstance(of, m.Pointer) else of.element if isinstance(of, m.Array) else None
    )
    return 0 if inner is None else isinstance(inner, m.Pointer) + row_levels(inner)


def field_offset(record: m.Record, name: str | None) -> int:
    """With no name, where the last field ends."""
    offset = 0
    for field_name, field_type in record.fields:
        offset = _round_up(offset, _alignment(field_type))
        if field_name == name:
            break
        offset += fixed_bytes(field_type)
    return offset


def subscript(element: m.Element) -> tuple[m.Expression, list[tuple[m.Expression, m.Expression]]]:
    """The pointer or array that `element` lies in, and each index from 0 with its step in bytes.

    Where row pointers are followed on the way, that pointer is itself an element.
    """
    base, held, indices = element.array, element.array.type, element.indices
    steps: list[tuple[m.Expression, m.Expression]] = []
    taken = 0
    while taken < len(indices):
        if isinstance(held, m.Pointer) and taken:
            base, steps = m.Element(element.array, indices[:taken], held), []
        if not isinstance(held, m.Array):
            target = held.target if isinstance(held, m.Pointer) else element.type
            held = m.Array(target, (m.Dimension(None),))
        dimensions = held.dimensions
        for at, (dimension, index) in enumerate(zip(dimensions, indices[taken:], strict=False)):
            faster = dimensions[at + 1 :] if held.order == "C" else dimensions[:at]
            if dimension.lower is not None:
                index = m.Binary("-", index, dimension.lower, m.INT64)
            steps.append((index, size_bytes(m.Array(held.element, faster))))
        held, taken = held.element, taken + len(dimensions)
    return base, steps


def _times(left: m.Expression, right: m.Expression) -> m.Expression:
    if isinstance(left, m.Constant) and isinstance(right, m.Constant):
        return _constant(int(left.value * right.value))
    return m.Binary("*", left, right, m.INT64)


def _constant(value: int) -> m.Constant:
    return m.Constant(value, m.INT64)


def _alignment(of: m.Type) -> int:
    match of:
        case m.Array(element):
            return _alignment(element)
        case m.Record(_, fields):
            return max((_alignment(field_type) for _, field_type in fields), default=1)
        case m.Number(name) if name.startswith("complex"):
            return fixed_bytes(of) // 2
    return fixed_bytes(of)


def _round_up(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment
