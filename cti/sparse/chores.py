"""Running the chores of kernels/chores.h, on either machine."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cti.codelet.codelet import Codelet
from cti.errors import CtiError
from cti.execution.in_place import Call
from cti.execution.measurement import TrialError
from cti.sparse import sources
from cti.sparse.csr import Csr
from cti.sparse.machine import Machine

CHORES = "survey_rows survey_entries pad pack count unpack draw expect compare"
# The fields of its `struct order`, each of eight bytes.
MATRIX = "rows columns nonzeros csr_starts csr_indices csr_values"
STORED = (
    "format index_bits run is_mirrored slope lowest width height size tile_count "
    "values indices starts offsets tiles slices lengths"
)
FINDINGS = "totals slice_height slice_widths diagonals"
EXAM, LIMITS = "x y expected magnitudes last_wrong_row", "tolerance smallest largest"
ORDER = np.dtype(
    [(name, "i8") for name in f"chore {MATRIX} {STORED} {FINDINGS} {EXAM}".split()]
    + [(name, "f8") for name in LIMITS.split()]
)
BACK, BLOCK = ("count", "unpack"), 256


def run(chore: str, machine: Machine, dtype: np.dtype[Any], fields: Mapping[str, Any]) -> None:
    """A field is a number, or an array of the machine. Those left out are 0."""
    order = np.zeros(1, ORDER)
    for name, value in {"chore": CHORES.split().index(chore), **fields}.items():
        order[name] = value if np.isscalar(value) else machine.address(value)
    _program(machine, dtype, chore in BACK)([order.view(f"V{ORDER.itemsize}")], None)


def fields_of(matrix: Csr) -> dict[str, Any]:
    nonzeros = 0 if matrix.values is None else matrix.values.size
    own = (*matrix.shape, nonzeros, matrix.starts, matrix.indices, matrix.values)
    return dict(zip(MATRIX.split(), own, strict=True))


def codelet(language: str, dtype: np.dtype[Any], threads: int, is_back: bool) -> Codelet:
    order = {"name": "order", "type": "uint8", "shape": [ORDER.itemsize], "role": "in", "fill": 0}
    keys: dict[str, Any] = {"entry": "chore", "arguments": [order | {"memory": "value"}]}
    if language == "cuda":
        keys["launch"] = {"global": [threads], "local": [BLOCK]}
    return sources.codelet("chores", language, dtype, keys, [f"-DBACK={is_back:d}"])


@functools.cache
def _program(machine: Machine, dtype: np.dtype[Any], is_back: bool) -> Call:
    made = codelet(machine.language, dtype, machine.threads, is_back)
    try:
        machine.place.compile(made, math.inf)
        return machine.place.bind(made)
    except TrialError as error:
        raise CtiError(f"The sparse kernels do not compile: {error}\n{error.log}") from None
