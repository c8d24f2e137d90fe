"""The schema of codelet.toml as a whole, and the rules between its tables."""

import contextlib
import math
import re
import unicodedata
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cti.codelet.argument import Argument
from cti.codelet.expressions import Value
from cti.codelet.launch import Launch, Step
from cti.codelet.schema import (
    AnyPath,
    Entry,
    Expression,
    Identifier,
    InnerPath,
    Line,
    Table,
    lower_case,
    printable,
)
from cti.errors import did_you_mean

FILE_NAME = "codelet.toml"
NATIVE_LANGUAGES = ("c", "c++", "fortran")
PART_SUFFIXES = (".ispc", ".comp", ".cpp")


def checked_name(written: str) -> str:
    name = unicodedata.normalize("NFC", written.strip())
    if not re.fullmatch(r"\w[\w .+()-]{0,99}", name):
        raise ValueError(
            f'"{written}" cannot be a name. Use up to 100 letters, digits, spaces and . _ + - ( ), '
            "with a letter or digit first."
        )
    return name


def _part(path: str) -> str:
    if not path.endswith(PART_SUFFIXES) or path.startswith("-"):
        raise ValueError(f'"{path}" cannot be a part. Name a {" or ".join(PART_SUFFIXES)} file.')
    return path


def separate_flags(flags: tuple[str, ...]) -> tuple[str, ...]:
    """Several in one string are taken apart, but a macro's value may hold spaces."""
    lists = ([flag] if flag.startswith("-D") else re.split(r" +(?=-)", flag) for flag in flags)
    return tuple(part for parts in lists for part in parts)


def _parameter_values(values: object) -> object:
    if not isinstance(values, list | tuple) or not values:
        raise ValueError("give a list of values, such as [16, 32, 64].")
    for value in values:
        if not isinstance(value, Value) or (isinstance(value, float) and not math.isfinite(value)):
            raise ValueError(f"{value!r} is not a finite number, a string or a boolean.")
        printable(str(value))
    return list({repr(value): value for value in values}.values())


Language = Literal["c", "c++", "fortran", "opencl", "cuda"]
Description = Annotated[str, Field(max_length=10_000)]
Tags = Annotated[tuple[Annotated[Line, Field(max_length=100)], ...], Field(max_length=100)]


class Tuning(Table):
    constraints: tuple[Expression, ...] = ()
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
    language: Annotated[Language, BeforeValidator(lower_case)]
    sources: Annotated[tuple[InnerPath, ...], Field(min_length=1)]
    entry: Entry
    wrapper: InnerPath | None = None
    image: InnerPath | None = None
    returned: InnerPath | None = None
    threads: Annotated[int, Field(ge=1, le=4096)] | None = None
    compiler: Annotated[Line, Field(min_length=1)] | None = None
    flags: Annotated[tuple[Line, ...], AfterValidator(separate_flags)] | None = None
    includes: tuple[AnyPath, ...] = ()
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
