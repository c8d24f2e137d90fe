"""A table's cells as numbers of the array's type."""

import contextlib
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cti import numerals
from cti.numerals import POINT, Notation, NotationError

TRUTHS = {"true": "1", "false": "0", ".true.": "1", ".false.": "0"}
EXACT_IN_A_FLOAT = 2**53


class CellError(ValueError):
    """The rest of a sentence that starts with the cell."""

    def __init__(self, place: int, problem: str) -> None:
        super().__init__(problem)
        self.place = place


def is_number(cell: str) -> bool:
    cell = cell.strip().lower()
    return bool(numerals.marks_of(cell)) or cell in TRUTHS or _complex(cell) is not None


def numbers(cells: Sequence[str], notation: Notation, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Only where NumPy cannot take them all at once does it go cell by cell."""
    with np.errstate(over="raise", invalid="raise"):
        with contextlib.suppress(ValueError, ArithmeticError):
            return _at_once(cells, notation, dtype)
        values = np.empty(len(cells), dtype)
        for place, cell in enumerate(cells):
            try:
                plain = notation.plain(cell) or TRUTHS.get(cell.strip().lower(), cell)
                values[place] = _number(plain, dtype)
            except NotationError as error:
                raise CellError(place, str(error)) from None
            except (ValueError, ArithmeticError):
                problem = f"is no {dtype.name} value. Correct it, or the type."
                raise CellError(place, problem) from None
    return values


def _at_once(cells: Sequence[str], notation: Notation, dtype: np.dtype[Any]) -> NDArray[Any]:
    text = "\n".join(cells)
    if numerals.other(notation.mark) in text:
        raise ValueError
    cells = text.replace(notation.mark, POINT).translate(numerals.LETTERS).split("\n")
    if dtype.kind in "fc":
        return np.array(cells, dtype)
    floats = np.array(cells, float)  # NumPy saves integers as 1.0e+00, unless told otherwise.
    whole = floats.astype(dtype)
    if (whole != floats).any() or abs(floats).max() >= EXACT_IN_A_FLOAT:
        raise ValueError
    return whole


def _number(plain: str, dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "c":
        return np.array(complex(plain), dtype)
    if dtype.kind == "f":
        return np.array(float(plain), dtype)
    value = Decimal(plain)
    if abs(value) > 2**64 or value != int(value) or (dtype.kind == "b" and value not in (0, 1)):
        raise ValueError(plain)
    return np.array(int(value), dtype)


def _complex(cell: str) -> complex | None:
    """To Python, a header's "j" is one too."""
    with contextlib.suppress(ValueError):
        return complex(cell) if any(map(str.isdigit, cell)) else None
    return None
