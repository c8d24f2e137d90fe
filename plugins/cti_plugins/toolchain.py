"""The native compilers on this machine, and the flags that a codelet's sources need."""

import functools
import os
import re
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cti import cache
from cti.codelet.codelet import Codelet
from cti.errors import UnavailableError
from cti.execution import process
from cti.plugin.protocols import Finding

Family = Literal["gcc", "clang", "other"]

DRIVERS: dict[tuple[Family, str], str] = {
    ("gcc", "c"): "gcc",
    ("gcc", "c++"): "g++",
    ("gcc", "fortran"): "gfortran",
    ("clang", "c"): "clang",
    ("clang", "c++"): "clang++",
}
VERSION_SECONDS = 15
USUAL = re.compile(r"(gcc|g\+\+|gfortran|clang|clang\+\+)(-\d+)?")


@dataclass(frozen=True)
class Compiler:
    command: str
    """As a manifest writes it; a site's wrapper may take several words."""
    family: Family
    version: str

    @property
    def words(self) -> list[str]:
        return shlex.split(self.command)


def identify(command: str) -> Compiler:
    """Asks the compiler what it is, which sees through wrappers such as mpicc."""
    return _identify(command, os.environ.get("PATH", ""))


def find(family: Family, language: str) -> Compiler | None:
    """The family's compiler for a language: gcc as on the PATH, or the newest clang there."""
    driver = DRIVERS.get((family, language))
    if driver is None:
        return None
    found = [identify(driver)] if shutil.which(driver) else []
    if family == "clang" and (numbered := _highest_numbered(driver, *os.get_exec_path())):
        found.append(identify(numbered))
    return max((c for c in found if c.family == family), key=_major_version, default=None)


def c_compiler() -> Compiler:
    """A C compiler for CTI's own code."""
    return identify(next(filter(shutil.which, ("gcc", "cc", "clang")), "gcc"))


def has_openmp(compiler: Compiler) -> bool:
    """Whether it can link with -fopenmp. clang's run-time library is a package of its own."""
    command = [*compiler.words, "-fopenmp", "-x", "c", "probe", "-o", "probe.out"]

    def probe(folder: Path) -> None:
        (folder / "probe").write_text("int main(void) { return 0; }\n")
        (folder / "code").write_text(str(process.run(command, seconds=60, folder=folder).code))

    return (probed(compiler, "openmp", command, probe) / "code").read_text() == "0"


def probed(compiler: Compiler, kind: str, key: object, probe: Callable[[Path], object]) -> Path:
    """What a compiler can do. Of a usual one, that holds for every codelet, confined or not."""
    keep = cache.common_entry if USUAL.fullmatch(compiler.command) else cache.entry
    return keep(kind, [key, compiler.version], probe)


def diagnose(subject: str, family: Family, language: str) -> Finding:
    compiler, driver = find(family, language), DRIVERS[family, language]
    if compiler is None and family == "gcc" and shutil.which(driver):
        compiler = identify(driver)  # On macOS, it is clang.
    detail = compiler.version if compiler else f"{_how_to_install(driver)}."
    return Finding(subject, bool(compiler), detail, is_essential=driver == "gcc")


def compile_flags(codelet: Codelet) -> list[str]:
    """The codelet's flags, include folders and parameters, for a build in its folder."""
    flags = [*codelet.flags, "-I.", *(f"-I{folder}" for folder in codelet.manifest.includes)]
    if codelet.language == "fortran" and codelet.macros:
        flags.append("-cpp")
    return flags + [f"-D{name}={value}" for name, value in codelet.macros.items()]


@functools.lru_cache(maxsize=256)
def _identify(command: str, search_path: str) -> Compiler:
    try:
        words = shlex.split(command)
    except ValueError:
        words = []
    if not words or shutil.which(words[0], path=search_path) is None:
        install = _how_to_install(command) if USUAL.fullmatch(command) else "Load its module"
        raise UnavailableError(
            f'The compiler "{command}" is not on the PATH. {install}, '
            'or set "compiler" in codelet.toml.'
        )
    try:
        answer = process.run([*words, "--version"], seconds=VERSION_SECONDS)
    except process.ChildError:
        return Compiler(command, "other", "")
    text = (answer.output + answer.log).strip()
    is_gcc = "Free Software Foundation" in text
    family: Family = "gcc" if is_gcc else "clang" if "clang version" in text else "other"
    return Compiler(command, family, text.partition("\n")[0][:200])


def _how_to_install(driver: str) -> str:
    return f"Install {driver} (on Debian: apt install {driver.replace('clang++', 'clang')})"


@functools.cache
def _highest_numbered(driver: str, *folders: str) -> str | None:
    """Debian and its kin install versions side by side, as clang-19."""
    programs = (p for folder in folders for p in Path(folder).glob(f"{driver}-[0-9]*"))
    numbers = [program.name.rpartition("-")[2] for program in programs if shutil.which(program)]
    highest = max(map(int, filter(str.isdecimal, numbers)), default=None)
    return None if highest is None else f"{driver}-{highest}"


def _major_version(compiler: Compiler) -> int:
    match = re.search(r"(\d+)\.\d", compiler.version)
    return int(match[1]) if match else 0
