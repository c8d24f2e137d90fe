"""What a Kernel is made of, and the codelet that it becomes for one call's values."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cti.codelet import expressions, manifest_text, validation
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Expression, ExpressionError, Scope, Value
from cti.codelet.files import File
from cti.codelet.manifest import Tuning
from cti.codelet.space import Space
from cti.errors import InputError, did_you_mean
from cti.source import entry, reading
from cti.source.signature import Parameter
from cti.tuner import arguments, notebook
from cti.tuner.arguments import Local, Table
from cti.tuner.notebook import Notebook


@dataclass(frozen=True)
class Bound:
    """A definition with one call's values."""

    codelet: Codelet
    """With the baseline's values first, and with no data."""
    space: Space
    scope: Scope
    tables: Sequence[Table]
    values: Sequence[Any]
    """With scalars of the parameters' own types."""

    @property
    def shape(self) -> str:
        """What makes this problem another than the last: the arrays, and the sizes that matter."""
        arrays = (f"{t['type']}{t['shape']}" for t in self.tables if "shape" in t)
        return " ".join([*arrays, *(f"{name}={value}" for name, value in self.scope.items())])


@dataclass(frozen=True)
class Definition:
    keys: Table
    """Of the manifest, but for the arguments, the sizes and the constraints."""
    files: Mapping[str, File]
    constraints: Sequence[Expression]
    numbers: Scope
    """Those that expressions may name, besides the parameters and the scalar arguments."""
    names: Sequence[str]
    roles: Mapping[str, str]
    constants: Mapping[str, Any]
    tolerances: Table

    @property
    def label(self) -> str:
        return str(self.keys["name"])

    @cached_property
    def bare(self) -> Codelet:
        """Without arguments."""
        return Codelet(manifest_text.validate(self.keys, self.label), self.files)

    @cached_property
    def tuning(self) -> Tuning:
        return self.bare.manifest.tuning

    @cached_property
    def parameters(self) -> Mapping[str, Parameter | None]:
        """The entry's, by the names of the arguments. Steps take theirs from their kernels."""
        if not self.bare.manifest.steps:
            found = self._signature(self.bare.manifest.entry)
            names = self.names or [parameter.name for parameter in found]
            return dict.fromkeys(names) | dict(zip(names, found, strict=False))
        known: dict[str, Parameter | None] = dict.fromkeys(self.names)
        for step in (one for top in self.bare.manifest.steps for one in top.launching):
            pairs = zip(step.arguments, self._signature(str(step.entry)), strict=False)
            for written, parameter in pairs:
                for name in _names(written) & known.keys():
                    if known[name] is None or not parameter.is_const:  # One step's write counts.
                        known[name] = parameter
        return known

    @cached_property
    def named(self) -> set[str]:
        """Every name that a launch or a constraint uses."""
        keys = [self.keys.get("launch"), *map(_without_arguments, self.keys.get("steps", ()))]
        return {*re.findall(r"\w+", repr(keys)), *(n for c in self.constraints for n in c.names)}

    def notebook(self, *, is_kept: bool = True) -> Notebook:
        """Versions of the kernel with the same parameters share a file, and learn from it."""
        sources = {path: file.digest for path, file in self.files.items()}
        constants = {name: array.tobytes().hex() for name, array in self.constants.items()}
        checks = [self.names, self.roles, self.tolerances]
        constraints = [constraint.text for constraint in self.constraints]
        name = f"{self.label}-{notebook.digest(sorted(self.tuning.parameters))}"
        return Notebook(name, [self.keys, sources, constants, checks, constraints], is_kept=is_kept)

    def bind(self, given: Sequence[Any]) -> Bound:
        parameters = self.parameters or dict.fromkeys(f"argument{n + 1}" for n in range(len(given)))
        if len(given) != len(parameters):
            wanted = f"{len(parameters)} arguments ({', '.join(parameters)})"
            is_list = len(given) == 1 and isinstance(given[0], list | tuple)
            advice = " Unpack the list, as in tune(*arguments)." * is_list
            raise InputError(f"{self.label} takes {wanted}, and got {len(given)}.{advice}")
        for name in self.roles.keys() - parameters.keys():
            raise InputError(
                f'{self.label} has no argument "{name}".{did_you_mean(name, parameters)}'
            )
        try:
            pairs = [self._argument(*each) for each in zip(parameters.items(), given, strict=True)]
        except InputError as error:
            raise InputError(f"{self.label}: {error}{self._unread_signature()}") from None
        tables, values = [table for table, _ in pairs], [value for _, value in pairs]
        for name, array in self.constants.items():
            tables.append(arguments.array_table(name, array, "in") | {"memory": "constant"})
        named = self.named.union(*(_names(v.length) for v in given if isinstance(v, Local)))
        scope = {**self.numbers, **{t["name"]: t["value"] for t in tables if "value" in t}}
        scope = {n: v for n, v in scope.items() if n in named and n not in self.tuning.parameters}
        space = Space(self.tuning.parameters, self.constraints, scope)
        with as_input_error(self.label):
            codelet = self._codelet(tables, scope).with_parameters(space.configuration(space.first))
        validation.check(codelet, self.label)
        entry.check(codelet, self.label)
        return Bound(codelet, space, scope, tables, values)

    def _argument(self, named: tuple[str, Parameter | None], value: Any) -> tuple[Table, Any]:
        name, parameter = named
        if isinstance(value, Local):
            shape = {"type": np.dtype(value.dtype).name, "shape": [value.length]}
            return {"name": name, **shape, "role": "scratch"}, value
        is_vector = parameter and parameter.passing == "value" and parameter.lanes > 1
        if arguments.is_array(value) and not is_vector:
            role = self.roles.get(name, "in" if parameter and parameter.is_const else "inout")
            table = arguments.array_table(name, value, role)
            return table | (self.tolerances if role in ("out", "inout") else {}), value
        value = arguments.scalar(name, arguments.on_host(value), parameter)
        if value.shape:
            table = arguments.array_table(name, value, "in") | {"memory": "value"}
            return table, np.frombuffer(value.tobytes(), f"V{value.nbytes}")
        return {"name": name, "type": value.dtype.name, "value": value.item()}, value

    def _codelet(self, tables: Sequence[Table], scope: Scope) -> Codelet:
        sizes = {name: value for name, value in scope.items() if type(value) is int}
        known = {*sizes, *self.tuning.parameters}
        texts = [c.text for c in self.constraints if c.tree is not None and c.names <= known]
        tables = [_declared(table, sizes) for table in tables]
        constant = [t["name"] for t in tables if t.get("memory") == "constant"]
        tuning = self.keys["tuning"] | {"constraints": texts}
        keys = self.keys | {"sizes": sizes, "arguments": tables, "tuning": tuning}
        codelet = Codelet(manifest_text.validate(keys, self.label), self.files)
        return with_data(codelet, dict(zip(constant, self.constants.values(), strict=True)))

    def _unread_signature(self) -> str:
        """A sentence, with a space before it, if a fault in the source hides the types."""
        program = None if self.bare.manifest.steps else reading.read(self.bare)
        if program and program.problems and not program.signature:
            first = program.problems[0]
            place = f"{first.file}:{first.line}: " if first.file else ""
            return f" Its signature could not be read: {place}{first.message}"
        return ""

    def _signature(self, written: str) -> Sequence[Parameter]:
        """Empty if the source does not parse: the compiler will tell why."""
        codelet = self.bare.with_keys(entry=written, steps=())
        program = reading.read(codelet)
        if program.entry is None and not program.problems and not self.bare.manifest.steps:
            entry.check(codelet, self.label)
        return program.signature.parameters if program.signature else ()


def with_data(
    codelet: Codelet, data: Mapping[str, Any], key: str = "file", folder: Path | None = None
) -> Codelet:
    """The arrays become `.npy` files: in a folder or, with none, in memory."""
    files, changed = dict(codelet.files), []
    for argument in codelet.manifest.arguments:
        if (array := data.get(argument.name)) is not None:
            path = f"data/{argument.name}{'.expected' * (key == 'expected')}.npy"
            files[path] = arguments.saved(array, argument, folder and folder / path)
            argument = argument.model_copy(
                update={key: path, **({"fill": None} if key == "file" else {})}
            )
        changed.append(argument)
    return dataclasses.replace(codelet, files=files).with_keys(arguments=tuple(changed))


def _declared(table: Table, sizes: Mapping[str, int]) -> Table:
    """A scalar that is a size follows it, and an input has zeros until it gets its data."""
    if "value" in table:
        return table | {"value": table["name"]} if table["name"] in sizes else table
    return table | {"fill": 0} if table["role"] in ("in", "inout") else table


def _names(written: Value) -> frozenset[str]:
    with as_input_error("An expression"):
        return expressions.parse(str(written)).names


def _without_arguments(step: Table) -> Table:
    values, inner = step.get("values", {}).values(), map(_without_arguments, step.get("steps", ()))
    return {**step, "arguments": (), "entry": "", "values": [*values], "steps": [*inner]}


@contextlib.contextmanager
def as_input_error(label: str) -> Iterator[None]:
    try:
        yield
    except ExpressionError as error:
        raise InputError(f"{label}: {error}") from None
