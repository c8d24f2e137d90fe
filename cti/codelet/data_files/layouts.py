"""Where a table's numbers stand, as its first lines show.

The lines alone decide the separator. The shape settles three doubts, and no others: whether
1,5 is one number or two, and whether 0, 1, 2 along the top or down the side are data.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cti import numerals, spreadsheets
from cti.codelet.data_files.cells import is_number

CELLS_LOOKED_AT = 50
QUOTED = re.compile(r'"[^"]*"')
LOOSE_COMMA = re.compile(r",\s|\s,")
"""One that is no part of a number."""
AROUND_A_NUMBER = re.compile(r"^[\s$€£<>~]+|\D+$")


class LayoutError(ValueError):
    """Takes the line's place among the first, and the rest of a sentence that starts with it."""


@dataclass(frozen=True)
class Row:
    separator: str
    margin: int
    """The empty cells before the others."""
    cells: list[str]

    @classmethod
    def of(cls, line: str, separator: str) -> "Row":
        cells = spreadsheets.cells(_unwrapped(line), separator)
        while cells and not cells[-1].strip():
            cells.pop()
        margin = next((place for place, cell in enumerate(cells) if cell.strip()), 0)
        return cls(separator, margin, cells[margin:])

    @cached_property
    def labels(self) -> int:
        """The cells of text before the numbers. Between spaces, several are a title's words."""
        if self.cells and is_number(self.cells[0]):
            return 0
        further = self.cells[1:CELLS_LOOKED_AT] if self.separator != " " else ()
        return 1 + len(list(itertools.takewhile(_is_text, further)))

    @property
    def has_numbers(self) -> bool:
        """And nothing else, but for its labels."""
        filled = [cell for cell in self.cells[self.labels : CELLS_LOOKED_AT] if cell.strip()]
        return bool(filled) and all(map(is_number, filled))

    @property
    def form(self) -> tuple[str, int, int]:
        return self.separator, self.labels, len(self.cells)


@dataclass(frozen=True)
class Layout:
    separator: str
    titles: int
    """The lines above the numbers, with the header."""
    margin: int
    labels: int
    """The first columns, which name or count the rows."""
    columns: int


def of(head: Sequence[str], count: int) -> Iterator[Layout]:
    """`head` is the first of the file's `count` lines that are not empty."""
    declared = spreadsheets.declared_separator(head[0])
    rows = [Row.of(line, declared or _separator(line)) for line in head]
    if (usual := _usual(rows)) is None:
        return
    start = next(place for place, row in enumerate(rows) if _is_data(row, usual))
    header = QUOTED.sub("name", head[start - 1]) if start else ""
    if usual.separator == "," and not declared:
        if "," not in header and all(map(_is_one_number, head[start:])):
            yield Layout(";", start, margin=0, labels=0, columns=1)
        is_comma_sure = "," in header and not LOOSE_COMMA.search(header)
        if not is_comma_sure and _is_name_and_number(head[start]):
            raise LayoutError(
                start,
                "is ambiguous: its comma could belong to the number, or end a name. Write numbers "
                'without commas, or put "sep=," in a first line.',
            )
    if head[start + 1 :] and _states_size(
        rows[start], count - start - 1, len(usual.cells) - usual.labels
    ):
        start += 1

    rows = [Row.of(line, usual.separator) for line in head]
    first = rows[start]
    columns = max(len(first.cells) - first.labels, 1)
    yield (plain := Layout(usual.separator, start, first.margin, first.labels, columns))
    if _counts_columns(first) and any(map(has_decimals, rows[start + 1 :])):
        yield replace(plain, titles=start + 1)
    side = [row.cells[0] for row in rows[start:] if row.cells]
    is_counted = len(side) > 1 and _counts(side, starts=(0, 1))
    if start and columns > 1 and is_counted and _heads(head[start - 1], head[start:], first):
        yield replace(plain, labels=1, columns=columns - 1)


def stray_text(line: str) -> str | None:
    """The first cell that keeps the line from being a row of numbers, if it has digits."""
    row = Row.of(line, _separator(line))
    cells = (cell.strip() for cell in row.cells[row.labels :] or row.cells[-1:])
    stray = next((cell for cell in cells if cell and not is_number(cell)), None)
    return stray if any(map(str.isdigit, line)) else None


def _is_text(cell: str) -> bool:
    """A number with its unit, such as 8%, is faulty data."""
    bare = AROUND_A_NUMBER.sub("", cell)
    return bool(cell.strip()) and not is_number(cell) and not is_number(bare)


def _unwrapped(line: str) -> str:
    """A spreadsheet may have taken the whole row for one cell."""
    return line[1:-1] if QUOTED.fullmatch(line) and not is_number(line[1:-1]) else line


def _separator(line: str) -> str:
    """Beside a semicolon, a bar or a tab, commas and spaces belong to the cells."""
    bare = QUOTED.sub("0", _unwrapped(line)).strip()
    if found := next((separator for separator in ";|" if separator in bare), None):
        return found
    words = Row.of(bare, " ")
    are_words = len(words.cells) > 1 and words.has_numbers and not LOOSE_COMMA.search(bare)
    if "\t" in bare.replace(",\t", ""):
        cells = Row.of(bare, "\t")
        return " " if are_words and not cells.has_numbers and not words.labels else "\t"
    return " " if are_words and not _is_name_and_number(bare) else ","


def _is_name_and_number(line: str) -> bool:
    """As "Run 1,5" is, with either separator."""
    words = line.split()
    if len(words) != 2 or '"' in line or LOOSE_COMMA.search(line):
        return False
    return "," in words[1] and is_number(words[1]) and not any(map(is_number, words[0].split(",")))


def _usual(rows: Sequence[Row]) -> Row | None:
    """One of the form that holds most numbers. A title such as "Run 7" looks like a row too."""
    numeric = [row for row in reversed(rows) if row.has_numbers]
    forms = Counter(row.form for row in numeric)
    return max(numeric, key=lambda r: forms[r.form] * (len(r.cells) - r.labels), default=None)


def _is_data(row: Row, usual: Row) -> bool:
    """Neither a title nor a header, such as pandas's ",0,1,2"."""
    if row.form == usual.form and row.margin == usual.margin:
        return row.has_numbers
    is_corner_empty = row.margin == usual.margin + 1 and len(row.cells) == len(usual.cells) - 1
    return row.has_numbers and not row.labels and not (is_corner_empty and _counts_columns(row))


def _is_one_number(line: str) -> bool:
    """As 1,5 may be. In 10,250.5 and 100,200,300 the commas part cells."""
    line = line.strip()
    return is_number(line) and line.count(",") <= 1 and not {".", " "} & set(line)


def _states_size(row: Row, rows: int, columns: int) -> bool:
    """As the first line does that many programs write."""
    sizes = ([rows], [rows * columns], [rows, columns], [columns, rows])
    cells = [cell.strip() for cell in row.cells]
    return len(cells) != columns and any(cells == [*map(str, size)] for size in sizes)


def _counts(cells: Sequence[str], starts: Sequence[int]) -> bool:
    return any(
        all(cell.strip() == str(number) for number, cell in enumerate(cells, start))
        for start in starts
    )


def _counts_columns(row: Row) -> bool:
    """pandas names them 0, 1, 2. A lone 0 is a name only beside an empty corner."""
    return row.margin + len(row.cells) > 1 and _counts(row.cells, starts=(0,))


def has_decimals(row: Row) -> bool:
    return any(mark in cell for mark in numerals.MARKS for cell in row.cells)


def _heads(header: str, lines: Sequence[str], row: Row) -> bool:
    """Whether it names the row's columns, as "i,x" does and "Time, s" may not. R omits one."""
    names = Row.of(header, row.separator)
    unnamed = row.margin + len(row.cells) - names.margin - len(names.cells)
    if all(map(is_number, lines)):  # They may be one column, such as 1,5 or 1 250.5.
        return unnamed == 0 and row.separator == "," and not LOOSE_COMMA.search(header)
    return unnamed in (0, 1)
