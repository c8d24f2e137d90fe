"""What a kernel's types say of the bytes that it is given."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cti.codelet.type_names import TYPES
from cti.source import model as m
from cti.source.analysis import layout

BYTE = np.dtype("uint8")


def target(of: m.Type | None) -> m.Type | None:
    """What a pointer or an array holds, below all of its dimensions."""
    inner = of.target if isinstance(of, m.Pointer) else of
    return inner.element if isinstance(inner, m.Array) else inner


def element(of: m.Type | None) -> np.dtype[Any]:
    """A vector, or a struct of one kind of number, counts as a row of those."""
    held = _dtype(of).base
    kinds = set(_numbers(held))
    return kinds.pop() if len(kinds) == 1 else held


def pointers(of: m.Type | None, name: str, at: int = 0) -> Iterator[tuple[int, str, m.Type | None]]:
    """For each one inside a value: where it lies, a name for it, and what it points to."""
    match of:
        case m.Pointer():
            yield at, name, target(of)
        case m.Record(_, fields):
            for field, held in fields:
                yield from pointers(held, f"{name}_{field}", at + layout.field_offset(of, field))
        case m.Array(held) if any(pointers(held, name)):
            step = layout.fixed_bytes(held)
            for index in range(layout.fixed_bytes(of) // step):
                yield from pointers(held, f"{name}_{index}", at + index * step)


def _dtype(of: m.Type | None) -> np.dtype[Any]:
    """Bytes, for what is not known."""
    match of:
        case m.Number(name) if name in TYPES:
            return _repeated(np.dtype(name), layout.fixed_bytes(of))
        case m.Pointer():
            return np.dtype("uint64")
        case m.Array(held):
            inner = element(held)
            return _repeated(BYTE if inner.names else inner, layout.fixed_bytes(of))
        case m.Record(_, fields) if fields and all(name.isidentifier() for name, _ in fields):
            if not any(isinstance(held, m.Opaque) for _, held in fields):
                names = [name for name, _ in fields]
                return np.dtype(
                    {
                        "names": names,
                        "formats": [_dtype(held) for _, held in fields],
                        "offsets": [layout.field_offset(of, name) for name in names],
                        "itemsize": layout.fixed_bytes(of),
                    }
                )
    return BYTE


def _repeated(dtype: np.dtype[Any], size_bytes: int) -> np.dtype[Any]:
    count = size_bytes // dtype.itemsize
    return np.dtype((dtype, (count,))) if count > 1 else dtype


def _numbers(dtype: np.dtype[Any]) -> Iterator[np.dtype[Any]]:
    if dtype.names is None:
        yield dtype.base
    for name in dtype.names or ():
        yield from _numbers(dtype[name])
