"""An ordinary manifest's arguments, for a Fortran call that takes numbers and separate arrays."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from cti.extraction.memory import descriptors, dummies
from cti.extraction.memory.arguments import Argument, Data, Writer
from cti.extraction.memory.debug import Variable
from cti.extraction.memory.dummies import Dummy
from cti.extraction.memory.dump import Runs, extents, spread
from cti.extraction.memory.objects import Kind
from cti.extraction.memory.types import Number
from cti.extraction.memory.walk import Walk

SPARE_BYTES = 8 << 20
PLAIN = ("scalar", "value", "explicit", "open", "assumed")


def data(walk: Walk, folder: Path) -> Data | None:
    """None where the call needs more than that."""
    listed, result = dummies.read(walk.dump.instance)[0], walk.objects.result
    pairs = list(zip(listed, walk.objects.parameters, strict=True))
    if walk.globals or walk.new_blocks or (result and not isinstance(result.type, Number)):
        return None
    if not all(d.passing in PLAIN and v.address and _dtype(v) for d, v in pairs):
        return None
    starts = [_start(walk, *pair) for pair in pairs]
    arrays = [start for start, dummy in zip(starts, listed, strict=True) if dummy.extents]
    shapes = [_shape(walk, *pair, start, arrays) for pair, start in zip(pairs, starts, strict=True)]
    if not all(shapes):
        return None
    places = [
        _runs(d, v, start, shape)
        for (d, v), start, shape in zip(pairs, starts, shapes, strict=True)
    ]
    if _overlap(walk, places) or not all(_is_at_hand(walk, runs) for runs in places):
        return None
    writer = Writer(walk.dump, folder, "fortran")
    arguments = [
        _argument(walk, writer, *pair, shape, runs)
        for pair, shape, runs in zip(pairs, shapes, places, strict=True)
    ]
    if result and isinstance(result.type, Number):
        return Data(arguments, returned=writer.returned(result.type.dtype, result.address))
    return Data(arguments)


def _argument(
    walk: Walk, writer: Writer, dummy: Dummy, variable: Variable, shape: tuple[int, ...], runs: Runs
) -> Argument:
    dtype, has_changed = _dtype(variable), walk.dump.has_changed(runs)
    assert dtype is not None
    is_number = dummy.passing in ("scalar", "value")
    if (
        is_number
        and not has_changed
        and (scalar := writer.scalar(dummy.name, dtype, variable.address))
    ):
        return scalar
    role = "inout" if has_changed or (dummy.is_written and dummy.passing != "value") else "in"
    return writer.array(dummy.name, dtype, shape[::-1], runs, role)


def _dtype(variable: Variable) -> np.dtype[Any] | None:
    """A manifest takes a `logical` for an integer."""
    of = descriptors.element(variable.type)
    return np.dtype(of.dtype.str.replace("u", "i")) if isinstance(of, Number) else None


def _start(walk: Walk, dummy: Dummy, variable: Variable) -> int:
    if dummy.passing != "assumed":
        return variable.address
    return int(walk.dump.words_at(np.array([variable.address]))[0])


def _shape(
    walk: Walk, dummy: Dummy, variable: Variable, start: int, arrays: list[int]
) -> tuple[int, ...]:
    """Empty if it has no elements. An open one reaches to the next, or as far as it was touched."""
    if dummy.passing in ("scalar", "value"):
        return (1,)
    objects, touched = walk.objects, walk.dump.touched
    (index,) = objects.around(np.array([start]))
    if index < 0 or not all(dummy.extents):
        return ()
    if dummy.passing != "open":
        return dummy.extents
    end = min([int(objects.ends[index]), *(other for other in arrays if other > start)])
    (first,), (last,) = touched.within(np.array([start]), np.array([end]))
    column = math.prod(dummy.extents[:-1]) * dummy.item_bytes
    columns, used = (
        (end - start) // column,
        int(touched.ends[last - 1]) if last > first else start + 1,
    )
    if end - used > SPARE_BYTES // 8:
        columns = min(columns, -((start - used) // column))
    return (*dummy.extents[:-1], columns) if columns else ()


def _runs(dummy: Dummy, variable: Variable, start: int, shape: tuple[int, ...]) -> Runs:
    """Its elements in Fortran's order. A section's lie apart."""
    size = descriptors.element(variable.type).size
    dimensions = (
        list(zip(shape, dummy.strides, strict=False))
        if dummy.passing == "assumed"
        else [(math.prod(shape), 1)]
    )
    whole = size
    while dimensions and (dimensions[0][1] * size == whole or dimensions[0][0] == 1):
        whole *= dimensions.pop(0)[0]
    starts = np.array([start])
    for extent, stride in reversed(dimensions):
        starts = spread(starts, stride * size, np.full(len(starts), extent))
    return np.column_stack(np.broadcast_arrays(starts, whole, 0, 1))


def _overlap(walk: Walk, places: list[Runs]) -> bool:
    """Two arguments that the call only reads may share their memory."""
    spans = [(int(starts.min()), int(ends.max())) for starts, ends in map(extents, places)]
    for number, (start, end) in enumerate(spans):
        for other_start, other_end in spans[:number]:
            first, last = max(start, other_start), min(end, other_end)
            if first < last and walk.dump.has_changed(np.array([[first, last - first, 0, 1]])):
                return True
    return False


def _is_at_hand(walk: Walk, runs: Runs) -> bool:
    """Declared bounds may go beyond the actual array, or far beyond what the call touches."""
    objects, touched = walk.objects, walk.dump.touched
    starts, ends = extents(runs)
    start, end = starts.min(keepdims=True), ends.max(keepdims=True)
    (index,) = objects.around(start)
    if index < 0 or (end[0] > objects.ends[index] and objects.kinds[index] != Kind.FRAME):
        return False
    (first,), (last,) = touched.within(start, end)
    used = touched.ends[first:last].clip(None, end) - touched.starts[first:last].clip(start)
    return bool(runs[:, 1].sum() <= 2 * used.sum() + SPARE_BYTES)
