"""An argument in codelet.toml."""

import re
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cti.codelet.expressions import Value
from cti.codelet.schema import (
    Identifier,
    InnerPath,
    Offset,
    Quantity,
    Table,
    lower_case,
)
from cti.errors import did_you_mean

TYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
)
# C's names mean what they do in C; NumPy would take "float" and "int" for 64 bits.
C_TYPES = {
    "char": "int8",
    "unsigned char": "uint8",
    "short": "int16",
    "unsigned short": "uint16",
    "int": "int32",
    "unsigned": "uint32",
    "unsigned int": "uint32",
    "uint": "uint32",
    "long": "int64",
    "long long": "int64",
    "unsigned long": "uint64",
    "size_t": "uint64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
}


def _type_name(written: str) -> str:
    name = written.strip().lower()
    name = C_TYPES.get(name, name.removesuffix("_t"))
    if name not in TYPES:
        advice = did_you_mean(name, TYPES) or f" Use one of {', '.join(TYPES)}."
        raise ValueError(f'"{written}" is not a type.{advice}')
    return name


def _field_type(written: str) -> str:
    name, count = re.fullmatch(r"(.*?)(\[[1-9]\d{0,5}\])?", written.strip(), re.S).groups("")  # type: ignore[union-attr]
    return _type_name(name) + count


def _fill(value: object) -> object:
    if isinstance(value, int | float) or (value := lower_case(value)) in ("random", "ramp"):
        return value
    raise ValueError(f'{value!r} is no fill. Use "random", "ramp" or a number without quotes.')


Role = Literal["in", "out", "inout", "scratch"]
Memory = Literal["constant", "value", "indirect"]
Tolerance = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Argument(Table):
    """A scalar, which has a `value`, or an array, which has a `shape`."""

    name: Identifier
    type: Annotated[str, AfterValidator(_type_name)]
    value: Quantity | None = None
    shape: Annotated[tuple[Quantity, ...], Field(min_length=1, max_length=8)] | None = None
    role: Annotated[Role, BeforeValidator(lower_case)] | None = None
    file: InnerPath | None = None
    fill: Annotated[Value, BeforeValidator(_fill)] | None = None
    range: tuple[Quantity, Quantity] | None = None
    expected: InnerPath | None = None
    rtol: Tolerance | None = None
    atol: Tolerance | None = None
    perturb: bool = True
    memory: Annotated[Memory, BeforeValidator(lower_case)] | None = None
    fields: dict[Identifier, Annotated[str, AfterValidator(_field_type)]] | None = None
    block: tuple[Identifier, Offset] | None = None
    """An allocation that it shares with other arrays, and the byte at which it starts there."""
    pointers: tuple[tuple[Offset, Identifier, Offset], ...] = ()
    """Each is the byte at which it holds one, the array that it points to, and how far into it."""

    @property
    def record(self) -> np.dtype[Any] | None:
        """The struct whose bytes it holds, laid out as C does."""
        if self.fields is None:
            return None
        parts = ((name, *written.rstrip("]").split("[")) for name, written in self.fields.items())
        return np.dtype([(n, kind, tuple(map(int, rest))) for n, kind, *rest in parts], align=True)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.type)

    @property
    def is_array(self) -> bool:
        return self.shape is not None

    @property
    def is_output(self) -> bool:
        return self.role in ("out", "inout")

    @property
    def has_data(self) -> bool:
        return self.file is not None or self.fill is not None

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if (self.value is None) == (self.shape is None):
            raise ValueError("give either a value, for a scalar, or a shape, for an array.")
        if not self.is_array:
            keys = self.model_fields_set - {"name", "type", "value"}
            if extra := sorted(keys - {"role"} if self.role == "in" else keys):
                raise ValueError(
                    f'"{extra[0]}" is for arrays. Remove it, or give shape = [1] and no value.'
                )
        elif self.role is None:
            raise ValueError('an array needs a role. Add role = "in", "out" or "inout".')
        elif self.file is not None and self.fill is not None:
            raise ValueError("it has both a file and a fill. Keep one.")
        elif self.role in ("in", "inout") and not self.has_data:
            raise ValueError(f'an "{self.role}" array needs data. Add a file, or fill = "random".')
        elif self.expected is not None and not self.is_output:
            raise ValueError('only outputs have "expected". Set role = "out" or "inout".')
        elif self.range is not None and self.fill not in ("random", "ramp"):
            raise ValueError('"range" goes with fill = "random" or "ramp".')
        elif self.range is None and self.fill == "ramp":
            raise ValueError("a ramp needs its ends. Add range = [first, last].")
        elif self.pointers and self.memory not in ("constant", "value"):
            raise ValueError('"pointers" goes with memory = "value" or "constant".')
        elif self.block and self.memory in ("constant", "value"):
            raise ValueError(f'memory = "{self.memory}" lies in no block. Remove one of the keys.')
        elif self.memory in ("constant", "value") and self.role != "in":
            raise ValueError(f'memory = "{self.memory}" is for inputs. Set role = "in".')
        elif self.record is not None and (
            self.type != "uint8" or self.role == "out" or self.shape[-1] != self.record.itemsize  # type: ignore[index]
        ):
            raise ValueError(
                f'structs are given as their bytes. Set type = "uint8", end the shape with '
                f'{self.record.itemsize}, and give an output data and role = "inout".'
            )
        return self
