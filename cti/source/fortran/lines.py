"""A source's lines after preprocessing and INCLUDE, each with its place in the text as written."""

import codecs
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from cti.execution import process
from cti.source.model import Span
from cti.source.program import Problem
from cti.source.request import Request

SECONDS = 30
MAX_INCLUDE_DEPTH = 20
INCLUDE = re.compile(r"""\s*include\s*["'](.+?)["']\s*(!.*)?""", re.IGNORECASE)
MARKER = re.compile(r'# (\d+) "(.*)".*')


@dataclass(frozen=True)
class Line:
    text: str
    file: str
    number: int

    @property
    def span(self) -> Span:
        spans = _spans(self.file)
        return spans[self.number - 1] if 0 < self.number <= len(spans) else Span()


def is_fixed_form(source: str, flags: tuple[str, ...]) -> bool:
    usual = Path(source).suffix.lower() in (".f", ".for", ".ftn", ".fpp", ".f77")
    return "-ffixed-form" in flags or (usual and "-ffree-form" not in flags)


def fixed_width(flags: tuple[str, ...]) -> int:
    """0 if there is no limit."""
    widths = [flag.rpartition("-")[2] for flag in flags if "-line-length-" in flag]
    return (int(widths[-1]) if widths[-1].isdecimal() else 0) if widths else 72


def located(code: str, statement: Span) -> Span:
    """Where the statement first has a reference, in any spacing and case; or else the statement."""
    squeezed, offsets = _squeezed(statement)
    wanted = code.replace(" ", "").lower()
    at = squeezed.find(wanted)
    while at > 0 and re.match(r"[\w%]", squeezed[at - 1]) and offsets[at - 1] + 1 == offsets[at]:
        at = squeezed.find(wanted, at + 1)
    if at < 0:
        return statement
    return Span(statement.file, statement.line, offsets[at], offsets[at + len(wanted) - 1] + 1)


def read(source: str, request: Request, problems: list[Problem]) -> list[Line]:
    suffix = Path(source).suffix
    wanted = request.has_parameters or suffix.isupper() or "-cpp" in request.flags
    lines = _preprocessed(source, request, problems) if wanted or suffix == ".fpp" else None
    folders = [str(Path(source).parent), ".", *(f[2:] for f in request.flags if f[:2] == "-I")]
    whole = _with_includes(lines or _plain(source), folders, problems, MAX_INCLUDE_DEPTH)
    if not is_fixed_form(source, request.flags):
        return list(whole)
    width = fixed_width(request.flags)
    return [Line(untabbed(line.text)[: width or None], line.file, line.number) for line in whole]


def _plain(file: str) -> list[Line]:
    rows = Path(file).read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    return [Line(row.decode("ascii", "ignore"), file, n) for n, row in enumerate(rows, start=1)]


def _preprocessed(source: str, request: Request, problems: list[Problem]) -> list[Line] | None:
    """As gfortran does it, but with any C compiler, since there may be no Fortran one."""
    compiler = next(filter(shutil.which, ("gcc", "clang")), "cc")
    flags = [flag for flag in request.flags if flag.startswith(("-D", "-U", "-I", "-i"))]
    flags += ["-D__GFORTRAN__=1", *["-D_OPENMP=201511"] * ("-fopenmp" in request.flags)]
    command = [compiler, "-E", "-traditional-cpp", "-undef", "-nostdinc", "-w", "-I.", *flags]
    try:
        finished = process.run([*command, "-xc", f"./{source}"], seconds=SECONDS)
    except process.ChildError as error:
        problems.append(Problem(f"the preprocessor {error}", source))
        return None
    if finished.code != 0:
        missing = re.search(r"error: '?(\S+?)'?:? (No such file|file not found)", finished.log)
        message = finished.log.strip().partition("\n")[0]
        problems.append(Problem(message, source, missing_header=missing[1] if missing else None))
        return None
    lines, file, number = [], source, 1
    for row in finished.output.encode("ascii", "ignore").decode().split("\n"):
        if marker := MARKER.fullmatch(row):
            file, number = str(Path(marker[2])), int(marker[1])
        else:
            lines.append(Line(row.rstrip("\r"), file, number))
            number += 1
    return lines


def _with_includes(
    lines: list[Line], folders: list[str], problems: list[Problem], depth: int
) -> Iterator[Line]:
    for line in lines:
        if include := INCLUDE.fullmatch(line.text):
            places = (Path(folder, include[1]) for folder in folders)
            if depth and (found := next(filter(Path.is_file, places), None)):
                yield from _with_includes(_plain(str(found)), folders, problems, depth - 1)
            else:
                message = f"'{include[1]}' file not found"
                problems.append(Problem(message, line.file, line.number, include[1]))
        elif not line.text.startswith("#"):
            yield line


def untabbed(text: str) -> str:
    """A tab stands for the label field, and a digit after it continues the line above."""
    if tabbed := re.match(r"( {0,5}|\d{1,5})\t([1-9]?)(.*)", text):
        return f"{tabbed[1]:5}{tabbed[2]:1}{tabbed[3]}"
    return text


@lru_cache(maxsize=16)
def _squeezed(span: Span) -> tuple[str, list[int]]:
    text = _content(span.file)[span.start : span.end].lower().decode("latin-1")
    offsets = [span.start + n for n, character in enumerate(text) if character not in " \t"]
    return re.sub(r"[ \t]", "", text), offsets


@cache
def _content(file: str) -> bytes:
    return Path(file).read_bytes() if Path(file).is_file() else b""


@cache
def _spans(file: str) -> list[Span]:
    spans, offset = [], 0
    for number, row in enumerate(_content(file).splitlines(keepends=True), start=1):
        indent = len(row) - len(row.removeprefix(codecs.BOM_UTF8).lstrip())
        end = offset + len(row.rstrip())
        spans.append(Span(file, number, min(offset + indent, end), end))
        offset += len(row)
    return spans
