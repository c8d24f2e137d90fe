"""The schema of codelet.toml."""

import contextlib
import math
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from cti.codelet import expressions
from cti.codelet.expressions import Value
from cti.errors import did_you_mean

FILE_NAME = "codelet.toml"
NATIVE_LANGUAGES = ("c", "c++", "fortran")
PART_SUFFIXES = (".ispc", ".comp", ".cpp")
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


def _lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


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


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,199}", name):
        raise ValueError(f'"{name}" is not an identifier. Use letters, digits and underscores.')
    return name


def _entry(name: str) -> str:
    if not re.fullmatch(
        r"\w+(::\w+)*(<[\w\s,:<>()*-]+>(::\w+)?)?((?<=operator)\(\))?", name, flags=re.ASCII
    ):
        raise ValueError(f'"{name}" is not the name of a function. Write it without arguments.')
    return name


def checked_name(written: str) -> str:
    name = unicodedata.normalize("NFC", written.strip())
    if not re.fullmatch(r"\w[\w .+()-]{0,99}", name):
        raise ValueError(
            f'"{written}" cannot be a name. Use up to 100 letters, digits, spaces and . _ + - ( ), '
            "with a letter or digit first."
        )
    return name


def _line(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"{text!r} holds a control character. Remove it.")
    return text


def _path(written: str) -> str:
    return posixpath.normpath(_line(written).replace("\\", "/"))


def _inner_path(written: str) -> str:
    path = _path(written)
    if path.startswith("/") or path.split("/")[0] == "..":
        raise ValueError(f'"{written}" is outside the folder. Copy the file into it.')
    return path


def _part(path: str) -> str:
    if not path.endswith(PART_SUFFIXES) or path.startswith("-"):
        raise ValueError(f'"{path}" cannot be a part. Name a {" or ".join(PART_SUFFIXES)} file.')
    return path


def separate_flags(flags: tuple[str, ...]) -> tuple[str, ...]:
    """Several in one string are taken apart, but a macro's value may hold spaces."""
    lists = ([flag] if flag.startswith("-D") else re.split(r" +(?=-)", flag) for flag in flags)
    return tuple(part for parts in lists for part in parts)


def _quantity(value: object) -> object:
    if isinstance(value, str):
        expressions.parse(value)
    elif not isinstance(value, int | float):
        raise ValueError(f"{value!r} is neither a number nor an expression in quotes.")
    return value


def _fill(value: object) -> object:
    if isinstance(value, int | float) or (value := _lower_case(value)) in ("random", "ramp"):
        return value
    raise ValueError(f'{value!r} is no fill. Use "random", "ramp" or a number without quotes.')


def _parameter_values(values: object) -> object:
    if not isinstance(values, list | tuple) or not values:
        raise ValueError("give a list of values, such as [16, 32, 64].")
    for value in values:
        if not isinstance(value, Value) or (isinstance(value, float) and not math.isfinite(value)):
            raise ValueError(f"{value!r} is not a finite number, a string or a boolean.")
        _line(str(value))
    return list({repr(value): value for value in values}.values())


Language = Literal["c", "c++", "fortran", "opencl", "cuda"]
Role = Literal["in", "out", "inout", "scratch"]
Identifier = Annotated[str, AfterValidator(_identifier)]
Line = Annotated[str, AfterValidator(_line)]
Description = Annotated[str, Field(max_length=10_000)]
Tags = Annotated[tuple[Annotated[Line, Field(max_length=100)], ...], Field(max_length=100)]
InnerPath = Annotated[str, AfterValidator(_inner_path)]
Quantity = Annotated[Value, BeforeValidator(_quantity)]
Extents = Annotated[tuple[Quantity, ...], Field(min_length=1, max_length=3)]
Offset = Annotated[int, Field(ge=0, lt=1 << 62)]
Memory = Literal["constant", "value", "indirect"]
Tolerance = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, ser_json_inf_nan="constants"
    )


class Argument(Table):
    """A scalar, which has a `value`, or an array, which has a `shape`."""

    name: Identifier
    type: Annotated[str, AfterValidator(_type_name)]
    value: Quantity | None = None
    shape: Annotated[tuple[Quantity, ...], Field(min_length=1, max_length=8)] | None = None
    role: Annotated[Role, BeforeValidator(_lower_case)] | None = None
    file: InnerPath | None = None
    fill: Annotated[Value, BeforeValidator(_fill)] | None = None
    range: tuple[Quantity, Quantity] | None = None
    expected: InnerPath | None = None
    rtol: Tolerance | None = None
    atol: Tolerance | None = None
    perturb: bool = True
    memory: Annotated[Memory, BeforeValidator(_lower_case)] | None = None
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


class Launch(Table):
    global_: Extents = Field(alias="global")
    local: Extents | None = None
    shared_bytes: Quantity = 0
    offset: tuple[Offset, ...] = ()

    @model_validator(mode="after")
    def _check_dimensions_agree(self) -> Self:
        if self.local is not None and len(self.local) != len(self.global_):
            raise ValueError(
                f"global has {len(self.global_)} dimensions and local has {len(self.local)}. "
                "Give both the same number."
            )
        if len(self.offset) not in (0, len(self.global_)):
            raise ValueError("offset needs one number for each dimension of global.")
        return self


class Step(Table):
    """A launch, which has an `entry`, or a block of further `steps`."""

    entry: Annotated[str, AfterValidator(_entry)] | None = None
    arguments: tuple[Annotated[str, BeforeValidator(_quantity)], ...] = ()
    values: dict[Identifier, Quantity] = Field(default_factory=dict)
    launch: Launch | None = None
    steps: tuple["Step", ...] = ()
    when: Quantity = True
    repeat: Quantity = 1
    counter: Identifier | None = None
    while_: Identifier | None = Field(None, alias="while")

    @property
    def launching(self) -> Iterator["Step"]:
        """Itself, or the launches in it."""
        yield from [self] if self.entry else (one for s in self.steps for one in s.launching)

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if bool(self.entry) == bool(self.steps) or bool(self.entry) != bool(self.launch):
            raise ValueError("give a step either an entry and a launch, or steps of its own.")
        if self.while_ and self.repeat == 1:
            raise ValueError("a step with while needs repeat, the most rounds that it may take.")
        return self


class Tuning(Table):
    constraints: tuple[Annotated[str, BeforeValidator(_quantity)], ...] = ()
    parameters: dict[
        Identifier, Annotated[tuple[Value, ...], BeforeValidator(_parameter_values)]
    ] = Field(default_factory=dict, max_length=200)
    groups: tuple[tuple[str, ...], ...] = ()

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        for name, count in Counter(name for group in self.groups for name in group).items():
            if name not in self.parameters:
                advice = did_you_mean(name, self.parameters)
                raise ValueError(f'groups: "{name}" is no parameter.{advice}')
            if count > 1:
                raise ValueError(f'groups: "{name}" is in two. Leave a shared one out of all.')
        return self


class Origin(Table):
    """Where in a program the codelet was cut from."""

    program: Line
    file: Line
    lines: tuple[int, int]
    function: Line
    share: Annotated[float, Field(ge=0, le=1)]
    """Of the program's run time."""
    call_seconds: Annotated[float, Field(ge=0)]
    """What the captured call took there."""
    launch: Line | None = None
    """For a kernel. Like the places below, it reads "FILE:LINE: text"."""
    local: tuple[Line, ...] = ()
    """The lines that set the group's shape, and then the constants that those name."""
    total: tuple[Line, ...] = ()
    build: Line | None = None
    macros: dict[Identifier, Line] = Field(default_factory=dict)


class Manifest(Table):
    format: Literal[1] = 1
    name: Annotated[str, AfterValidator(checked_name)]
    description: Description = ""
    tags: Tags = ()
    language: Annotated[Language, BeforeValidator(_lower_case)]
    sources: Annotated[tuple[InnerPath, ...], Field(min_length=1)]
    entry: Annotated[str, AfterValidator(_entry)]
    wrapper: InnerPath | None = None
    image: InnerPath | None = None
    returned: InnerPath | None = None
    threads: Annotated[int, Field(ge=1, le=4096)] | None = None
    compiler: Annotated[Line, Field(min_length=1)] | None = None
    flags: Annotated[tuple[Line, ...], AfterValidator(separate_flags)] | None = None
    includes: tuple[Annotated[str, AfterValidator(_path)], ...] = ()
    libraries: tuple[Line, ...] = ()
    parts: dict[Annotated[InnerPath, AfterValidator(_part)], tuple[Line, ...]] = Field(
        default_factory=dict, max_length=100
    )
    sizes: dict[Identifier, int] = Field(default_factory=dict)
    arguments: Annotated[tuple[Argument, ...], Field(max_length=250)] = ()
    launch: Launch | None = None
    steps: Annotated[tuple[Step, ...], Field(max_length=100)] = ()
    tuning: Tuning = Field(default_factory=Tuning)
    origin: Origin | None = None

    @property
    def is_native(self) -> bool:
        return self.language in NATIVE_LANGUAGES

    @property
    def launches(self) -> list[Launch]:
        in_steps = (one.launch for step in self.steps for one in step.launching)
        return list(filter(None, (self.launch, *in_steps)))

    @property
    def passed(self) -> list[Argument]:
        """The arguments that the entry has parameters for."""
        return [a for a in self.arguments if a.memory not in ("constant", "indirect")]

    @property
    def may_overlap(self) -> bool:
        """Whether the kernel could reach an output by way of another array in its block."""
        blocks = Counter(a.block[0] for a in self.arguments if a.block and a.memory is None)
        return any(a.block and a.is_output and blocks[a.block[0]] > 1 for a in self.arguments)

    @model_validator(mode="before")
    @classmethod
    def _take_entry_from_steps(cls, data: Any) -> Any:
        step = data
        with contextlib.suppress(LookupError, TypeError):
            while "entry" not in step:
                step = step["steps"][0]
            return {**data, "entry": step["entry"]}
        return data

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if twice := [
            n for n, count in Counter(a.name for a in self.arguments).items() if count > 1
        ]:
            raise ValueError(f'two arguments are named "{twice[0]}". Rename one.')
        if both := sorted(self.sizes.keys() & self.tuning.parameters.keys()):
            raise ValueError(f'"{both[0]}" is both a size and a parameter. Rename one.')
        if self.language == "fortran" and "::" in self.entry:
            raise ValueError("entry: CTI finds the module itself. Give the procedure's name alone.")
        if self.language == "c" and (
            cpp := [s for s in self.sources if s.endswith((".cpp", ".cc"))]
        ):
            raise ValueError(f'sources: {cpp[0]} is C++. Set language = "c++".')
        if self.is_native and self.launches:
            raise ValueError("[launch] and steps are for OpenCL and CUDA kernels. Remove them.")
        if self.steps and self.launch:
            raise ValueError("each of the steps has its own launch. Remove the table [launch].")
        if self.language != "cuda" and any(a.memory == "constant" for a in self.arguments):
            raise ValueError('memory = "constant" is for CUDA. Remove it, and pass the array.')
        if self.language != "cuda" and any(launch.shared_bytes for launch in self.launches):
            raise ValueError('shared_bytes is for CUDA. Pass a "scratch" array as local memory.')
        if self.language != "opencl" and any(launch.offset for launch in self.launches):
            raise ValueError("[launch]: offset is for OpenCL. Pass it as an argument.")
        self._check_memory()
        if not self.is_native and not self.launches:
            raise ValueError('a kernel needs a [launch] table, with global = ["n"], for example.')
        if not self.is_native and self.wrapper is not None:
            raise ValueError('"wrapper" is for C, C++ and Fortran. Remove it.')
        if self.parts and not self.is_native:
            raise ValueError("[parts] is for C, C++ and Fortran. Remove it.")
        if self.image is not None and self.wrapper is None:
            raise ValueError('an "image" needs a "wrapper", which passes the entry its parameters.')
        if self.language == "cuda" and any(launch.local is None for launch in self.launches):
            raise ValueError("[launch]: CUDA needs a block size. Add local = [256], for example.")
        return self

    def _check_memory(self) -> None:
        on_device = {
            a.name for a in self.arguments if a.is_array and a.memory in (None, "indirect")
        }
        for one in self.arguments:
            if self.is_native and (one.block or one.memory == "indirect"):
                raise ValueError(
                    f'argument "{one.name}": blocks and indirect memory are for kernels.'
                )
            if one.pointers and self.language != "cuda":
                raise ValueError(f'argument "{one.name}": "pointers" is for CUDA. Remove it.')
            if lost := [name for _, name, _ in one.pointers if name not in on_device]:
                advice = did_you_mean(lost[0], on_device) or ' Add it, with memory = "indirect".'
                raise ValueError(
                    f'argument "{one.name}": pointers: "{lost[0]}" is no array.{advice}'
                )
