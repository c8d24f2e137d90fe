"""A codelet's sources as a Program. Parsers can crash or hang, so they run in a child."""

import functools
import hashlib
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from cti import cache
from cti.codelet import includes
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.execution import process
from cti.source import serial
from cti.source.program import TOO_DEEP, Problem, Program
from cti.source.request import Request

if TYPE_CHECKING:
    from cti.source.classes.description import Class

SECONDS = 120
ASKS_FOR_INSTRUCTIONS = re.compile(r"__(AVX|SSE|FMA|ARM)|intrin")
WITH_VALUE = ("-D", "-U", "-I", "-include", "-isystem", "-iquote")
MEANINGFUL = re.compile(
    rf"({'|'.join(WITH_VALUE)}|--?std=|-cl-std=|-ffixed-line-length-).+"
    r"|-fopenmp|-f(un)?signed-char"
    r"|-cpp|-f(free|fixed)-form|-fdefault-(real|double|integer)-8|-fno-automatic"
    r"|-march=native|-m(avx|avx2|avx512f|fma|sse4\.[12])"
)


@dataclass
class _Attempt:
    """Profilers and techniques ask for one parse at the same time, and many times over."""

    turn: threading.Lock = field(default_factory=threading.Lock)
    overrun: Program | None = None
    """The answer, once it has run past its time limit."""


def read(codelet: Codelet) -> Program:
    """The entry and what it reaches. What went wrong is in `problems`, and is never raised."""
    manifest = codelet.manifest
    flags = [
        *meaningful_flags(codelet),
        *(f"-I{folder}" for folder in manifest.includes),
        *(f"-D{name}={value}" for name, value in codelet.macros.items()),
    ]
    request = Request(
        manifest.language,
        manifest.sources,
        manifest.entry,
        parser_flags(flags),
        has_parameters=bool(codelet.macros),
    )
    outside = includes.outside_stamps(manifest)
    program = answer(request, codelet.code, outside)
    if not program.is_overloaded:  # Then one parse serves, whatever arguments it is given.
        return program
    arguments = tuple((argument.type, len(argument.shape or ())) for argument in manifest.arguments)
    return answer(replace(request, arguments=arguments), codelet.code, outside)


def answer(request: Request, files: Mapping[str, File], outside: object = ()) -> Program:
    """The key leaves out optimization flags, so that most recipes share their baseline's parse."""
    asked = serial.dumps(request)

    def parse(folder: Path) -> None:
        with cache.scratch() as work:
            for path, file in files.items():
                file.copy_to(work / path)
            (folder / "program.json").write_text(_ask(asked, work))

    key = [version(), asked, {path: file.digest for path, file in files.items()}, outside]
    with (attempt := _attempt(repr(key))).turn:
        try:
            return attempt.overrun or _load(cache.entry("program", key, parse) / "program.json")
        except process.ChildTimeoutError:
            reason = f"the parser takes over {SECONDS} s. Leave out the sources that are not needed"
            attempt.overrun = Program(problems=(Problem(reason),))
            return attempt.overrun
        except process.ChildError as error:
            return Program(problems=(_failure(error),))


def read_class(request: Request) -> "Class":
    """In place and never from the cache, since its sources may include any file."""
    from cti.source.classes.description import Class

    try:
        return serial.loads(_ask(serial.dumps(request), Path.cwd()), Class)
    except process.ChildError as error:
        return Class(problems=(_failure(error),))
    except RecursionError:
        return Class(problems=(Problem(TOO_DEEP),))


@functools.lru_cache(maxsize=64)
def _attempt(key: str) -> _Attempt:
    return _Attempt()


def _ask(asked: str, folder: Path) -> str:
    command = process.python_module("cti.source.child", asked)
    finished = process.run(command, seconds=SECONDS, folder=folder)
    if finished.code != 0:
        raise process.ChildError(process.describe_ending(finished.code), finished.log)
    return finished.output


def _failure(error: process.ChildError) -> Problem:
    last_words = error.log.strip().splitlines()[-1:]
    if "RecursionError" in "".join(last_words):
        return Problem(TOO_DEEP)
    return Problem(": ".join([f"the parser {error}", *last_words]))


def meaningful_flags(codelet: Codelet) -> tuple[str, ...]:
    """Those that can change what the source means. A choice of instructions seldom does."""
    asks = any(ASKS_FOR_INSTRUCTIONS.search(file.text()) for file in codelet.code.values())
    return tuple(flag for flag in parser_flags(codelet.flags) if asks or not flag.startswith("-m"))


def parser_flags(flags: Iterable[str]) -> tuple[str, ...]:
    return tuple(flag for flag in attached(iter(flags), WITH_VALUE) if MEANINGFUL.fullmatch(flag))


def attached(flags: Iterator[str], options: tuple[str, ...]) -> Iterator[str]:
    """`-I folder` as `-Ifolder`."""
    for flag in flags:
        yield flag + next(flags, "") if flag in options else flag


@functools.lru_cache(maxsize=64)
def _load(path: Path) -> Program:
    return serial.loads(path.read_text(), Program)


@functools.cache
def version() -> str:
    """Changes with the code that reads sources, so that no stale parse is used."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*")):
        if path.suffix in (".py", ".h") and path.parent.name != "draft":
            digest.update(path.read_bytes())
    return " ".join([digest.hexdigest(), *map(metadata.version, ("libclang-ng", "fparser"))])
