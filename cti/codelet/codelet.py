"""The codelet: an immutable manifest with its files, and what its expressions come to."""

import dataclasses
import hashlib
import json
import math
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from cti import decoding
from cti.codelet import expressions, fortran_modules
from cti.codelet.argument import Argument
from cti.codelet.expressions import ExpressionError, Value
from cti.codelet.files import File
from cti.codelet.includes import HEADER_SUFFIXES, INCLUDE, outside_stamps
from cti.codelet.launch import Launch
from cti.codelet.manifest import Manifest, separate_flags
from cti.codelet.space import Configuration, Space

DEFAULT_COMPILERS = {"c": "gcc", "c++": "g++", "fortran": "gfortran"}
PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Codelet:
    """A kernel with its data. Applying a recipe to one gives another.

    Methods that evaluate expressions raise ExpressionError, which loading rules out for the
    baseline but not for other configurations.
    """

    manifest: Manifest
    files: Mapping[str, File]
    """By path inside the folder, without codelet.toml."""
    written: bytes = b""
    """codelet.toml as its author typed it, if anyone did."""

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def language(self) -> str:
        return self.manifest.language

    @property
    def arrays(self) -> list[Argument]:
        return [argument for argument in self.manifest.arguments if argument.is_array]

    @property
    def order(self) -> Literal["C", "F"]:
        return "F" if self.language == "fortran" else "C"

    @property
    def compiler(self) -> str | None:
        return self.manifest.compiler or DEFAULT_COMPILERS.get(self.language)

    @property
    def flags(self) -> tuple[str, ...]:
        if self.manifest.flags is not None:
            filled = map(self.filled_in, self.manifest.flags)
            return separate_flags(tuple(filter(None, filled)))
        return ("-O2",) if self.manifest.is_native else ()

    @cached_property
    def digest(self) -> str:
        """Identifies everything but the name, the description, the tags and the origin."""
        content = self.manifest.model_dump(
            exclude={"name", "description", "tags", "origin"}, exclude_defaults=True
        )
        digests = {path: file.digest for path, file in self.files.items()}
        return hashlib.sha256(json.dumps([content, digests], sort_keys=True).encode()).hexdigest()

    @cached_property
    def parameters(self) -> Configuration:
        """Each list's first value or, if a constraint forbids that, the first allowed choice."""
        return self.space.configuration(self.space.first)

    @cached_property
    def space(self) -> Space:
        return Space.of(self.manifest.tuning, self.manifest.sizes)

    @property
    def macros(self) -> dict[str, str]:
        """The parameters as the source sees them."""
        return {
            name: str(int(value) if isinstance(value, bool) else value)
            for name, value in self.parameters.items()
        }

    @property
    def code(self) -> dict[str, File]:
        """Sources, headers and wrapper: every file that is not data."""
        data = {path for array in self.arrays for path in (array.file, array.expected)}
        data |= {self.manifest.image, self.manifest.returned}
        return {path: file for path, file in self.files.items() if path not in data}

    @property
    def units(self) -> list[str]:
        """The sources to compile, in order. A header listed among them is only ever included."""
        sources = self.manifest.sources
        units = [path for path in sources if Path(path).suffix.lower() not in HEADER_SUFFIXES]
        if self.language == "fortran" and len(units) > 1:
            return fortran_modules.in_order({path: self.files[path] for path in units})
        return units or [*sources]

    @property
    def units_beside_wrapper(self) -> list[str]:
        """A wrapper may include a source, to reach a static entry. That is not compiled twice."""
        wrapper = str(self.manifest.wrapper)
        names = map(decoding.text, INCLUDE.findall(self.files[wrapper].read()))
        included = {
            posixpath.normpath(posixpath.join(posixpath.dirname(wrapper), n)) for n in names
        }
        return [unit for unit in self.units if unit not in {wrapper, *included}]

    @cached_property
    def build_key(self) -> str:
        """Identifies all that a compiler or parser sees; sizes and data are not part of it."""
        manifest = self.manifest
        inputs = [
            manifest.model_dump(
                include={"language", "sources", "entry", "wrapper", "includes", "libraries"}
            ),
            [self.compiler, self.flags, self.macros, manifest.parts],
            [(a.name, a.type, len(a.shape or ())) for a in manifest.arguments],
            {path: file.digest for path, file in self.code.items()},
            outside_stamps(manifest),
        ]
        return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()

    def filled_in(self, flag: str) -> str:
        """With each `{NAME}` that is a parameter replaced by its value."""
        return PLACEHOLDER.sub(lambda found: self.macros.get(found[1], found[0]), flag)

    def write_code(self, folder: Path) -> None:
        for path, file in self.code.items():
            file.copy_to(folder / path)

    def evaluate(self, written: Value, more: Mapping[str, Value] = {}) -> Any:
        return expressions.evaluate(written, {**self.manifest.sizes, **self.parameters, **more})

    def number(self, written: Value, dtype: np.dtype[Any]) -> int | float:
        """The value of `written`, which must fit in `dtype`."""
        value = self.evaluate(written)
        shown = f'"{written}" is {value!r}, which' if isinstance(written, str) else f"{value!r:.40}"
        if not isinstance(value, int | float):
            raise ExpressionError(f"{shown} is not a number.")
        if dtype.kind in "fc":
            if float(np.finfo(dtype).max) < abs(value) < math.inf:
                raise ExpressionError(f"{shown} does not fit in {dtype}. Use a wider type.")
            return float(value)
        if isinstance(value, float) and not value.is_integer():
            raise ExpressionError(f"{shown} is not a whole number. Divide with //.")
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not low <= value <= high:
            raise ExpressionError(f"{shown} does not fit in {dtype}. Use a wider type.")
        return int(value)

    def value(self, scalar: Argument) -> int | float:
        assert scalar.value is not None
        return self.number(scalar.value, scalar.dtype)

    @property
    def named_integers(self) -> dict[str, int]:
        """Behind a wrapper, only names tell what a scalar is. `grid_nx` may be any field `.nx`."""
        scalars = (a for a in self.manifest.arguments if not a.is_array and a.dtype.kind in "iu")
        values = {scalar.name: int(self.value(scalar)) for scalar in scalars}
        fields = {
            "." + name.split("_", skipped)[-1]: value
            for name, value in reversed(values.items())
            for skipped in range(name.count("_") + 1)
        }
        return fields | values

    def shape(self, array: Argument) -> tuple[int, ...]:
        return self._extents(array.shape or ())

    def size_bytes(self, array: Argument) -> int:
        return math.prod(self.shape(array)) * array.dtype.itemsize

    def launch(
        self, launch: Launch | None = None, counters: Mapping[str, Value] = {}
    ) -> tuple[tuple[int, ...], tuple[int, ...] | None]:
        """The work-items in all, rounded up to whole groups, and the shape of a group."""
        launch = launch or self.manifest.launch
        assert launch is not None
        total = self._extents([self.evaluate(extent, counters) for extent in launch.global_])
        if launch.local is None:
            return total, None
        group = self._extents([self.evaluate(extent, counters) for extent in launch.local])
        return tuple(-(-n // g) * g for n, g in zip(total, group, strict=True)), group

    def with_keys(self, **changes: object) -> Self:
        """This codelet with other values for some of the manifest's top-level keys."""
        return dataclasses.replace(self, manifest=self.manifest.model_copy(update=changes))

    def with_parameters(self, chosen: Mapping[str, Value]) -> Self:
        """This codelet with the chosen values first in their lists."""
        lists = dict(self.manifest.tuning.parameters)
        for name, value in chosen.items():
            lists[name] = (value, *(other for other in lists[name] if repr(other) != repr(value)))
        return self.with_keys(tuning=self.manifest.tuning.model_copy(update={"parameters": lists}))

    def _extents(self, written: Sequence[Value]) -> tuple[int, ...]:
        extents = tuple(int(self.number(extent, np.dtype("int64"))) for extent in written)
        if any(extent < 1 for extent in extents):
            raise ExpressionError(f"the extents come to {list(extents)}. Each must be 1 or more.")
        return extents
