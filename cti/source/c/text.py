"""What only the text as written can tell, because libclang's tree leaves it out."""

import re
from functools import cache
from pathlib import Path

from cti.source.model import Span

COMMENT = re.compile(
    rb"/\*.*?\*/"
    rb"|//[^\r\n]*"
    rb'|"(?:\\\r\n|\\.|[^"\\\r\n])*"'
    rb"|'(?:\\.|[^'\\\r\n])'",
    re.DOTALL,
)
"""Comments, and the strings and characters in which none can begin."""
BARE_COMMENT = re.compile(r"/\*.*?\*/|//[^\r\n]*", re.DOTALL)
"""For text in which strings do not matter."""
LAUNCH = re.compile(rb"<<<[^;]*?>>>(?=\s*\()")
CONTINUATION = re.compile(rb"\\[ \t]*(?:\r\n?|\n)")
PRAGMA_REACH_BYTES = 4000


@cache
def content(file: str) -> bytes:
    """The file with its comments and strings blanked, so that offsets stay."""
    return blanked(Path(file).read_bytes()) if Path(file).is_file() else b""


def blanked(source: bytes) -> bytes:
    return COMMENT.sub(_blank, source)


def of(span: Span) -> bytes:
    return content(span.file)[span.start : span.end]


def last_line(span: Span) -> int:
    return span.last_line(content(span.file))


def without_launches(source: bytes) -> bytes:
    """CUDA's `kernel<<<grid, block>>>(x)` as a plain call."""
    return LAUNCH.sub(_blank, source)


def end_of_macro_use(file: str, start: int) -> int:
    depth = 0
    for bracket in re.compile(rb"[()]").finditer(content(file), start):
        depth += 1 if bracket[0] == b"(" else -1
        if depth == 0:
            return bracket.end()
    return start


def with_semicolon(span: Span) -> Span:
    found = re.compile(rb"\s*;").match(content(span.file), span.end)
    return Span(span.file, span.line, span.start, found.end()) if found else span


def pragmas_above(span: Span) -> tuple[str, ...]:
    before = content(span.file)[max(span.start - PRAGMA_REACH_BYTES, 0) : span.start]
    found: list[str] = []
    for line in filter(bytes.strip, reversed(CONTINUATION.sub(b" ", before).splitlines())):
        if not line.lstrip().startswith(b"#"):
            break
        if pragma := re.match(rb"\s*#\s*pragma\s+(\S.*)", line):
            found.insert(0, " ".join(pragma[1].decode(errors="replace").split()))
    return tuple(found)


def _blank(found: re.Match[bytes]) -> bytes:
    return re.sub(rb"[^\r\n]", b" ", found[0])
