"""Numbers as spreadsheets, other countries and Fortran write them: 1.234,5 and 1.5D+03."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

POINT, COMMA = ".", ","
MARKS = {POINT: "point", COMMA: "comma"}
"""What may stand before the decimals. The other one may then group the thousands."""
GROUPING = "'\N{RIGHT SINGLE QUOTATION MARK} \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
LETTERS = str.maketrans("dDqQ\N{MINUS SIGN}", "eeee-")
NUMBERS_LOOKED_AT = 1000
BARE_EXPONENT = re.compile(r"(\.[0-9]*)([+-][0-9]{3})\b")
"""Fortran leaves out the letter before three digits: 1.0-100."""


class NotationError(ValueError):
    """The rest of a sentence that starts with the number."""


@dataclass(frozen=True)
class Notation:
    """How one file writes its numbers."""

    shown: frozenset[str]
    """The decimal marks that numbers such as 0,5 leave no doubt of."""
    usual: str

    @classmethod
    def of(cls, cells: Iterable[str], usual: str = POINT) -> Self:
        possible = (marks_of(cell.strip()) for cell in cells if not cell.isdigit())
        shown = (marks[0] for marks in possible if len(marks) == 1)
        return cls(frozenset(itertools.islice(shown, NUMBERS_LOOKED_AT)), usual)

    @property
    def mark(self) -> str:
        """Before the decimals."""
        return min(self.shown) if len(self.shown) == 1 else self.usual

    def plain(self, cell: str) -> str | None:
        """As Python writes the number. None if it is none."""
        if not (marks := marks_of(cell := cell.strip())):
            return None
        if len(marks) == 1 and self.shown and marks[0] not in self.shown:
            raise NotationError(
                f"has a decimal {MARKS[marks[0]]}, unlike earlier numbers. Write them all alike."
            )
        doubtful = next((mark for mark in MARKS if mark in cell and len(marks) > 1), None)
        if doubtful and doubtful != self.mark and len(self.shown) != 1:
            raise NotationError(
                f"is ambiguous: its {MARKS[doubtful]} could mark decimals or thousands. Save the "
                "file without thousands separators, or with another number of decimals."
            )
        mark = self.mark if doubtful else marks[0]
        return without_fortran(cell).translate(_PUNCTUATION[mark])


def marks_of(numeral: str) -> list[str]:
    """The decimal marks with which it is a number: one for 1,5, and both for 12 and for 1,234."""
    numeral = without_fortran(numeral)
    return [mark for mark, form in _FORMS.items() if form.fullmatch(numeral)]


def without_fortran(text: str) -> str:
    return BARE_EXPONENT.sub(r"\1e\2", text.translate(LETTERS))


def other(mark: str) -> str:
    return COMMA if mark == POINT else POINT


def _form(mark: str) -> re.Pattern[str]:
    decimals = rf"[{mark}][0-9]*"
    grouped = rf"[1-9][0-9]{{0,2}}(?P<gap>[{other(mark)}{GROUPING}])[0-9]{{3}}"
    grouped += rf"((?P=gap)[0-9]{{3}})*({decimals})?"
    ungrouped = rf"([0-9]+({decimals})?|[{mark}][0-9]+)(e[+-]?[0-9]+)?"
    return re.compile(rf"[+-]?({grouped}|{ungrouped}|nan|inf|infinity)", re.IGNORECASE)


_FORMS = {mark: _form(mark) for mark in MARKS}
_PUNCTUATION = {mark: str.maketrans(mark, POINT, other(mark) + GROUPING) for mark in MARKS}
