"""Writing C as its author would, and finding what belongs to a piece of it."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path

from cti.source import typed
from cti.source.c import text
from cti.source.edits import ENCODING

WIDTH = 100
LOOKS_BACK = 8000
DIRECTIVES = re.compile(rb"(?:^[ \t]*#[ \t]*(?:pragma|if|el|endif)(?:.*\\\r?\n)*.*\n\s*)+\Z", re.M)
BINDS = re.compile(
    rb"pragma\s+(omp\s+(parallel|for|simd|taskloop)|GCC\s+(ivdep|unroll)|clang\s+loop|unroll|ivdep|acc)"
)
COMMENT_ABOVE = re.compile(
    r"(?:^[ \t]*(?://[^\n]*|/\*(?:(?!\*/).)*\*/[ \t\r]*)\n)+(?:[ \t\r]*\n)?\Z", re.M | re.S
)


@functools.cache
def source(file: str) -> str:
    return Path(file).read_bytes().decode(ENCODING)


def declared(of: str, name: str) -> str:
    """A type's spelling with a name in it. The name may begin with `*` or `&`."""
    inside = re.search(r"\((?:[*&]\s*(?:const|restrict|__restrict)?\s*)+(?=[)\[])", of)
    suffix = re.search(r"\[[^<>]*$|\[.*\]$", of)
    at = inside.end() if inside else suffix.start() if suffix else len(of)
    gap = "" if of[:at].endswith(("*", "&", " ")) else " "
    return f"{of[:at]}{gap}{name}{of[at:]}"


def wrapped(start: str, parts: Sequence[str], end: str) -> str:
    lines = [start]
    for part in (f"{p}," if n + 1 < len(parts) else p for n, p in enumerate(parts)):
        if lines[-1] != start and len(lines[-1]) + len(part) + len(end) >= WIDTH:
            lines.append(re.sub(r"\S", " ", start) + part)
        else:
            lines[-1] += part if lines[-1] == start else f" {part}"
    return "\n".join(lines) + end


def line_start(written: str, at: int) -> int:
    return max(written.rfind("\n", 0, at) + 1, typed.start_of(written))


def margin(written: str, at: int) -> str:
    line = written[line_start(written, at) : at]
    return line[: len(line) - len(line.lstrip())]


def whole_lines(written: str, start: int, end: int) -> tuple[int, int]:
    """With the margin, the line's end and a comment there, if nothing else is on its lines."""
    first = line_start(written, start)
    rest = re.compile(r"[ \t]*(//.*|/\*.*?\*/[ \t]*)?\r?(\n|\Z)").match(written, end)
    return (first, rest.end()) if rest and not written[first:start].strip() else (start, end)


def start_with_pragmas(file: str, start: int) -> int:
    """Of a loop, with the directives that apply to it and the conditions around those."""
    code = text.content(file)
    if above := DIRECTIVES.search(code, max(start - LOOKS_BACK, 0), start):
        for directive in re.compile(rb"#\s*(if|pragma)").finditer(code, above.start(), start):
            rest = code[directive.start() : start]
            is_balanced = len(re.findall(rb"#\s*if", rest)) == len(re.findall(rb"#\s*endif", rest))
            binds = (
                BINDS.search(rest) if directive[1] == b"if" else BINDS.match(rest.lstrip(b"# \t"))
            )
            if is_balanced and binds:
                return directive.start()
    return start


def start_with_comments(written: str, start: int) -> int:
    """Of a declaration: its line's, or that of the comment above it, but not of the file's own."""
    code = _without_comments(written)
    first = line_start(written, start)
    if re.search(rb"[;{}]", code[first:start]):
        return start
    earliest = max(first - LOOKS_BACK, typed.start_of(written))
    if before := code[earliest:first].rstrip():
        earliest = written.find("\n", earliest + len(before)) + 1
    elif earliest == typed.start_of(written):
        return first
    comment = COMMENT_ABOVE.search(written, earliest, first)
    return comment.start() if comment else first


@functools.lru_cache(maxsize=4)
def _without_comments(written: str) -> bytes:
    return text.blanked(written.encode(ENCODING))
