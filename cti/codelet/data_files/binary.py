"""Arrays in NumPy's .npy files, and as raw bytes."""

import math
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from cti.codelet.data_files.stream import DataError, Stream, described
from cti.codelet.files import File
from cti.codelet.type_names import TYPES

CHUNK_BYTES = 4 << 20
RECORD_MARK_BYTES = 4


def read_raw(name: str, file: File, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Stream:
    if file.size != (needed := math.prod(shape) * dtype.itemsize):
        raise DataError(
            f"{name} has {file.size:,} bytes, but {described(dtype, shape)} takes {needed:,}. "
            f"{_advice_on_raw(file, needed)}"
        )
    return Stream(None, _chunks(file, 0, dtype))


def read_npy(name: str, file: File, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Stream:
    with file.open() as stream:
        held_shape, fortran_order, held = npy_header(name, stream)
        offset = stream.tell()
    same_type = held.newbyteorder("=") == dtype
    if not same_type or _without_ones(held_shape) != _without_ones(shape):
        fix = (
            f"Set shape = {list(held_shape)}, or save it in the shape that is needed."
            if same_type
            else f'Set type = "{held.name}", or save the array as {dtype.name}.'
        )
        raise DataError(
            f"{name} holds {described(held, held_shape)}, but "
            f"{described(dtype, shape)} is needed. {fix}"
        )
    if file.size - offset != (needed := math.prod(shape) * dtype.itemsize):
        raise DataError(
            f"{name} is damaged: its header promises {needed:,} bytes of data, and it has "
            f"{file.size - offset:,}. Save it again."
        )
    return Stream("F" if fortran_order else "C", _chunks(file, offset, held))


def npy_header(name: str, stream: BinaryIO) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, whether the order is Fortran's, and the type."""
    try:
        if np.lib.format.read_magic(stream) == (1, 0):
            shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
        else:
            shape, fortran_order, dtype = np.lib.format.read_array_header_2_0(stream)
    except Exception:  # NumPy lets errors of its tokenizer and of literal_eval through.
        raise DataError(f"{name} is not a .npy file. Save it again with numpy.save.") from None
    if dtype.name not in TYPES:
        raise DataError(
            f"{name} holds {dtype!s:.80}, and CTI takes plain numbers. Convert the array with "
            ".astype, or save structs as their bytes with .view('uint8')."
        )
    return shape, fortran_order, dtype


def _advice_on_raw(file: File, needed: int) -> str:
    with file.open() as stream:
        start = stream.read(len(np.lib.format.MAGIC_PREFIX))
    if start == np.lib.format.MAGIC_PREFIX:
        return "It is NumPy's file, so name it .npy."
    if file.size == needed + 2 * RECORD_MARK_BYTES:
        return "Correct the shape or, if Fortran wrote it, write it with access='stream'."
    return "Correct the type or the shape."


def _chunks(file: File, offset: int, dtype: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    with file.open() as stream:
        stream.seek(offset)
        while data := stream.read(CHUNK_BYTES):
            yield np.frombuffer(data, dtype).astype(dtype.newbyteorder("="), copy=False)


def _without_ones(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent != 1]
