"""CSV as spreadsheets save it, and CSV that is safe to open in one."""

import contextlib
import csv
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from cti.numerals import COMMA, POINT

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SEPARATORS = (";", "\t", "|", ",", " ")
"""The comma comes late, since beside one of the earlier ones it is part of a number."""
BLANKS = "".join(SEPARATORS) + '"\r\n\x1a\N{NO-BREAK SPACE}'
MAX_TITLE_LINES = 100
WORD = re.compile(r'"[^"]*"|[^\s"]+')
DECLARATION = re.compile(r'"?sep=([^"])', re.IGNORECASE)


def filled_lines(text: Iterable[str]) -> Iterator[tuple[int, str]]:
    """With their numbers. Empty rows and comments are left out."""
    for number, line in enumerate(text, start=1):
        if line.lstrip(BLANKS)[:1] not in ("", "#"):
            yield number, line.rstrip("\r\n\x1a")


def declared_separator(first_line: str) -> str | None:
    """By a line such as `sep=;`."""
    declared = DECLARATION.match(first_line)
    return declared[1] if declared else None


def usual_mark(line: str) -> str:
    """Spreadsheets separate with semicolons where the comma marks decimals."""
    return COMMA if ";" in line else POINT


def cells(line: str, separator: str) -> list[str]:
    """Without their quotes. With a space as the separator, any run of blanks is one."""
    if separator == " ":
        return [word.strip('"') for word in WORD.findall(line)] if '"' in line else line.split()
    if '"' in line:
        with contextlib.suppress(csv.Error):  # A cell of megabytes, which is no number anyway.
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)


def write(stream: TextIO, rows: Iterable[Iterable[object]]) -> None:
    csv.writer(stream).writerows(map(inert, row) for row in rows)


def inert(cell: object) -> object:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def without_apostrophe(cell: str) -> str:
    """Undoes `inert`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell
