"""An array in a CSV file, as spreadsheets, pandas and Fortran programs save it."""

import itertools
import math
import re
from collections import deque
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
SHOWN_CHARACTERS = 40
SUMMARY = re.compile(
    r"\W*(sums?|summen?|somme|suma|(grand )?tota[la]\w*|gesamt\w*|mean|average|mittel(wert)?)\b",
    re.IGNORECASE,
)


def read(name: str, file: File, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Stream:
    """A row is a row of the array, in Fortran too. A plain list is in the kernel's order."""
    tables = _tables(name, file)
    table = next((table for table in tables if table.fits(shape)), None)
    if table is None:  # The nearest makes the best message.
        table = min(tables, key=lambda t: abs(t.rows * t.layout.columns - math.prod(shape)))
    is_list = 1 in (table.rows, table.layout.columns)
    return Stream(None if is_list else "C", table.chunks(dtype, shape))


def shapes(name: str, file: File) -> dict[int, tuple[int, ...]]:
    """By rank, where there is one reading only. Raises DataError if a line may not be data."""
    tables = _tables(name, file)
    if doubt := tables[0].doubt():
        raise DataError(doubt)
    found: dict[int, tuple[int, ...]] = {}
    sizes = {(table.rows, table.layout.columns) for table in tables}
    if len(lists := {math.prod(size) for size in sizes if 1 in size}) == 1:
        found[1] = (*lists,)
    elif len(sizes) == 1:
        found[2] = sizes.pop()
    return found


def _tables(name: str, file: File) -> "list[_Table]":
    """Each way to read it."""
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
        stray = layouts.stray_text(head[-1][1])
        cause = f' There, "{stray:.40}" is no number.' if stray else ""
        raise DataError(
            f"{name} has no row of numbers in its first {len(head)} lines, which end with "
            f"{_shown(head[-1][1])}.{cause} Below the header, put only numbers without "
            "units; text may stand in the first columns."
        )
    return [_Table(name, file, layout, count - layout.titles) for layout in found]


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

    def doubt(self) -> str | None:
        """About a line at either end, which only a known shape could settle."""
        if totals := self._totals():
            return f"{_quoted(self.name, *totals)} may hold totals. If so, put # before it."
        layout = self.layout
        titles = list(itertools.islice(_lines(self.file), layout.titles))
        rows = [Row.of(line, layout.separator) for _, line in titles]
        for place, (title, row) in enumerate(zip(titles, rows, strict=True)):
            if any(map(is_number, row.cells)) or (place and layout.columns == 1):
                return (
                    f"{_quoted(self.name, *title)} may be data. If so, put only numbers in it, "
                    "and else # before it."
                )
        has_header = any(len(row.cells) >= layout.columns for row in rows)
        if not has_header and self._starts_with_numbered_columns():
            first = _quoted(self.name, *next(self._lines()))
            return f"{first} may be a header. If so, put # before it."
        return None

    def _starts_with_numbered_columns(self) -> bool:
        """Such as years."""
        first, *below = (line for _, line in itertools.islice(self._lines(), 2))
        cells = Row.of(first, self.layout.separator).cells[self.layout.labels :]
        if len(cells) < 2 or not below or not all(re.fullmatch(r"\s*\d{1,9}\s*", c) for c in cells):
            return False
        second = Row.of(below[0], self.layout.separator)
        rises = all(int(a) < int(b) for a, b in itertools.pairwise(cells))
        return rises and bool(self.layout.labels or layouts.has_decimals(second))

    def _totals(self) -> tuple[int, str] | None:
        """The last line, if its label says so, or is a word below dates or numbers."""
        ends = deque(self._lines(), maxlen=2)
        if len(ends) < 2:
            return None
        above, last = (Row.of(line, self.layout.separator) for _, line in ends)
        if not (above.cells and last.cells and last.labels):
            return None
        dated = [any(map(str.isdigit, row.cells[0])) for row in (above, last)]
        return ends[-1] if dated == [True, False] or SUMMARY.match(last.cells[0]) else None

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
        is_one_too_many = (self.rows - 1) * columns == size
        if is_one_too_many and (totals := self._totals()):
            number, line = totals
            advice = f" If line {number}, {_shown(line)}, holds totals, put # before it."
        elif self.layout.titles and (self.rows + 1) * columns == size:
            number, line = next(itertools.islice(_lines(self.file), self.layout.titles - 1, None))
            advice = f" If line {number}, {_shown(line)}, is data, put only numbers in it."
        elif self.rows == size:
            advice = f" Keep one column, from line {start} on.{self._advice_on_numbers()}"
        elif is_one_too_many:
            advice = f" If line {start} is a header, or the last holds totals, put # before it."
        return (
            f"{self.name} has {self.rows:,} rows of {columns:,} numbers{below}, but "
            f"{described(dtype, shape)} is needed. Correct the sizes, or the file.{advice}"
        )

    def _advice_on_numbers(self) -> str:
        """Where the separator could also group thousands."""
        lines = itertools.islice(self._lines(), spreadsheets.MAX_TITLE_LINES)
        if all(is_number(line) for _, line in lines):
            return ' If each line is one number, put "sep=;" in a first line.'
        return ""


def _shown(line: str) -> str:
    line = line.strip()
    return repr(line[:SHOWN_CHARACTERS] + "…" * (len(line) > SHOWN_CHARACTERS))


def _quoted(name: str, number: int, line: str) -> str:
    return f"{name}, line {number}: {_shown(line)}"


def _lines(file: File) -> Iterator[tuple[int, str]]:
    with decoding.stream(file.open()) as text:
        yield from spreadsheets.filled_lines(text)
