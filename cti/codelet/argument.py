"""An argument in codelet.toml."""

import re
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cti.codelet import type_names
from cti.codelet.expressions import Value
from cti.codelet.schema import Identifier, InnerPath, Listed, Offset, Quantity, Table, lower_case

MAX_DIMENSIONS = 8
FIELD_TYPE = re.compile(r"(?P<type>.*?)(?P<count>\[[1-9]\d{0,5}\])?", re.DOTALL)
ROLES = {"input": "in", "output": "out", "inputoutput": "inout"}


def _field_type(written: str) -> str:
    found = FIELD_TYPE.fullmatch(written.strip())
    assert found is not None
    return type_names.canonical(found["type"]) + (found["count"] or "")


def _role(written: object) -> object:
    if not isinstance(written, str):
        return written
    word = re.sub(r"[\s/_-]", "", written.lower())
    return ROLES.get(word, word)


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
    type: Annotated[str, AfterValidator(type_names.canonical)]
    value: Quantity | None = None
    shape: Annotated[Listed[Quantity], Field(min_length=1, max_length=MAX_DIMENSIONS)] | None = None
    role: Annotated[Role, BeforeValidator(_role)] | None = None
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
        if self.shape is None:
            self._check_scalar()
        else:
            self._check_data()
            self._check_memory(self.shape)
        return self

    def _check_scalar(self) -> None:
        keys = self.model_fields_set - {"name", "type", "value"}
        if extra := sorted(keys - {"role"} if self.role == "in" else keys):
            raise ValueError(
                f'"{extra[0]}" is for arrays. Remove it, or give shape = [1] and no value.'
            )

    def _check_data(self) -> None:
        if self.role is None:
            raise ValueError('an array needs a role. Add role = "in", "out" or "inout".')
        if self.file is not None and self.fill is not None:
            raise ValueError("it has both a file and a fill. Keep one.")
        if self.role in ("in", "inout") and not self.has_data:
            raise ValueError(f'an "{self.role}" array needs data. Add a file, or fill = "random".')
        if self.expected is not None and not self.is_output:
            raise ValueError('only outputs have "expected". Set role = "out" or "inout".')
        if self.range is not None and self.fill not in ("random", "ramp"):
            raise ValueError('"range" goes with fill = "random" or "ramp".')
        if self.range is None and self.fill == "ramp":
            raise ValueError("a ramp needs its ends. Add range = [first, last].")

    def _check_memory(self, shape: tuple[Value, ...]) -> None:
        is_copied = self.memory in ("constant", "value")
        if self.pointers and not is_copied:
            raise ValueError('"pointers" goes with memory = "value" or "constant".')
        if self.block and is_copied:
            raise ValueError(f'memory = "{self.memory}" lies in no block. Remove one of the keys.')
        if is_copied and self.role != "in":
            raise ValueError(f'memory = "{self.memory}" is for inputs. Set role = "in".')
        if (record := self.record) is not None and (
            self.type != "uint8" or self.role == "out" or shape[-1] != record.itemsize
        ):
            raise ValueError(
                f'structs are given as their bytes. Set type = "uint8", end the shape with '
                f'{record.itemsize}, and give an output data and role = "inout".'
            )
