"""Numbers as spreadsheets, other countries and Fortran write them: 1.234,5 and 1.5D+03."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

POINT, COMMA = ".", ","
MARKS = {POINT: "point", COMMA: "comma"}
"""What may stand before the decimals. The other one may then group the thousands."""
GROUPING = "'\N{RIGHT SINGLE QUOTATION MARK} \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
LETTERS = str.maketrans("dDqQ\N{MINUS SIGN}", "eeee-")
BARE_EXPONENT = re.compile(r"(\.[0-9]*)([+-][0-9]{3})\b")
"""Fortran leaves out the letter before three digits: 1.0-100."""


class NotationError(ValueError):
    """The rest of a sentence that starts with the number."""


@dataclass(frozen=True)
class Notation:
    """How one file writes its numbers."""

    mark: str
    """Before the decimals."""
    is_shown: bool
    """Whether a number such as 0,5 shows that. Otherwise it is only what is usual."""

    @classmethod
    def of(cls, cells: Iterable[str], usual_mark: str = POINT) -> Self:
        for cell in cells:
            if not cell.isdigit() and len(marks := marks_of(cell.strip())) == 1:
                return cls(marks[0], is_shown=True)
        return cls(usual_mark, is_shown=False)

    @property
    def other_mark(self) -> str:
        return _other(self.mark)

    def plain(self, cell: str) -> str | None:
        """As Python writes the number. None if it is none."""
        if not (marks := marks_of(cell := cell.strip())):
            return None
        if self.mark not in marks:
            raise NotationError(
                f"has a decimal {MARKS[self.other_mark]}, where earlier numbers have a "
                f"{MARKS[self.mark]}. Write them all alike."
            )
        if self.other_mark in cell and not self.is_shown:
            raise NotationError(
                f"is ambiguous: its {MARKS[self.other_mark]} could mark decimals or thousands. "
                "Save the file without thousands separators, or with another number of decimals."
            )
        return without_fortran(cell).translate(_PUNCTUATION[self.mark])


def marks_of(numeral: str) -> list[str]:
    """The decimal marks with which it is a number: one for 1,5, and both for 12 and for 1,234."""
    numeral = without_fortran(numeral)
    return [mark for mark, form in _FORMS.items() if form.fullmatch(numeral)]


def without_fortran(text: str) -> str:
    return BARE_EXPONENT.sub(r"\1e\2", text.translate(LETTERS))


def _other(mark: str) -> str:
    return COMMA if mark == POINT else POINT


def _form(mark: str) -> re.Pattern[str]:
    decimals = rf"[{mark}][0-9]*"
    grouped = rf"[1-9][0-9]{{0,2}}([{_other(mark)}{GROUPING}][0-9]{{3}})+({decimals})?"
    ungrouped = rf"([0-9]+({decimals})?|[{mark}][0-9]+)(e[+-]?[0-9]+)?"
    return re.compile(rf"[+-]?({grouped}|{ungrouped}|nan|inf|infinity)", re.IGNORECASE)


_FORMS = {mark: _form(mark) for mark in MARKS}
_PUNCTUATION = {mark: str.maketrans(mark, POINT, _other(mark) + GROUPING) for mark in MARKS}
