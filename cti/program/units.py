"""What a recorded compiler command says: its sources, their flags, and what it links."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cti.codelet.includes import HEADER_SUFFIXES
from cti.program import nvcc, response_files

SUFFIXES = {
    "c": (".c",),
    "c++": (".cc", ".cpp", ".cxx", ".c++", ".C", ".cp", ".CPP"),
    "cuda": (".cu",),
    "fortran": tuple(
        spelling
        for suffix in (".f", ".for", ".ftn", ".f77", ".f90", ".f95", ".f03", ".f08", ".fpp")
        for spelling in (suffix, suffix.upper())
    ),
}
PLAIN_NAMES = {"cc": "gcc", "c++": "g++", "f77": "gfortran", "f95": "gfortran"}
HEADING = rb"(?im)^(?:\xef\xbb\xbf)?[ \t]*%b\s"
FOLDERS = ("-I", "-isystem", "-iquote", "-idirafter", "-J")
WITH_VALUE = (
    *FOLDERS, "-D", "-U", "-L", "-l", "-o", "-x", "-include", "-imacros", "-MF", "-MT", "-MQ",
    "-Xlinker", "-mllvm", "-Xclang", "--param", "-u", "-T", "-z", "-Xpreprocessor",
)  # fmt: skip
NO_LINK = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"}
SHAPES_CODE = re.compile(r"-(O|D|U|m|f|std=|ansi|pthread|cpp|nocpp|-param|-std=)")
ONLY_REPORTS = re.compile(
    r"-f(opt-info|dump|diagnostics|message|color|save-|stack-usage|profile|test-coverage|syntax"
    r"|tree-vectorizer-verbose|(file|debug|macro)-prefix-map|max-errors|sanitize|preprocessed)"
)


@dataclass(frozen=True)
class Unit:
    """One source, as the program's build compiles it."""

    source: Path
    language: str
    compiler: str
    flags: tuple[str, ...]
    """Those that shape the code, without folders, warnings and outputs."""
    includes: tuple[Path, ...]
    forced: tuple[Path, ...]
    """The headers that `-include` puts before it."""
    folder: Path
    """Where the compiler ran."""

    @property
    def is_module(self) -> bool:
        """Others may need its constants and types, though nothing of it is linked."""
        if self.language != "fortran":
            return False
        text = self.source.read_bytes()
        has_program = re.search(HEADING % b"program", text)
        return not has_program and bool(re.search(HEADING % b"module", text))


@dataclass(frozen=True)
class Command:
    units: tuple[Unit, ...]
    libraries: tuple[str, ...]
    """`-l` and `-L` options and the paths of libraries, if it links."""
    output: Path | None
    links: bool


def language_of(path: str | Path) -> str | None:
    suffix = Path(path).suffix
    return next((language for language, known in SUFFIXES.items() if suffix in known), None)


def is_code(path: Path) -> bool:
    return bool(language_of(path)) or path.suffix in HEADER_SUFFIXES


def is_installed(path: Path) -> bool:
    """Whether a header belongs to a library on this machine, and not to the program."""
    return path.parts[1:2] in (("usr",), ("opt",), ("nix",))


def parse(folder: Path, words: Sequence[str]) -> Command:
    compiler, is_nvcc = _short_name(folder, words[0]), Path(words[0]).name == "nvcc"
    options = list((nvcc.options if is_nvcc else _options)(folder, words[1:], set()))
    given = {option for option, _ in options}

    def paths(*wanted: str) -> tuple[Path, ...]:
        found = (_resolved(folder / value) for option, value in options if option in wanted)
        return tuple(dict.fromkeys(found))

    flags = [
        word
        for option, value in options
        if (nvcc.SHAPES_CODE if is_nvcc else SHAPES_CODE).match(option)
        if not ONLY_REPORTS.match(option)
        for word in ([option, value] if option in ("-mllvm", "--param") else [option + value])
    ]
    forced = tuple(path for path in paths("-include", "-imacros") if os.path.isfile(path))  # noqa: PTH113
    units = []
    for path in paths("") if given.isdisjoint(("-E", "-M", "-MM")) else ():
        language = "cuda" if ("-x", "cu") in options and language_of(path) else language_of(path)
        # nvcc hands other sources to the host's compiler, whose command is recorded too.
        if language and is_nvcc == (language == "cuda"):
            language = "c++" if language == "c" and "++" in compiler else language
            units.append(Unit(path, language, compiler, (*flags,), paths(*FOLDERS), forced, folder))
    libraries = [
        *(f"-L{path}" for path in paths("-L")),
        *(str(path) for path in paths("") if {".a", ".so"} & set(path.suffixes)),
        *(f"-l{value}" for option, value in options if option == "-l"),
    ]
    links = given.isdisjoint(nvcc.NO_LINK if is_nvcc else NO_LINK)
    output = next(iter(paths("-o")), folder / "a.out" if links else None)
    return Command(tuple(units), tuple(libraries) if links else (), output, links)


def _options(folder: Path, words: Sequence[str], read: set[Path]) -> Iterator[tuple[str, str]]:
    """Each option with its value, whether attached or not. A file's option is empty."""
    remaining = iter(words)
    for word in remaining:
        if word.startswith("@"):
            yield from _options(folder, response_files.words_in(folder / word[1:], read), read)
        elif word in WITH_VALUE:
            yield word, next(remaining, "")
        elif attached := re.fullmatch(r"(-[IDULlJo]|-isystem|-iquote)(.+)", word, re.DOTALL):
            yield attached[1], attached[2]
        else:
            yield (word, "") if word.startswith("-") else ("", word)


def _short_name(folder: Path, compiler: str) -> str:
    """The name that finds the same compiler on the PATH, so that a codelet can travel."""
    found = _resolved(folder / compiler if "/" in compiler else Path(shutil.which(compiler) or ""))
    name = Path(compiler).name
    clang = "clang++" if "++" in name else "clang"
    for short in (PLAIN_NAMES[name], clang, name) if name in PLAIN_NAMES else (name,):
        if (path := shutil.which(short)) and _resolved(Path(path)) == found:
            return short
    return os.path.normpath(folder / compiler) if "/" in compiler else compiler


def _resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))
