"""An ordinary manifest's arguments, for a call that takes numbers and separate arrays of them."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cti.codelet import expressions
from cti.extraction.memory import fortran_plain
from cti.extraction.memory.arguments import Argument, Data, Writer
from cti.extraction.memory.debug import Variable
from cti.extraction.memory.objects import Kind
from cti.extraction.memory.types import Array, Number, Pointer, Type
from cti.extraction.memory.walk import Walk
from cti.program.units import Unit
from cti.source.signature import Signature

HEADER_BYTES = 128
LARGE_BYTES = 1 << 20


def data(walk: Walk, folder: Path, unit: Unit) -> Data | None:
    """None where the call needs more than that."""
    if unit.language == "fortran":
        return fortran_plain.data(walk, folder)
    objects, dump = walk.objects, walk.dump
    result = objects.result
    if walk.globals or walk.new_blocks or (result and not isinstance(result.type, Number)):
        return None
    places = [
        _place(walk, v, size)
        for v, (_, size) in zip(objects.parameters, dump.parameters, strict=True)
    ]
    starts = [address for address, _, is_array in places if is_array]
    if len(set(starts)) < len(starts) or not all(_numbers(of) for _, of, _ in places):
        return None
    writer, arguments = Writer(dump, folder, unit.language), []
    for variable, (address, of, is_array) in zip(objects.parameters, places, strict=True):
        if is_array:
            arguments.append(_array(walk, writer, variable.name, address, of, starts))
        elif isinstance(of, Number):
            arguments.append(writer.scalar(variable.name, of.dtype, address))
    if len(found := list(filter(None, arguments))) < len(places):
        return None
    if result and isinstance(result.type, Number):
        return Data(found, returned=writer.returned(result.type.dtype, result.address))
    return Data(found)


def reshaped(
    arguments: Sequence[Argument], signature: Signature | None, folder: Path
) -> list[Argument]:
    """With the rows that the source declares by its parameters, as in `a[n][m]`."""
    if signature is None or len(signature.parameters) != len(arguments):
        return list(arguments)
    values = {a["name"]: a["value"] for a in arguments if "value" in a}
    found: list[Argument] = []
    for argument, parameter in zip(arguments, signature.parameters, strict=True):
        shape, changed = argument.get("shape", ()), dict(argument)
        if len(shape) == 1 and len(parameter.extents) > 1:
            for name in filter(None, map(argument.get, ("file", "expected"))):
                changed["shape"] = _reshape(folder / name, parameter.extents, values) or shape
        found.append(changed)
    return found


def _reshape(path: Path, extents: Sequence[str | None], values: dict[str, int]) -> list[int] | None:
    with path.open("r+b") as stream:
        np.lib.format.read_magic(stream)
        (count, *others), is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
        try:
            row = [
                int(expressions.evaluate(e or "", values))
                for e in (extents[:-1] if is_fortran else extents[1:])
            ]
        except expressions.ExpressionError:
            return None
        rows = count * math.prod(others) // max(math.prod(row), 1)
        if min(rows, *row) < 1 or stream.tell() != HEADER_BYTES:
            return None
        shape = [*row, rows] if is_fortran else [rows, *row]
        stream.seek(0)
        header = {"descr": dtype.str, "fortran_order": is_fortran, "shape": tuple(shape)}
        np.lib.format.write_array_header_1_0(stream, header)
        stream.truncate(HEADER_BYTES + math.prod(shape) * dtype.itemsize)
    return shape


def _place(walk: Walk, parameter: Variable, size: int) -> tuple[int, Type, bool]:
    """Where its data lie, their type, and whether they are an array."""
    if size and isinstance(parameter.type, Pointer):
        (address,) = walk.dump.words_at(np.array([parameter.address])).tolist()
        return address, parameter.type.target, True
    return parameter.address, parameter.type, not size


def _numbers(of: Type) -> tuple[Number, tuple[int, ...]] | None:
    if isinstance(of, Array) and (inner := _numbers(of.element)):
        return inner[0], (*of.shape, *inner[1])
    return (of, ()) if isinstance(of, Number) else None


def _array(
    walk: Walk, writer: Writer, name: str, address: int, of: Type, starts: Sequence[int]
) -> Argument | None:
    """It reaches to the next array or to its block's end, or as far as a large one was touched."""
    objects, touched, numbers = walk.objects, walk.dump.touched, _numbers(of)
    (index,) = objects.around(np.array([address]))
    if index < 0 or numbers is None or objects.kinds[index] == Kind.FUNCTION:
        return None
    end = min([int(objects.ends[index]), *(start for start in starts if start > address)])
    (first,), (last,) = touched.within(np.array([address]), np.array([end]))
    used = min(int(touched.ends[last - 1]), end) if last > first else address + of.size
    rows = (end - address) // of.size
    if end - used > LARGE_BYTES:
        rows = min(rows, -((address - used) // of.size))
    lows, highs = touched.starts[first:last].clip(address), touched.ends[first:last].clip(None, end)
    if not rows or rows * of.size > 2 * (highs - lows).sum() + 8 * LARGE_BYTES:
        return None
    runs = np.array([[address, rows * of.size, 0, 1]])
    shape = (rows, *numbers[1])
    argument = writer.array(name, numbers[0].dtype, shape, runs, writer.role(runs))
    return argument | {"perturb": False} if objects.kinds[index] == Kind.FRAME else argument
