"""What only the program's compiler can tell: what it is, and what it makes of a source."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from cti.cache import scratch
from cti.codelet.codelet import Codelet
from cti.execution import process

SECONDS = 300
PROBE = Path(__file__).with_name("templates") / "probe.c"
THROWS = re.compile(r"__cxa_(re)?throw|__throw_out_of_range")
NOT_INLINED = re.compile(r" -> (?!std::basic_[io]stream)(.*)/\d+, optimization level")
FUSED = re.compile(r"^\s+vfn?m(add|sub)", re.MULTILINE)


@dataclass(frozen=True)
class Compiler:
    """Under one choice of instructions."""

    family: Literal["gcc", "clang", "other"]
    major: int
    macros: frozenset[str]

    @property
    def has_fma(self) -> bool:
        return bool({"__FMA__", "__FMA4__", "__FP_FAST_FMA", "__ARM_FEATURE_FMA"} & self.macros)


@dataclass(frozen=True)
class Assembly:
    error: str = ""
    fuses: bool = False
    throws: bool = False
    not_inlined: frozenset[str] = frozenset()
    """The functions that gcc left as calls, because their options differ from the caller's."""


def compiler(codelet: Codelet) -> Compiler:
    """Its macros see through wrappers such as mpicc."""
    listed = _probe(str(codelet.compiler), "-E", "-dM", *machine_flags(codelet.flags))
    macros = dict(re.findall(r"#define (\w+) (.*)", listed))
    if "__clang_major__" in macros:
        return Compiler("clang", int(macros["__clang_major__"]), frozenset(macros))
    if "__GNUC__" in macros and not {"__INTEL_COMPILER", "__NVCOMPILER"} & macros.keys():
        return Compiler("gcc", int(macros["__GNUC__"]), frozenset(macros))
    return Compiler("other", 0, frozenset(macros))


def prefers_512_bits(codelet: Codelet) -> bool:
    return "%zmm" in _probe(str(codelet.compiler), "-S", "-O3", *machine_flags(codelet.flags))


def machine_flags(flags: Sequence[str]) -> list[str]:
    return [flag for flag in flags if flag.startswith("-m") and not flag.startswith("-mllvm")]


def assembly(codelet: Codelet) -> Assembly:
    command = [*shlex.split(str(codelet.compiler)), *codelet.flags, "-g0", "-fno-lto", "-I."]
    command += [f"-I{folder}" for folder in codelet.manifest.includes]
    command += [f"-D{name}={value}" for name, value in codelet.macros.items()]
    if compiler(codelet).family == "gcc":
        command.append("-fopt-info-inline-missed=stdout")
    listing = ""
    with scratch() as folder:
        codelet.write_code(folder)
        for unit in (unit for unit in codelet.units if unit != codelet.manifest.wrapper):
            words = [*command, "-S", unit, "-o", "listing.s"]
            try:
                done = process.run(words, seconds=SECONDS, folder=folder)
            except process.ChildError as error:
                return Assembly(f"the compiler {error}.")
            if done.code != 0:
                first = re.search(r"(?im)^.*\berror\b.*", done.log)
                return Assembly(first[0] if first else done.log.strip() or "the compiler failed.")
            listing += done.output + (folder / "listing.s").read_text(errors="replace")
    fuses, throws = bool(FUSED.search(listing)), bool(THROWS.search(listing))
    return Assembly("", fuses, throws, frozenset(NOT_INLINED.findall(listing)))


@cache
def _probe(command: str, *flags: str) -> str:
    words = [*shlex.split(command), *flags, "-x", "c", str(PROBE), "-o", "-"]
    return process.run(words, seconds=SECONDS).output
