"""The person's options, checked against the entry's parameters and turned into formulas."""

import contextlib
import keyword
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from cti.codelet import data_files, expressions
from cti.codelet.files import File
from cti.errors import InputError, did_you_mean
from cti.source.polynomial import Polynomial
from cti.source.signature import Parameter

T = TypeVar("T")


@dataclass(frozen=True)
class Data:
    name: str
    path: Path
    file: File
    shape: tuple[int, ...] | None
    """None if the file does not say."""
    dtype: np.dtype[np.generic] | None
    table_shapes: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    """What a table's rows and columns suggest, by the array's rank."""
    doubt: str = ""
    """Why they suggest nothing."""

    def largest(self, dtype: np.dtype[np.generic], shape: tuple[int, ...]) -> int | None:
        """None if the file does not fit, which the codelet's own check will explain."""
        with contextlib.suppress(data_files.DataError, ValueError):
            stream = data_files.read(self.name, self.file, dtype, shape)
            return max(int(chunk.max()) for chunk in stream.chunks)
        return None


def size_name(parameter: str) -> str:
    return f"{parameter}_" if keyword.iskeyword(parameter) else parameter


def by_parameter(
    option: str, given: Mapping[str, T], among: Sequence[Parameter], faults: list[str]
) -> dict[str, T]:
    """Under the parameters' own spellings. The letter case counts only where it must."""
    names = [parameter.name for parameter in among]
    found = {}
    for key, value in given.items():
        if name := parameter_named(key, names):
            found[name] = value
        else:
            advice = (
                did_you_mean(key, names) or f" It applies to: {', '.join(names) or 'nothing here'}."
            )
            faults.append(f"{option} {key}: the entry has no such parameter.{advice}")
    return found


def parameter_named(key: str, names: Sequence[str]) -> str | None:
    return key if key in names else next((n for n in names if n.lower() == key.lower()), None)


def quantity(written: str) -> int | float | str:
    """A number as a number, and an expression as it is."""
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(written)
    return {"true": 1, "false": 0}.get(written.strip().lower(), written.strip())


def formula(written: str | int) -> Polynomial:
    value = quantity(str(written))
    if isinstance(value, str):
        return Polynomial.of(value if value.isidentifier() else f"({value})")
    if not float(value).is_integer():
        raise expressions.ExpressionError(f"{written} is not a whole number.")
    return Polynomial.of(int(value))


def names_in(*written: str) -> Iterator[str]:
    for text in written:
        if isinstance(value := quantity(str(text)), str):
            yield from sorted(expressions.parse(value).names)


def data(parameter: Parameter, path: Path) -> Data:
    name = f"{parameter.name}{path.suffix.lower()}"
    try:
        file = File.at(path)
        if name.endswith(".npy"):
            with file.open() as stream:
                shape, _, dtype = data_files.npy_header(str(path), stream)
            return Data(name, path, file, shape or (1,), dtype)
    except OSError as error:
        raise InputError(
            f"--data {parameter.name}: cannot read {path}: {error.strerror}. Check the path."
        ) from None
    except data_files.DataError as error:
        raise InputError(f"--data {parameter.name}: {error}") from None
    if name.endswith(".bin") and len(parameter.extents) < 2 and parameter.element:
        return Data(name, path, file, None, np.dtype(parameter.element))
    if name.endswith(data_files.TABLE_SUFFIXES):
        try:
            return Data(name, path, file, None, None, data_files.table_shapes(str(path), file))
        except data_files.DataError as error:
            return Data(name, path, file, None, None, doubt=str(error))
    return Data(name, path, file, None, None)
