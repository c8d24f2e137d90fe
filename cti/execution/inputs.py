"""The folder of data that a child loads: `arguments.txt`, and a raw file for each array."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cti.codelet import arrays
from cti.codelet.argument import Argument
from cti.codelet.codelet import Codelet
from cti.execution import poison
from cti.execution.backend import Program

RETURN_VALUE = "(returned)"
COLUMNS = ("# name", "type", "role", "shape", "data", "expected", "rtol", "atol")


@dataclass(frozen=True)
class Buffer:
    """An array as one call gets it."""

    index: int
    """Its place among the arguments."""
    argument: Argument
    shape: tuple[int, ...]
    initial: Path

    @property
    def name(self) -> str:
        return self.argument.name

    @property
    def file_name(self) -> str:
        """Numbered, since names that differ only in case clash on some file systems."""
        return f"{self.index}-{self.name.strip('()')}.bin"


@dataclass(frozen=True)
class Inputs:
    codelet: Codelet
    buffers: Sequence[Buffer]

    @classmethod
    def of(cls, codelet: Codelet, program: Program | None, *, perturbed: bool = False) -> "Inputs":
        arguments = list(codelet.manifest.arguments)
        for index, scalar in enumerate(arguments):
            if program and scalar.name in program.by_reference:
                held = {"shape": (1,), "role": "inout", "fill": codelet.value(scalar)}
                arguments[index] = scalar.model_copy(update={**held, "perturb": False})
        if program and program.returns:
            value = Argument(name="value", type=program.returns, shape=(1,), role="out")
            named = {"name": RETURN_VALUE, "expected": codelet.manifest.returned}
            arguments.append(value.model_copy(update=named))
        content = arrays.perturbed if perturbed else arrays.initial
        buffers = []
        for index, argument in enumerate(arguments):
            if argument.is_array:
                shape = codelet.shape(argument)
                initial = content(codelet, argument) or poison.raw_file(argument.dtype, shape)
                buffers.append(Buffer(index, argument, shape, initial))
        return cls(codelet, buffers)

    @property
    def outputs(self) -> list[Buffer]:
        return [buffer for buffer in self.buffers if buffer.argument.is_output]

    def link_into(self, folder: Path, *, scratch: Collection[str] = ()) -> None:
        """Lays the data out for a child. Arrays named in `scratch` are restored for each call."""
        folder.mkdir()
        for buffer in self.buffers:
            (folder / buffer.file_name).symlink_to(buffer.initial)
        (folder / "arguments.txt").write_text(self.table(scratch=scratch))
        self.copy_image(folder)

    def copy_image(self, folder: Path) -> None:
        if image := self.codelet.manifest.image:
            self.codelet.files[image].copy_to(folder / "image.txt")

    def table(
        self, *, scratch: Collection[str] = (), checks: Mapping[str, Sequence[str]] | None = None
    ) -> str:
        """`checks` holds the last three columns, by array; only an exported wrapper reads them."""
        arguments = self.codelet.manifest.arguments
        rows = {n: self._scalar_row(a) for n, a in enumerate(arguments) if not a.is_array}
        for buffer in self.buffers:
            role = "scratch" if buffer.name in scratch else str(buffer.argument.role)
            shape = "x".join(map(str, buffer.shape))
            check = (checks or {}).get(buffer.name, "---")
            row = [buffer.name, buffer.argument.type, role, shape, buffer.file_name, *check]
            rows[buffer.index] = row
        lines = [COLUMNS, *(rows[index] for index in sorted(rows))]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "".join("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in lines)

    def _scalar_row(self, scalar: Argument) -> list[str]:
        type_name, value = scalar.type, self.codelet.value(scalar)
        if type_name == "float16":  # C cannot read a half from text, so pass its bits.
            type_name, value = "uint16", int(np.float16(value).view(np.uint16))
        return [scalar.name, type_name, "value", "-", repr(value), *"---"]
