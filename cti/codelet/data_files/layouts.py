"""The ways in which a table's first lines can be read. The manifest's shape then picks one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cti import numerals, spreadsheets
from cti.codelet.data_files.cells import is_number

CELLS_LOOKED_AT = 50


@dataclass(frozen=True)
class Layout:
    separator: str
    titles: int
    """The lines above the numbers, with the header."""
    labels: int
    """1 if the first column names or counts the rows, and else 0."""
    columns: int

    def values(self, line: str) -> list[str]:
        return _cells(line, self.separator)[self.labels :]

    def numbers_in(self, head: Sequence[str]) -> int:
        rows = (_cells(line, self.separator) for line in head[self.titles :])
        return self.columns * sum(_form(row[self.labels :]) == (0, self.columns) for row in rows)


def of(head: Sequence[str]) -> Iterator[Layout]:
    """The plainest come first. `head` is the first lines that are not empty."""
    for separator in spreadsheets.separators(head[0]):
        rows = [_cells(line, separator) for line in head]
        for titles, row in enumerate(rows):
            if (form := _form(row)) is None:
                continue
            labels, columns = form
            if not _splits_the_header(head[: titles + 1], separator):
                yield Layout(separator, titles, labels, columns)
            if titles and columns > 1 and _counts([row[0] for row in rows[titles:]]):
                yield Layout(separator, titles, 1, columns - 1)
            below = rows[titles + 1 :]
            if not below or (_form(below[0]) == form and not _is_numbered_header(row, below)):
                break


def _cells(line: str, separator: str) -> list[str]:
    """Without the empty columns around the table."""
    cells = spreadsheets.cells(line.strip(f"{separator} "), separator)
    if len(cells) == 1 and '"' in line:  # A spreadsheet took the whole row for one cell.
        return cells[0].split(separator)
    while len(cells) > 1 and not cells[-1].strip():
        cells.pop()
    return cells


def _form(row: Sequence[str]) -> tuple[int, int] | None:
    """How many labels and numbers it has. None if it is no row of numbers."""
    labels = 0 if row and is_number(row[0]) else 1
    numbers = row[labels:CELLS_LOOKED_AT]
    return (labels, len(row) - labels) if numbers and all(map(is_number, numbers)) else None


def _counts(cells: Sequence[str]) -> bool:
    """As 0, 1, 2 or 1, 2, 3 do."""
    return len(cells) > 1 and any(
        all(cell.strip() == str(number) for number, cell in enumerate(cells, start))
        for start in (0, 1)
    )


def _is_numbered_header(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """pandas names columns 0, 1, 2. Above whole numbers, those could be data too."""
    has_decimals = any(mark in cell for mark in numerals.MARKS for cell in below[0])
    return row[0].strip() == "0" and _counts(row) and has_decimals


def _splits_the_header(lines: Sequence[str], separator: str) -> bool:
    """Under "i,x", the line "1,5" is two numbers, and not one with a decimal comma."""
    if len(lines) < 2 or separator in lines[-1] or separator == ",":
        return False
    return all(len(spreadsheets.cells(line, ",")) == 2 for line in lines[-2:])
