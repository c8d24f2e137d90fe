"""A configuration as a codelet, and as a call on a matrix's storage."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Value
from cti.codelet.files import File
from cti.execution.in_place import Call
from cti.sparse import sources
from cti.sparse.csr import Array
from cti.sparse.layout import Layout
from cti.sparse.machine import Machine
from cti.sparse.storage import Storage

KERNELS = {"dia": "dia", "ell": "ell", "ellr": "ell", "sell": "ell", "csr": "csr", "merge": "merge"}
SCALARS = {
    "dia": ("rows", "columns", "height"),
    "ell": ("rows", "columns", "slope", "lowest", "width", "height"),
    "csr": ("rows", "slope", "lowest"),
    "merge": ("nonzeros", "tile_count"),
}
TEAMS = {
    "global": ["(rows + 32 * ROWS - 1) // (32 * ROWS) * 32 * LANES"],
    "shared_bytes": "(LANES > 1) * BLOCK * ROWS * value_bytes",
}
LAUNCHES: dict[str, dict[str, Any]] = {
    "dia": TEAMS,
    "ell": TEAMS,
    "csr": {"global": ["rows * LANES"]},
    "merge": {"global": ["tile_count * LANES"], "shared_bytes": "BLOCK * UNROLL * value_bytes"},
}
CARRY = {
    "entry": "carry",
    "arguments": ["y", "carries", "tile_count", "starts", "tiles"],
    "launch": {"global": ["tile_count"], "local": [128]},
}


def codelet(
    layout: Layout,
    language: str,
    parameters: Mapping[str, Sequence[Value]],
    constraints: Sequence[str] = (),
) -> Codelet:
    """The matrix's arrays have no data."""
    survey, kernel = layout.survey, KERNELS[layout.format]
    real = survey.dtype.name
    sizes = survey.sizes
    sizes |= {name: getattr(layout, name) for name in SCALARS[kernel] if name not in sizes}
    arguments = [_array("x", real, "columns", "in"), _array("y", real, "rows", "out")]
    arguments += [_array("carries", real, "tile_count", "scratch")] * (kernel == "merge")
    arguments += [
        {"name": name, "type": "int64" if name == "height" else "int32", "value": name}
        for name in SCALARS[kernel]
    ]
    arguments += [_array(name, t.name, n, "in") for name, (n, t) in layout.arrays.items()]
    tuning = {"parameters": dict(parameters), "constraints": constraints}
    keys: dict[str, Any] = {"sizes": sizes, "arguments": arguments, "tuning": tuning}
    flags, files = ["-pthread"] * any(n != 1 for n in parameters.get("THREADS", ())), {}
    if kernel == "dia":
        flags.append(f"-DDIAGONALS={layout.width}")
    if language == "cuda":
        step = {"entry": "product", "launch": LAUNCHES[kernel] | {"local": ["BLOCK"]}}
        names = [argument["name"] for argument in arguments]
        keys |= {"steps": [step | {"arguments": names}, CARRY]} if kernel == "merge" else step
        if kernel == "dia":
            files["offsets.h"] = File.of(", ".join(map(str, survey.offsets)).encode() + b"\n")
    keys.setdefault("entry", "product")
    return sources.codelet(kernel, language, survey.dtype, keys, flags, files)


def bound(codelet: Codelet, storage: Storage, machine: Machine) -> Call:
    """A product, which keeps the storage."""
    scalars = [a for a in codelet.manifest.arguments if not a.is_array]
    held = [*(a.dtype.type(codelet.value(a)) for a in scalars), *storage.arrays.values()]
    call, empty = machine.place.bind(codelet, held), machine.arrays.empty
    rows, dtype = storage.layout.survey.rows, storage.layout.survey.dtype
    carries = storage.layout.tile_count if storage.layout.format == "merge" else 0

    def product(values: Sequence[Array], queue: Any, kept: object = storage) -> Array:
        x, y = values
        y = empty(rows, dtype) if y is None else y
        call((x, y, empty(carries, dtype)) if carries else (x, y), queue)
        return y

    return product


def _array(name: str, type: str, length: int | str, role: str) -> dict[str, Any]:
    data = {"fill": "random" if name == "x" else 0} if role == "in" else {}
    return {"name": name, "type": np.dtype(type).name, "shape": [length], "role": role, **data}
