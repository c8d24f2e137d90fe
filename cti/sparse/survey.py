"""What a matrix is like: all that choosing among formats, and among memories, goes by."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cti.errors import InputError
from cti.sparse import chores
from cti.sparse.csr import Csr
from cti.sparse.machine import Machine, on_host

# As in kernels/surveying.h.
TOTALS = np.dtype(
    [("pattern", "u8"), ("squared_lengths", "f8"), ("empty_rows", "f8")]
    + [(name, "i4") for name in ("above", "below", "signs", "unused")]
)
LONGEST_RUN = 6
DISORDERED, OUTSIDE, ASYMMETRIC, NUMBERS = 1, 2, 2 << LONGEST_RUN, 4 << LONGEST_RUN


@dataclass(frozen=True, eq=False)
class Survey:
    rows: int
    columns: int
    nonzeros: int
    dtype: np.dtype[np.floating]
    pattern: int
    """A checksum of where the entries are."""
    is_ordered: bool
    """Whether each row's columns ascend, with none twice."""
    is_symmetric: bool
    has_numbers: bool
    """Whether any value is finite and not zero. Without one, every kernel would seem right."""
    run: int
    """Every row comes in runs of so many neighbouring columns, as a finite-element matrix's do."""
    squared_lengths: int
    empty_rows: int
    above: int
    below: int
    offsets: NDArray[np.int32]
    """Of the diagonals that hold entries."""
    slice_height: int
    slice_widths: NDArray[np.int32]
    """The longest row of each slice."""

    @cached_property
    def longest_row(self) -> int:
        return int(self.slice_widths.max(initial=0))

    @property
    def mean_row(self) -> float:
        return self.nonzeros / max(self.rows, 1)

    @property
    def sizes(self) -> dict[str, int]:
        """What its features come from. A stored codelet has them under these names."""
        return {
            "rows": self.rows,
            "columns": self.columns,
            "nonzeros": self.nonzeros,
            "value_bytes": self.dtype.itemsize,
            "longest_row": self.longest_row,
            "squared_row_lengths": self.squared_lengths,
            "empty_rows": self.empty_rows,
            "diagonals": self.offsets.size,
            "bandwidth": max(self.above, self.below),
            "column_run": self.run,
            "symmetric": int(self.is_symmetric),
        }

    def widths(self, height: int) -> NDArray[np.int32]:
        """For slices that are a multiple as high."""
        widths, each = self.slice_widths, height // self.slice_height
        widths = np.append(widths, np.zeros(-widths.size % each, np.int32))
        return np.asarray(np.maximum.reduce([widths[n::each] for n in range(each)]))


def of(matrix: Csr, machine: Machine) -> Survey:
    (rows, columns), dtype, height = matrix.shape, matrix.values.dtype, machine.slice_height
    arrays = {
        "totals": machine.zeros(TOTALS.itemsize, np.uint8),
        "slice_widths": machine.zeros(-(-rows // height), np.int32),
        "diagonals": machine.zeros(rows + columns, np.uint8),
    }
    fields = chores.fields_of(matrix) | arrays | {"slice_height": height}
    for chore in ("survey_rows", "survey_entries"):
        chores.run(chore, machine, dtype, fields)
        (totals,) = on_host(arrays["totals"]).view(TOTALS)
        if (signs := int(totals["signs"])) & OUTSIDE:
            problem = "its indptr decreases" if chore == "survey_rows" else "an index is outside it"
            raise InputError(f"The matrix is damaged: {problem}. Build it again.")
    above, below = int(totals["above"]), int(totals["below"])
    (found,) = np.nonzero(on_host(arrays["diagonals"][rows - below : rows + above + 1]))
    return Survey(
        rows=rows,
        columns=columns,
        nonzeros=int(matrix.values.size),
        dtype=dtype,
        pattern=int(totals["pattern"]),
        is_ordered=not signs & DISORDERED,
        is_symmetric=not signs & ASYMMETRIC,
        has_numbers=bool(signs & NUMBERS),
        run=max(n for n in range(1, LONGEST_RUN + 1) if n == 1 or not signs & 1 << n),
        squared_lengths=int(totals["squared_lengths"]),
        empty_rows=int(totals["empty_rows"]),
        above=above,
        below=below,
        offsets=(found - below).astype(np.int32),
        slice_height=height,
        slice_widths=on_host(arrays["slice_widths"]),
    )
