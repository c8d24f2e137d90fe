"""A source's lines after preprocessing and INCLUDE, each with its place in the text as written."""

import codecs
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from cti.source.model import Span
from cti.source.program import Problem
from cti.source.request import Request

SECONDS = 30
MAX_INCLUDE_DEPTH = 20
INCLUDE = re.compile(r"""\s*include\s*["'](.+?)["']\s*(!.*)?""", re.IGNORECASE)
MARKER = re.compile(rb'# (\d+) "(.*)".*')
AS_ASCII = {ord("\f"): " "} | dict.fromkeys(range(128, 256), "?")
"""Other letters stand only in comments and strings, where gfortran gives each byte a column."""


@dataclass(frozen=True)
class Line:
    text: str
    """A character for each byte."""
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
    widths = [flag.rpartition("-")[2] for flag in flags if flag.startswith("-ffixed-line-length-")]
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
    is_preprocessed = needs_preprocessor(source, request.flags) or request.has_parameters
    lines = _preprocessed(source, request, problems) if is_preprocessed else None
    folders = [str(Path(source).parent), ".", *(f[2:] for f in request.flags if f[:2] == "-I")]
    is_fixed, width = is_fixed_form(source, request.flags), fixed_width(request.flags) or None

    def expanded(lines: list[Line], including: tuple[str, ...]) -> Iterator[Line]:
        for line in lines:
            text = untabbed(line.text)[:width] if is_fixed else line.text
            if include := INCLUDE.fullmatch(text):
                name = os.fsdecode(include[1].encode("latin-1"))
                if isinstance(found := _included(name, line, folders, including), Problem):
                    problems.append(found)
                else:
                    yield from expanded(_plain(found), (*including, found))
            elif not text.startswith("#"):
                yield Line(text.translate(AS_ASCII), line.file, line.number)

    return list(expanded(lines or _plain(source), (source,)))


def needs_preprocessor(source: str, flags: tuple[str, ...]) -> bool:
    suffix = Path(source).suffix
    return suffix.isupper() or suffix == ".fpp" or "-cpp" in flags


def _plain(file: str) -> list[Line]:
    rows = _content(file).removeprefix(codecs.BOM_UTF8).splitlines()
    return [Line(row.decode("latin-1"), file, n) for n, row in enumerate(rows, start=1)]


def _preprocessed(source: str, request: Request, problems: list[Problem]) -> list[Line] | None:
    """As gfortran does it, but with any C compiler, since there may be no Fortran one."""
    from cti.execution import process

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
        missing = re.search(r"error: '?(.+?)'?:? (No such file|file not found)", finished.log)
        message = finished.log.strip().partition("\n")[0]
        problems.append(Problem(message, source, missing_header=missing[1] if missing else None))
        return None
    lines, file, number = [], source, 1
    # A byte that was no UTF-8 must still take one column.
    for row in finished.output.replace("\N{REPLACEMENT CHARACTER}", "?").encode().splitlines():
        if marker := MARKER.fullmatch(row):
            name = marker[2].decode("unicode_escape").encode("latin-1", "replace")
            file, number = os.path.normpath(os.fsdecode(name)), int(marker[1])
        else:
            lines.append(Line(row.decode("latin-1"), file, number))
            number += 1
    return lines


def _included(
    name: str, line: Line, folders: list[str], including: tuple[str, ...]
) -> str | Problem:
    places = (os.path.normpath(Path(folder, name)) for folder in folders)
    if (found := next(filter(os.path.isfile, places), None)) is None:
        return Problem(f"'{name}' file not found", line.file, line.number, name)
    if found in including:
        return Problem(f"'{name}' includes itself", line.file, line.number)
    if len(including) > MAX_INCLUDE_DEPTH:
        return Problem(f"includes are nested over {MAX_INCLUDE_DEPTH} deep", line.file, line.number)
    return found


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
