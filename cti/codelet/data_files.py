"""Reading an array from .npy, .bin or .csv, a piece at a time, so that size is no obstacle."""

import io
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray

from cti.codelet.files import File

CHUNK_BYTES = 4 << 20
MAX_TITLE_LINES = 10


class DataError(ValueError):
    """A data file is damaged, or is not what the manifest says."""


@dataclass(frozen=True)
class Stream:
    """An array's elements in storage order. `order` is None where the file does not say."""

    order: Literal["C", "F"] | None
    chunks: Iterator[NDArray[Any]]


def read(name: str, file: File, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Stream:
    """Checks a binary file at once; a text file is checked as its chunks are drawn."""
    suffix = name.rpartition(".")[2].lower()
    if suffix == "npy":
        return _read_npy(name, file, dtype, shape)
    if suffix == "bin":
        if file.size != (needed := math.prod(shape) * dtype.itemsize):
            raise DataError(
                f"{name} has {file.size:,} bytes, but {_describe(dtype, shape)} takes {needed:,}. "
                "Correct the type or the shape."
            )
        return Stream(None, _binary_chunks(file, 0, dtype))
    if suffix == "csv":
        return Stream("C", _csv_chunks(name, file, dtype, shape))
    raise DataError(f"{name} is in no format that CTI reads. Save it as .npy, .bin or .csv.")


def check(name: str, file: File, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
    stream = read(name, file, dtype, shape)
    if name.lower().endswith(".csv"):
        for _ in stream.chunks:
            pass


def npy_header(name: str, stream: BinaryIO) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, whether the order is Fortran's, and the type."""
    try:
        if np.lib.format.read_magic(stream) == (1, 0):
            return np.lib.format.read_array_header_1_0(stream)
        return np.lib.format.read_array_header_2_0(stream)
    except Exception:  # NumPy lets errors of its tokenizer and of literal_eval through.
        raise DataError(f"{name} is not a .npy file. Save it again with numpy.save.") from None


def _read_npy(name: str, file: File, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Stream:
    with file.open() as stream:
        held_shape, fortran_order, held = npy_header(name, stream)
        offset = stream.tell()
    same_type = held.newbyteorder("=") == dtype
    if not same_type or _without_ones(held_shape) != _without_ones(shape):
        fix = (
            f"Set shape = {list(held_shape)}, or save the array in the manifest's shape."
            if same_type
            else f'Set type = "{held.name}", or save the array as {dtype.name}.'
        )
        raise DataError(
            f"{name} holds {_describe(held, held_shape)}, but the manifest says "
            f"{_describe(dtype, shape)}. {fix}"
        )
    if file.size - offset != (needed := math.prod(shape) * dtype.itemsize):
        raise DataError(
            f"{name} is damaged: its header promises {needed:,} bytes of data, and it has "
            f"{file.size - offset:,}. Save it again."
        )
    return Stream("F" if fortran_order else "C", _binary_chunks(file, offset, held))


def _binary_chunks(file: File, offset: int, dtype: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    with file.open() as stream:
        stream.seek(offset)
        while data := stream.read(CHUNK_BYTES):
            yield np.frombuffer(data, dtype).astype(dtype.newbyteorder("="), copy=False)


def _csv_chunks(
    name: str, file: File, dtype: np.dtype[Any], shape: tuple[int, ...]
) -> Iterator[NDArray[Any]]:
    rows = columns = first_line = 0
    cells: list[str] = []
    starts: list[int] = []  # The line of each row in `cells`.
    for line, row in _csv_rows(file):
        columns, first_line = columns or len(row), first_line or line
        if len(row) != columns:
            raise DataError(
                f"{name}, line {line}: {len(row)} values, where earlier rows have {columns}. "
                "Give every row the same number."
            )
        rows += 1
        cells += row
        starts.append(line)
        if len(cells) >= CHUNK_BYTES // 64:
            yield _numbers(name, cells, starts, dtype)
            cells, starts = [], []
    yield _numbers(name, cells, starts, dtype)
    is_list = 1 in (rows, columns)
    if rows * columns != math.prod(shape) or not (is_list or columns == shape[-1]):
        start = f" from line {first_line} on" if first_line > 1 else ""
        raise DataError(
            f"{name} has {rows:,} rows of {columns:,} numbers{start}, but the manifest says "
            f"{_describe(dtype, shape)}. Correct the shape, or the file."
        )


def _csv_rows(file: File) -> Iterator[tuple[int, list[str]]]:
    """The cells of each line that holds data, after any title and header."""
    with io.TextIOWrapper(file.open(), encoding="utf-8-sig", errors="replace") as text:
        lines = (
            (number, line.strip().replace('"', ""))
            for number, line in enumerate(text, start=1)
            if line.strip(' \t\n,;"') and not line.lstrip().startswith("#")
        )
        for titles, (number, line) in enumerate(lines):
            separator = next((mark for mark in ";\t," if mark in line), None)
            cells = _split(line, separator)
            if titles == MAX_TITLE_LINES or 2 * sum(map(_is_number, cells)) > len(cells):
                for number_now, line_now in itertools.chain([(number, line)], lines):
                    yield number_now, _split(line_now, separator)


def _split(line: str, separator: str | None) -> list[str]:
    if separator in (";", "\t"):  # Where commas separate nothing, they are decimal commas.
        line = line.replace(",", ".")
    return line.rstrip(separator).split(separator)


def _is_number(cell: str) -> bool:
    try:
        complex(cell.lower().replace("d", "e"))
    except ValueError:
        return False
    return True


def _numbers(name: str, cells: list[str], lines: list[int], dtype: np.dtype[Any]) -> NDArray[Any]:
    try:
        if dtype.kind != "b":
            with np.errstate(over="raise"):
                return np.array(cells, dtype)
    except (ValueError, ArithmeticError):
        pass  # Go cell by cell, to take rarer spellings and to name the line.
    values = np.empty(len(cells), dtype)
    for index, cell in enumerate(cells):
        try:
            values[index] = _number(cell, dtype)
        except (ValueError, ArithmeticError):
            line = lines[index * len(lines) // len(cells)]
            raise DataError(
                f'{name}, line {line}: "{cell.strip()[:40]}" is no {dtype.name} value. '
                "Correct it, or the type."
            ) from None
    return values


def _number(cell: str, dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "c":
        return complex(cell)
    value = float(cell.lower().replace("d", "e"))  # Fortran writes 1.5D+03.
    if dtype.kind != "f" and (value != int(value) or (dtype.kind == "b" and value not in (0, 1))):
        raise ValueError(cell)
    with np.errstate(over="raise"):
        return np.array(value if dtype.kind == "f" else int(value), dtype)


def _without_ones(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent != 1]


def _describe(dtype: np.dtype[Any], shape: tuple[int, ...]) -> str:
    return f"{dtype.name}{list(shape)}"
