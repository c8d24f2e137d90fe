"""The schema of codelet.toml as a whole, and the rules between its tables."""

import contextlib
import math
import re
import shlex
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
    Listed,
    Table,
    printable,
)
from cti.errors import did_you_mean

FILE_NAME = "codelet.toml"
MAX_ARGUMENTS, MAX_PARAMETERS, MAX_STEPS = 250, 200, 100
MAX_NAME_CHARACTERS, MAX_DESCRIPTION_CHARACTERS, MAX_TAGS = 100, 10_000, 100
LANGUAGE_SPELLINGS = {"cpp": "c++", "cxx": "c++", "cl": "opencl", "cu": "cuda"}
NATIVE_LANGUAGES = ("c", "c++", "fortran")
PART_SUFFIXES = (".ispc", ".comp", ".cpp")


def checked_name(written: str) -> str:
    name = unicodedata.normalize("NFC", written.strip())
    if len(name) > MAX_NAME_CHARACTERS or not re.fullmatch(r"\w[\w .+()-]*", name):
        raise ValueError(
            f'"{written}" cannot be a name. Use up to {MAX_NAME_CHARACTERS} letters, digits, '
            "spaces and . _ + - ( ), with a letter or digit first."
        )
    return name


def name_like(stem: str) -> str:
    """A name for the codelet that comes from a file."""
    composed = unicodedata.normalize("NFC", stem)
    return re.sub(r"^\W+|[^\w .+()-]", "_", composed)[:MAX_NAME_CHARACTERS].strip() or "_"


def _part(path: str) -> str:
    if not path.endswith(PART_SUFFIXES) or path.startswith("-"):
        raise ValueError(f'"{path}" cannot be a part. Name a {" or ".join(PART_SUFFIXES)} file.')
    return path


def separate_flags(flags: tuple[str, ...]) -> tuple[str, ...]:
    """Several in one string are taken apart, but a macro's value may hold spaces."""
    lists = ([flag] if flag.startswith("-D") else re.split(r" +(?=-)", flag) for flag in flags)
    return tuple(part for parts in lists for part in parts)


def _flag_list(flags: object) -> object:
    return shlex.split(flags) if isinstance(flags, str) else flags


def _language(written: object) -> object:
    """Also takes "OpenCL C", "cpp" and "F90". A version, as in "C++17", belongs in the flags."""
    if not isinstance(written, str):
        return written
    word = re.sub(r"(?<=cl)c$|(?<=cuda)c(\+\+)?$", "", "".join(written.lower().split()))
    word = re.sub(r"^f(ortran)?\d+$", "fortran", word)
    return LANGUAGE_SPELLINGS.get(word, word)


def _parameter_values(values: object) -> object:
    if not isinstance(values, list | tuple) or not values:
        raise ValueError("give a list of values, such as [16, 32, 64].")
    for value in values:
        if not isinstance(value, Value) or (isinstance(value, float) and not math.isfinite(value)):
            raise ValueError(f"{value!r} is not a finite number, a string or a boolean.")
        printable(str(value))
    return list({repr(value): value for value in values}.values())


Language = Literal["c", "c++", "fortran", "opencl", "cuda"]
Flags = Annotated[tuple[Line, ...], BeforeValidator(_flag_list), AfterValidator(separate_flags)]
Description = Annotated[str, Field(max_length=MAX_DESCRIPTION_CHARACTERS)]
Tag = Annotated[Line, Field(max_length=MAX_NAME_CHARACTERS)]
Tags = Annotated[Listed[Tag], Field(max_length=MAX_TAGS)]


class Tuning(Table):
    constraints: tuple[Expression, ...] = ()
    parameters: dict[
        Identifier, Annotated[tuple[Value, ...], BeforeValidator(_parameter_values)]
    ] = Field(default_factory=dict, max_length=MAX_PARAMETERS)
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
    line_numbers: dict[Line, tuple[tuple[int, int], ...]] = Field(default_factory=dict)
    """For each file, where lines were taken out: a line here, and its number in the program."""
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
    language: Annotated[Language, BeforeValidator(_language)]
    sources: Annotated[Listed[InnerPath], Field(min_length=1)]
    entry: Entry
    wrapper: InnerPath | None = None
    image: InnerPath | None = None
    returned: InnerPath | None = None
    threads: Annotated[int, Field(ge=1, le=4096)] | None = None
    compiler: Annotated[Line, Field(min_length=1)] | None = None
    flags: Flags | None = None
    includes: Listed[AnyPath] = ()
    libraries: Listed[Line] = ()
    parts: dict[Annotated[InnerPath, AfterValidator(_part)], tuple[Line, ...]] = Field(
        default_factory=dict, max_length=100
    )
    sizes: dict[Identifier, int] = Field(default_factory=dict)
    arguments: Annotated[tuple[Argument, ...], Field(max_length=MAX_ARGUMENTS)] = ()
    launch: Launch | None = None
    steps: Annotated[tuple[Step, ...], Field(max_length=MAX_STEPS)] = ()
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
        self._check_names()
        self._check_language()
        self._check_launches()
        self._check_memory()
        return self

    def _check_names(self) -> None:
        counts = Counter(argument.name for argument in self.arguments)
        if twice := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f'two arguments are named "{twice[0]}". Rename one.')
        if both := sorted(self.sizes.keys() & self.tuning.parameters.keys()):
            raise ValueError(f'"{both[0]}" is both a size and a parameter. Rename one.')

    def _check_language(self) -> None:
        if self.language == "fortran" and "::" in self.entry:
            raise ValueError("entry: CTI finds the module itself. Give the procedure's name alone.")
        in_cpp = [path for path in self.sources if path.lower().endswith((".cpp", ".cc", ".cxx"))]
        if self.language == "c" and in_cpp:
            raise ValueError(f'sources: {in_cpp[0]} is C++. Set language = "c++".')
        if not self.is_native and self.wrapper is not None:
            raise ValueError('"wrapper" is for C, C++ and Fortran. Remove it.')
        if not self.is_native and self.parts:
            raise ValueError("[parts] is for C, C++ and Fortran. Remove it.")
        if self.image is not None and self.wrapper is None:
            raise ValueError('an "image" needs a "wrapper", which passes the entry its parameters.')

    def _check_launches(self) -> None:
        if self.is_native and self.launches:
            raise ValueError("[launch] and steps are for OpenCL and CUDA kernels. Remove them.")
        if not self.is_native and not self.launches:
            raise ValueError('a kernel needs a [launch] table, with global = ["n"], for example.')
        if self.steps and self.launch:
            raise ValueError("each of the steps has its own launch. Remove the table [launch].")
        if self.language != "cuda" and any(launch.shared_bytes for launch in self.launches):
            raise ValueError('shared_bytes is for CUDA. Pass a "scratch" array as local memory.')
        if self.language != "opencl" and any(launch.offset for launch in self.launches):
            raise ValueError("[launch]: offset is for OpenCL. Pass it as an argument.")
        if self.language == "cuda" and any(launch.local is None for launch in self.launches):
            raise ValueError("[launch]: CUDA needs a block size. Add local = [256], for example.")

    def _check_memory(self) -> None:
        if self.language != "cuda" and any(a.memory == "constant" for a in self.arguments):
            raise ValueError('memory = "constant" is for CUDA. Remove it, and pass the array.')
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
