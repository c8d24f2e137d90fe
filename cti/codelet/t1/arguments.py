"""A T1 problem's arguments as a manifest's, with the data files that they need."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cti import host
from cti.codelet import columns, expressions
from cti.codelet.argument import C_TYPES
from cti.codelet.expressions import ExpressionError, Scope, Value
from cti.codelet.t1 import values

Table = dict[str, Any]


@dataclass(frozen=True)
class Arguments:
    kernel: Mapping[str, Any]
    lists: Mapping[str, Sequence[Value]]
    sizes: Scope
    origin: Path
    """The problem's folder."""
    folder: Path

    def __iter__(self) -> Iterator[Table]:
        references = {one["TargetName"]: one for one in self.kernel.get("ReferenceArguments", ())}
        for number, given in enumerate(self.kernel.get("Arguments", ()), start=1):
            name = given.get("Name") or f"argument{number}"
            table = self._table(name, given)
            if reference := references.get(name):
                table |= self._expected(table, reference)
            if self.kernel["Language"].lower() == "cuda" and given.get("MemType") == "Constant":
                table = self._with_file(table, given)  # Kernel Tuner also passes it.
                yield table | {"name": f"{name}_passed"}
                table |= {"memory": "constant"}
            yield table

    def _table(self, name: str, given: Mapping[str, Any]) -> Table:
        vector = re.fullmatch(r"(half|float|double)(2|4|8|16)", given["Type"])
        element = vector[1] if vector else given["Type"]
        table: Table = {"name": name, "type": C_TYPES.get(element, element)}
        memory, lanes = given["MemoryType"], [int(vector[2])] if vector else []
        if memory == "Scalar" and not vector:
            return table | {"value": given["FillValue"]}
        size = [] if memory == "Scalar" else [values.scalar(given.get("Size", 1), self.lists)]
        is_output = given.get("AccessType", "ReadOnly") != "ReadOnly" or given.get("Output")
        table |= {"shape": size + lanes, "role": "inout" if is_output else "in"}
        if memory == "Local":
            return table | {"role": "scratch"}
        if memory in ("Scalar", "Symbol"):
            table |= {"memory": "value" if memory == "Scalar" else "constant", "role": "in"}
        match given.get("FillType", "Constant"):
            case "Constant":
                return table | {"fill": given.get("FillValue", 0)}
            case "Random":
                return table | {"fill": "random", "range": [0, given.get("FillValue") or 1]}
        return self._with_file(table, given)

    def _with_file(self, table: Table, given: Mapping[str, Any]) -> Table:
        kept = {key: value for key, value in table.items() if key not in ("fill", "range")}
        return kept | {"file": self._saved(table, given, "")}

    def _expected(self, table: Table, given: Mapping[str, Any]) -> Table:
        is_relative = given.get("ValidationMethod") == "SideBySideRelativeComparison"
        threshold = given.get("ValidationThreshold")
        limits = {"rtol" if is_relative else "atol": threshold} if threshold is not None else {}
        return {"role": "inout", "expected": self._saved(table, given, ".expected"), **limits}

    def _saved(self, table: Table, given: Mapping[str, Any], suffix: str) -> str:
        shape = [int(expressions.evaluate(extent, self.sizes)) for extent in table["shape"]]
        count, dtype = int(np.prod(shape, dtype=float)), np.dtype(table["type"])
        if 3 * 8 * count > host.memory_bytes():
            raise ExpressionError(f"{table['name']} has {count:,} elements, which is too many.")
        match given.get("FillType", "Constant"):
            case "Constant":
                data = np.full(count, given.get("FillValue", 0))
            case "Random":
                data = np.random.default_rng(0).random(count) * (given.get("FillValue") or 1)
            case "Generator":
                data = columns.series(
                    expressions.parse(given["DataSource"]), self.sizes, "i", count
                )
            case "BinaryRaw":
                data = np.fromfile(inside(self.origin, given["DataSource"]), dtype, count)
            case other:
                raise ExpressionError(
                    f'the fill "{other}" is not read. Save the data as BinaryRaw.'
                )
        if data.size != count:
            raise ExpressionError(f"{given['DataSource']} has {data.size:,} of {count:,} values.")
        name = re.sub(r"\W", "_", table["name"]) + f"{suffix}.npy"
        np.save(self.folder / name, data.astype(dtype).reshape(shape))
        return name


def inside(folder: Path, name: str) -> Path:
    if not (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
        raise ExpressionError(f"{name} is outside the problem's folder. Copy it in.")
    return path
