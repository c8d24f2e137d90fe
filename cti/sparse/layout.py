"""The formats, and what each would take for a matrix. Nothing is allocated here."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cti import units
from cti.sparse.survey import Survey

FORMATS = ("dia", "ell", "ellr", "sell", "csr", "merge")
"""In the order of kernels/sparse.h."""
VENDOR = "vendor"

MAX_WASTE, TRIFLE_BYTES = 2, 64 << 10
"""A format may take this many times the memory of CSR, and a trifle more."""
MAX_DIAGONALS, MAX_COUNTED = 4096, 65535
TALLEST, STAGGER = 256, 288
"""Columns are padded to whole teams of rows, and staggered to miss each other in caches."""


@dataclass(frozen=True)
class Layout:
    survey: Survey
    format: str
    index_bits: int = 32
    run: int = 1
    is_mirrored: bool = False
    piece: int = 0
    """The rows of a slice in `sell`, or the length of a tile in `merge`."""

    @property
    def height(self) -> int:
        return self.piece or -(-self.survey.rows // TALLEST) * TALLEST + STAGGER

    @property
    def width(self) -> int:
        """Diagonals, or the indices of the longest row."""
        survey = self.survey
        return survey.offsets.size if self.format == "dia" else survey.longest_row // self.run

    @property
    def tile_count(self) -> int:
        return -(-(self.survey.rows + self.survey.nonzeros) // self.height)

    @property
    def slope(self) -> int:
        """An index counts from `slope * row + lowest`."""
        return int(self.survey.columns > 1 << self.index_bits)

    @property
    def lowest(self) -> int:
        return -self.survey.below * self.slope

    def slices(self) -> NDArray[np.int64]:
        """Where each one's indices start."""
        widths = self.survey.widths(self.height) // self.run
        return np.append(0, widths.cumsum(dtype=np.int64) * self.height)

    @functools.cached_property
    def arrays(self) -> dict[str, tuple[int, np.dtype[Any]]]:
        """Each one's length and type, in the order in which the kernels take them."""
        survey, word = self.survey, np.dtype(np.int32)
        if self.format == "dia":
            kept = self.width - self.width // 2 * self.is_mirrored
            return {"values": (kept * self.height, survey.dtype), "offsets": (self.width, word)}
        if self.format in ("ell", "ellr", "sell"):
            slices = self.slices() if self.format == "sell" else None
            count = self.width * self.height if slices is None else int(slices[-1])
            more: dict[str, tuple[int, np.dtype[Any]]] = {
                "slices": (1 if slices is None else slices.size, np.dtype(np.int64)),
                "lengths": (self.height if self.format == "ellr" else 1, np.dtype(np.uint16)),
            }
        else:
            count, more = survey.nonzeros // self.run, {"starts": (survey.rows + 1, word)}
            more |= {"tiles": (self.tile_count + 1, word)} if self.format == "merge" else {}
        index = np.dtype(f"uint{self.index_bits}")
        return {"values": (count * self.run, survey.dtype), "indices": (count, index), **more}

    @property
    def size_bytes(self) -> int:
        return sum(count * dtype.itemsize for count, dtype in self.arrays.values())

    @property
    def moved_bytes(self) -> int:
        """The least that a product reads and writes. ELL-R does not read its padding."""
        survey, size = self.survey, self.size_bytes
        if self.format == "ellr":
            unread = self.width * self.height - survey.nonzeros // self.run
            size -= unread * (self.run * survey.dtype.itemsize + self.index_bits // 8)
        return size + (survey.rows + survey.columns) * survey.dtype.itemsize

    @functools.cached_property
    def objection(self) -> str | None:
        """Why it is ruled out."""
        if self.size_bytes > MAX_WASTE * Layout(self.survey, "csr").size_bytes + TRIFLE_BYTES:
            return f"padding would make it {units.quantity(self.size_bytes, 'B')}"
        if self.format == "dia" and self.width > MAX_DIAGONALS:
            return f"over {MAX_DIAGONALS:,} diagonals"
        if self.format in ("ell", "ellr", "sell") and self.width > MAX_COUNTED:
            return f"a row of over {MAX_COUNTED:,} entries"
        return None


def compact(survey: Survey, format: str, piece: int = 0) -> Layout:
    """With the narrowest indices, and whatever else saves bytes."""
    if format == "dia":
        return Layout(survey, format, is_mirrored=survey.is_symmetric)
    if format == "merge":  # A thread does not know an entry's row when it loads it.
        return Layout(survey, format, _bits(survey.columns), piece=piece)
    bits = _bits(min(survey.columns, survey.above + survey.below + 1))
    return Layout(survey, format, bits, survey.run, piece=piece)


def _bits(count: int) -> int:
    return next(bits for bits in (8, 16, 32) if count <= 1 << bits)
