"""An array in a CSV file, as spreadsheets, pandas and Fortran programs save it."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cti import decoding, numerals, spreadsheets
from cti.codelet.data_files import layouts
from cti.codelet.data_files.cells import CellError, numbers
from cti.codelet.data_files.layouts import Layout
from cti.codelet.data_files.stream import DataError, Stream, described
from cti.codelet.files import File
from cti.numerals import Notation

CHUNK_CELLS = 1 << 16


def read(name: str, file: File, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Stream:
    """A row is a row of the array, in Fortran too. A plain list is in the kernel's order."""
    lines = (line for _, line in _lines(file))
    head = list(itertools.islice(lines, spreadsheets.MAX_TITLE_LINES + 1))
    count = len(head) + sum(1 for _ in lines)
    if not head:
        raise DataError(f"{name} is empty. Save the numbers in it.")
    tables = [_Table(name, file, layout, count - layout.titles) for layout in layouts.of(head)]
    if not tables:
        raise DataError(
            f"{name} has no row of numbers in its first {len(head)} lines, which end with "
            f"{head[-1].strip()!r:.60}. Put only numbers below the header, and leave no cell empty."
        )
    table = next((table for table in tables if table.fits(shape)), None)
    if table is None:  # The reading that finds the most numbers makes the best message.
        table = max(tables, key=lambda table: table.layout.numbers_in(head))
    is_list = 1 in (table.rows, table.layout.columns)
    return Stream(None if is_list else "C", table.chunks(dtype, shape))


@dataclass(frozen=True)
class _Table:
    name: str
    file: File
    layout: Layout
    rows: int

    def fits(self, shape: tuple[int, ...]) -> bool:
        widths = [math.prod(shape[start:]) for start in range(len(shape) + 1)]
        return self.rows * self.layout.columns == widths[0] and self.layout.columns in widths

    def chunks(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Iterator[NDArray[Any]]:
        notation, rows = self._notation(), self._rows()
        while some := list(itertools.islice(rows, CHUNK_CELLS // self.layout.columns + 1)):
            cells = [cell for _, row in some for cell in row]
            try:
                yield numbers(cells, notation, dtype)
            except CellError as error:
                line, _ = some[error.place // self.layout.columns]
                cell = cells[error.place].strip()[:40]
                raise DataError(f'{self.name}, line {line}: "{cell}" {error}') from None
        if not self.fits(shape):
            raise DataError(self._misfit(dtype, shape))

    def _lines(self) -> Iterator[tuple[int, str]]:
        return itertools.islice(_lines(self.file), self.layout.titles, None)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        for number, line in self._lines():
            if len(row := self.layout.values(line)) != self.layout.columns:
                raise DataError(
                    f"{self.name}, line {number}: {line.strip()!r:.40} has {len(row)} values, "
                    f"where earlier rows have {self.layout.columns}. Fill its empty cells or, if "
                    "it is no data, put # before it."
                )
            yield number, row

    def _notation(self) -> Notation:
        _, first = next(self._lines())
        usual_mark = spreadsheets.usual_mark(first)
        marks = set(numerals.MARKS) - {self.layout.separator}
        marked = (line for _, line in self._lines() if '"' in line or any(m in line for m in marks))
        return Notation.of((c for line in marked for c in self.layout.values(line)), usual_mark)

    def _misfit(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> str:
        start, _ = next(self._lines())
        below = f" below its header, from line {start} on" if self.layout.titles else ""
        has_spare_row = (self.rows - 1) * self.layout.columns == math.prod(shape)
        advice = f" If line {start} is a header, put # before it." if has_spare_row else ""
        return (
            f"{self.name} has {self.rows:,} rows of {self.layout.columns:,} numbers{below}, but "
            f"the manifest says {described(dtype, shape)}. Correct the shape, or the file.{advice}"
        )


def _lines(file: File) -> Iterator[tuple[int, str]]:
    with decoding.stream(file.open()) as text:
        yield from spreadsheets.filled_lines(text)
