"""A matrix in CSR, which every other format is made from."""

from dataclasses import dataclass
from typing import Any

from cti.errors import TooLargeError

MAX_COUNT = 2_000_000_000
"""Rows, columns or entries. The kernels count in 32 bits, and need some room above."""

Array = Any
"""Of NumPy or of CuPy."""


@dataclass(frozen=True)
class Csr:
    shape: tuple[int, int]
    starts: Array
    indices: Array
    values: Array

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        """In the order of SciPy's constructor."""
        return self.values, self.indices, self.starts


def require_within_limit(label: str, rows: int, columns: int, entries: int) -> None:
    for count, noun in ((rows, "rows"), (columns, "columns"), (entries, "stored entries")):
        if count > MAX_COUNT:
            raise TooLargeError(
                f"{label} has {count:,} {noun}, and the limit is {MAX_COUNT:,}. "
                "Split it into blocks."
            )
