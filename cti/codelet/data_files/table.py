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
from cti.codelet.data_files.cells import CellError, is_number, numbers
from cti.codelet.data_files.layouts import Layout, LayoutError, Row
from cti.codelet.data_files.stream import DataError, Stream, described
from cti.codelet.files import File
from cti.numerals import Notation

CHUNK_CELLS = 1 << 16


def read(name: str, file: File, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Stream:
    """A row is a row of the array, in Fortran too. A plain list is in the kernel's order."""
    lines = _lines(file)
    head = list(itertools.islice(lines, spreadsheets.MAX_TITLE_LINES + 1))
    count = len(head) + sum(1 for _ in lines)
    if not head:
        raise DataError(f"{name} is empty. Save the numbers in it.")
    try:
        found = list(layouts.of([line for _, line in head], count))
    except LayoutError as error:
        place, problem = error.args
        raise DataError(f"{_quoted(name, *head[place])} {problem}") from None
    if not found:
        raise DataError(
            f"{name} has no row of numbers in its first {len(head)} lines, which end with "
            f"{head[-1][1].strip()!r:.60}. Put only numbers below the header."
        )
    tables = [_Table(name, file, layout, count - layout.titles) for layout in found]
    table = next((table for table in tables if table.fits(shape)), None)
    if table is None:  # The nearest makes the best message.
        table = min(tables, key=lambda t: abs(t.rows * t.layout.columns - math.prod(shape)))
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
        layout = self.layout
        for number, line in self._lines():
            row = Row.of(line, layout.separator)
            if len(values := row.cells[layout.labels :]) != layout.columns:
                raise DataError(
                    f"{_quoted(self.name, number, line)} has {len(values)} values, where line "
                    f"{self._start()} has {layout.columns}. Fill the empty cells or, if one of "
                    f"them is no data, put # before it.{self._advice_on_numbers()}"
                )
            if row.margin != layout.margin:
                raise DataError(
                    f"{_quoted(self.name, number, line)} starts in another column than line "
                    f"{self._start()}. Fill the empty cells."
                )
            yield number, values

    def _start(self) -> int:
        return next(self._lines())[0]

    def _notation(self) -> Notation:
        _, first = next(self._lines())
        usual_mark = spreadsheets.usual_mark(first)
        marks = set(numerals.MARKS) - {self.layout.separator}
        marked = (line for _, line in self._lines() if '"' in line or any(m in line for m in marks))
        rows = (Row.of(line, self.layout.separator).cells[self.layout.labels :] for line in marked)
        return Notation.of(itertools.chain.from_iterable(rows), usual_mark)

    def _misfit(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> str:
        start, columns, size = self._start(), self.layout.columns, math.prod(shape)
        below = f" below its header, from line {start} on" if self.layout.titles else ""
        advice = ""
        if self.layout.titles and (self.rows + 1) * columns == size:
            number, line = next(itertools.islice(_lines(self.file), self.layout.titles - 1, None))
            advice = f" If line {number}, {line.strip()!r:.40}, is data, put only numbers in it."
        elif self.rows == size:
            advice = f" Keep one column, from line {start} on.{self._advice_on_numbers()}"
        elif (self.rows - 1) * columns == size:
            advice = f" If line {start} is a header, put # before it."
        return (
            f"{self.name} has {self.rows:,} rows of {columns:,} numbers{below}, but "
            f"the manifest says {described(dtype, shape)}. Correct the shape, or the file.{advice}"
        )

    def _advice_on_numbers(self) -> str:
        """Where the separator could also group thousands."""
        lines = itertools.islice(self._lines(), spreadsheets.MAX_TITLE_LINES)
        if all(is_number(line) for _, line in lines):
            return ' If each line is one number, put "sep=;" in a first line.'
        return ""


def _quoted(name: str, number: int, line: str) -> str:
    return f"{name}, line {number}: {line.strip()!r:.40}"


def _lines(file: File) -> Iterator[tuple[int, str]]:
    with decoding.stream(file.open()) as text:
        yield from spreadsheets.filled_lines(text)
