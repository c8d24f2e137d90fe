"""A matrix in one layout, converted on its own machine."""

from typing import Any

import numpy as np

from cti.sparse import chores
from cti.sparse.csr import Array, Csr
from cti.sparse.layout import FORMATS, Layout
from cti.sparse.machine import Machine


class Storage:
    def __init__(self, layout: Layout, matrix: Csr, machine: Machine) -> None:
        self.layout, self._machine = layout, machine
        ready = {"offsets": layout.survey.offsets, "starts": matrix.starts}
        ready |= {"slices": layout.slices()} if layout.format == "sell" else {}
        self.arrays: dict[str, Array] = {
            name: machine.copy_of(ready[name], dtype) if name in ready else machine.zeros(n, dtype)
            for name, (n, dtype) in layout.arrays.items()
        }
        self._run("pad", matrix)
        self.fill(matrix)

    def fill(self, matrix: Csr) -> None:
        """With the values of a matrix that has its pattern."""
        self._run("pack", matrix)

    def unpacked(self) -> Csr:
        survey, machine = self.layout.survey, self._machine
        shape, starts = (survey.rows, survey.columns), machine.zeros(survey.rows + 1, np.int32)
        self._run("count", Csr(shape, starts, None, None))
        machine.arrays.cumsum(starts, dtype=np.int32, out=starts)
        indices, values = (machine.zeros(survey.nonzeros, t) for t in (np.int32, survey.dtype))
        self._run("unpack", matrix := Csr(shape, starts, indices, values))
        return matrix

    def _run(self, chore: str, matrix: Csr) -> None:
        layout = self.layout
        names = ("index_bits", "run", "is_mirrored", "slope", "lowest", "width", "height")
        fields: dict[str, Any] = {name: getattr(layout, name) for name in (*names, "tile_count")}
        fields |= {"format": FORMATS.index(layout.format), "size": self.arrays["values"].size}
        fields |= self.arrays | chores.fields_of(matrix)
        chores.run(chore, self._machine, layout.survey.dtype, fields)
