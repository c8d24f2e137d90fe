"""A T1 problem's arguments as a manifest's, with the data files that they need."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cti import host
from cti.codelet import columns, expressions, file_names, type_names
from cti.codelet.expressions import Scope
from cti.codelet.t1 import values
from cti.codelet.t1.schema import Argument, Data, Kernel, Reference, at
from cti.codelet.t1.values import Lists

VECTOR = re.compile(r"(half|float|double)(2|4|8|16)")
BYTES_TO_MAKE_AN_ELEMENT = 24

Table = dict[str, Any]


@dataclass(frozen=True)
class Arguments:
    kernel: Kernel
    lists: Lists
    sizes: Scope
    origin: Path
    """The problem's folder."""
    folder: Path

    def __iter__(self) -> Iterator[Table]:
        references = self.kernel.reference_arguments
        targets = {reference.target_name: place for place, reference in enumerate(references)}
        for place, given in enumerate(self.kernel.arguments):
            name = given.name or f"argument{place + 1}"
            with at(f"Arguments[{place}]"):
                table = self._table(name, given)
            if name in targets:
                with at(f"ReferenceArguments[{targets[name]}]"):
                    table |= self._expected(table, references[targets[name]])
            if self.kernel.language == "cuda" and given.mem_type == "constant":
                with at(f"Arguments[{place}]"):
                    table = self._with_file(table, given)
                yield table | {"name": f"{name}_passed"}  # Kernel Tuner also passes it.
                table |= {"memory": "constant"}
            yield table

    def _table(self, name: str, given: Argument) -> Table:
        vector, memory = VECTOR.fullmatch(given.type), given.memory_type
        with at("Type"):
            element = type_names.canonical(vector[1] if vector else given.type)
        table: Table = {"name": name, "type": element}
        if memory == "scalar" and not vector:
            if "fill_value" not in given.model_fields_set:
                raise ValueError("a scalar needs a FillValue. Add it.")
            return table | {"value": given.fill_value}
        with at("Size"):
            size = [] if memory == "scalar" else [values.scalar(given.size, self.lists)]
        is_output = given.access_type != "readonly" or given.output
        lanes = [int(vector[2])] if vector else []
        table |= {"shape": size + lanes, "role": "inout" if is_output else "in"}
        if memory == "local":
            return table | {"role": "scratch"}
        if memory in ("scalar", "symbol"):
            table |= {"memory": "value" if memory == "scalar" else "constant", "role": "in"}
        if given.fill_type == "constant":
            return table | {"fill": given.fill_value}
        if given.fill_type == "random":
            return table | {"fill": "random", "range": [0, given.fill_value or 1]}
        return self._with_file(table, given)

    def _with_file(self, table: Table, given: Data) -> Table:
        kept = {key: value for key, value in table.items() if key not in ("fill", "range")}
        return kept | {"file": self._saved(table, given, "")}

    def _expected(self, table: Table, given: Reference) -> Table:
        keys: Table = {"role": "inout", "expected": self._saved(table, given, ".expected")}
        if given.validation_threshold is not None:
            is_relative = given.validation_method == "sidebysiderelativecomparison"
            keys["rtol" if is_relative else "atol"] = given.validation_threshold
        return keys

    def _saved(self, table: Table, given: Data, suffix: str) -> str:
        if "shape" not in table:
            raise ValueError(f"{table['name']} is a scalar. Name a vector.")
        shape = [int(expressions.evaluate(extent, self.sizes)) for extent in table["shape"]]
        count, dtype = math.prod(shape), np.dtype(table["type"])
        if not 0 < count * BYTES_TO_MAKE_AN_ELEMENT <= host.memory_bytes():
            raise ValueError(f"{count:,} elements are too many, or too few. Correct the Size.")
        name = re.sub(r"\W", "_", table["name"]) + f"{suffix}.npy"
        np.save(self.folder / name, self._data(given, dtype, count).astype(dtype).reshape(shape))
        return name

    def _data(self, given: Data, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
        if given.fill_type == "constant":
            return np.full(count, given.fill_value)
        if given.fill_type == "random":
            return np.random.default_rng(0).random(count) * (given.fill_value or 1)
        with at("DataSource"):
            if given.fill_type == "generator":
                return columns.series(expressions.parse(given.data_source), self.sizes, "i", count)
            data = np.fromfile(inside(self.origin, given.data_source), dtype, count)
            if data.size != count:
                raise ValueError(f"{given.data_source} has {data.size:,} of {count:,} values.")
            return data


def inside(folder: Path, name: str) -> Path:
    if (file := file_names.find(folder, name.replace("\\", "/"))) is None:
        raise ValueError(f'"{name}" is not beside the problem. Put it there, or correct the name.')
    if not file.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{name} is outside the problem's folder. Copy it in.")
    return file.resolve()
