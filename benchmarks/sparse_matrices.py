"""Generated sparse matrices with random values, made by NumPy or by CuPy."""

import importlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Array = Any


@dataclass
class Maker:
    arrays: Any
    """NumPy or CuPy."""
    scale: float = 1
    """Of the number of rows."""
    seed: int = 0

    def __post_init__(self) -> None:
        self.random = self.arrays.random.RandomState(self.seed)

    def stencil(self, side: int, dimensions: int, reach: int, dofs: int = 1) -> Any:
        """`reach` is how many coordinates of a neighbour may differ: 1 for a cross."""
        xp, side = self.arrays, round(side * self.scale ** (1 / dimensions))
        nodes = xp.arange(side**dimensions)
        steps = itertools.product((-1, 0, 1), repeat=dimensions)
        keys = []
        for step in (step for step in steps if sum(map(abs, step)) <= reach):
            is_inside, offset = xp.ones(nodes.size, bool), 0
            for axis, move in enumerate(step):
                moved = nodes // side**axis % side + move
                is_inside &= (moved >= 0) & (moved < side)
                offset += move * side**axis
            keys.append(nodes[is_inside] * (nodes.size + 1) + offset)
        return self._matrix(xp.concatenate(keys), nodes.size, dofs)

    def band(self, rows: int, offsets: Sequence[int]) -> Any:
        xp, rows = self.arrays, round(rows * self.scale)
        row = xp.arange(rows)[:, None]
        column = row + xp.asarray(offsets)
        return self._matrix((row * rows + column)[(column >= 0) & (column < rows)], rows)

    def scattered(
        self,
        rows: int,
        lengths: Callable[[Array], Array],
        window: int = 0,
        dofs: int = 1,
        hubs: int = 1,
    ) -> Any:
        """`lengths` takes uniform numbers. With `hubs` above 1, few columns hold most entries."""
        xp, rows = self.arrays, round(rows * self.scale)
        ends = xp.cumsum(xp.minimum(lengths(1 - self.random.rand(rows)), rows).astype("i8"))
        row = xp.searchsorted(ends, xp.arange(int(ends[-1])), side="right")
        draws = self.random.rand(row.size)
        if window:
            column = xp.clip(row + ((2 * draws - 1) * window).astype("i8"), 0, rows - 1)
        else:
            column = (draws**hubs * rows).astype("i8") * 1_000_003 % rows
        return self._matrix(row * rows + column, rows, dofs)

    def _matrix(self, keys: Array, nodes: int, dofs: int = 1) -> Any:
        """Each key is row * nodes + column, and stands for a block of dofs × dofs."""
        xp, rows = self.arrays, nodes * dofs
        if dofs > 1:
            block = (xp.arange(dofs)[:, None] * rows + xp.arange(dofs)).ravel()
            keys = (((keys // nodes * rows + keys % nodes) * dofs)[:, None] + block).ravel()
        keys = xp.sort(keys)
        keys = keys[xp.concatenate([xp.ones(1, bool), keys[1:] != keys[:-1]])]
        starts = xp.searchsorted(keys, xp.arange(rows + 1) * rows).astype("i4")
        parts = self.random.rand(keys.size) - 0.5, (keys % rows).astype("i4"), starts
        sparse = "scipy.sparse" if xp.__name__ == "numpy" else "cupyx.scipy.sparse"
        return importlib.import_module(sparse).csr_matrix(parts, shape=(rows, rows))


MATRICES: dict[str, Callable[[Maker], Any]] = {
    "stencil, 5 points": lambda m: m.stencil(4096, 2, 1),
    "stencil, 9 points": lambda m: m.stencil(3000, 2, 2),
    "stencil, 7 points": lambda m: m.stencil(240, 3, 1),
    "stencil, 27 points": lambda m: m.stencil(160, 3, 3),
    "band of 65": lambda m: m.band(1_000_000, range(-32, 33)),
    "band of 257": lambda m: m.band(100_000, range(-128, 129)),
    "band of 1,501": lambda m: m.band(30_000, range(-750, 751)),
    "elements, hexahedra": lambda m: m.stencil(64, 3, 3, dofs=3),
    "elements, 3 unknowns": lambda m: m.scattered(300_000, lambda u: 12 + 14 * u, 4000, 3),
    "elements, 6 unknowns": lambda m: m.scattered(150_000, lambda u: 6 + 6 * u, 20_000, 6),
    "random, 16 a row": lambda m: m.scattered(2_000_000, lambda u: 16 + 0 * u),
    "random, 32 to 96 a row": lambda m: m.scattered(500_000, lambda u: 32 + 65 * u),
    "random, 1 to 12 a row": lambda m: m.scattered(5_000_000, lambda u: 1 + 12 * u),
    "random, near the diagonal": lambda m: m.scattered(2_000_000, lambda u: 10 + 21 * u, 10_000),
    "power law, exponent 2.2": lambda m: m.scattered(2_000_000, lambda u: 4 * u ** (-1 / 1.2)),
    "power law, exponent 3": lambda m: m.scattered(3_000_000, lambda u: 6 * u ** (-1 / 2)),
    "power law, hubs": lambda m: m.scattered(3_000_000, lambda u: 2 * u ** (-1 / 1.1), hubs=4),
}  # fmt: skip
