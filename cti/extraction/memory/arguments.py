"""Stretches of captured memory as a manifest's arguments, with their `.npy` files."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cti.extraction.front import Linked
from cti.extraction.memory.dump import Dump, Runs, extents

CHUNK_BYTES = 1 << 16  # As in runtime/runtime.h.
MAX_DIMENSIONS = 8

Argument = Mapping[str, Any]


@dataclass(frozen=True)
class Data:
    arguments: Sequence[Argument]
    image: str = ""
    returned: str | None = None
    symbols: Sequence[Linked] = ()


class Names:
    def __init__(self) -> None:
        self._names: set[str] = set()

    def __call__(self, wanted: str) -> str:
        """An identifier that no other argument has, even in another case."""
        stem = re.sub(r"^(?=\d)|\W", "_", wanted[-60:], flags=re.ASCII) or "data"
        name, count = stem, 1
        while name.lower() in self._names:
            name = f"{stem}_{(count := count + 1)}"
        self._names.add(name.lower())
        return name


class Writer:
    def __init__(self, dump: Dump, folder: Path, language: str) -> None:
        self._dump, self._folder, self._is_fortran = dump, folder, language == "fortran"
        self.name = Names()

    def scalar(self, name: str, dtype: np.dtype[Any], address: int) -> Argument | None:
        """None for a value that a manifest cannot spell."""
        (content,) = self._dump.read(np.array([[address, dtype.itemsize, 0, 1]]))
        value = content.view(dtype)[0].item()
        if dtype.kind == "c" or not math.isfinite(value) or (dtype.kind == "u" and value >> 63):
            return None
        return {"name": self.name(name), "type": dtype.name, "value": value}

    def array(
        self, name: str, dtype: np.dtype[Any], shape: Sequence[int], runs: Runs, role: str
    ) -> dict[str, Any]:
        """`shape` has the fastest index last."""
        name = self.name(name)
        shape = [math.prod(shape)] if len(shape) > MAX_DIMENSIONS else list(shape) or [1]
        shape = shape[:: -1 if self._is_fortran else 1]
        argument = {"name": name, "type": dtype.name, "shape": shape, "role": role}
        if role != "out":
            argument["file"] = self.save(name, dtype, shape, runs)
        if role in ("out", "inout"):
            argument["expected"] = self.save(f"{name}.expected", dtype, shape, runs, after=True)
        return argument

    def returned(self, dtype: np.dtype[Any], address: int) -> str:
        """The file with the call's result."""
        runs = np.array([[address, dtype.itemsize, 0, 1]])
        return self.save("returned", dtype, [1], runs, after=True)

    def role(self, runs: Runs) -> str:
        """An array that the call fills with what it already holds is an output too."""
        starts, ends = extents(runs[runs[:, 3] == 1])
        inner = starts + CHUNK_BYTES, ends - CHUNK_BYTES
        is_written = (self._dump.written.meets(*inner) & (inner[0] < inner[1])).any()
        return "inout" if is_written or self._dump.has_changed(runs) else "in"

    def save(
        self, name: str, dtype: np.dtype[Any], shape: Sequence[int], runs: Runs, after: bool = False
    ) -> str:
        path = f"data/{name}.npy"
        (self._folder / "data").mkdir(exist_ok=True)
        header = {"descr": dtype.str, "fortran_order": self._is_fortran, "shape": tuple(shape)}
        with (self._folder / path).open("wb") as stream:
            np.lib.format.write_array_header_1_0(stream, header)
            for batch in self._dump.read(runs, after=after):
                stream.write(batch.data)
        return path
