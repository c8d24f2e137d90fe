"""The sources as they were written: their comments, and pieces of them to quote or repeat."""

import re
from collections.abc import Iterable, Mapping

from cti.source import model as m
from cti.source.c import text
from cti.source.c.text import BARE_COMMENT
from cti.source.classes.written import decoded

DIRECTIVE = re.compile(rb"^[ \t]*#[ \t]*pragma[^\n]*", re.MULTILINE)


class Texts:
    def __init__(self, files: Mapping[str, str]) -> None:
        self._written = {file: content.encode("latin-1") for file, content in files.items()}
        self._code = {
            file: DIRECTIVE.sub(lambda found: b" " * len(found[0]), _without_comments(content))
            for file, content in self._written.items()
        }

    def of(self, span: m.Span) -> str:
        return decoded(self._written.get(span.file, b"")[span.start : span.end])

    def quote(self, node: m.Node) -> str:
        return " ".join(self.of(node.span).split()).rstrip(";") or "this"

    def edited(self, span: m.Span, edits: Iterable[tuple[int, int, str]]) -> str:
        """Each edit replaces a range of bytes. Those at one place keep their order."""
        pieces, done = [], span.start
        for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
            pieces += [self.of(m.Span(span.file, 0, done, max(start, done))), new]
            done = max(end, done)
        return "".join([*pieces, self.of(m.Span(span.file, 0, done, span.end))])

    def above(self, span: m.Span) -> list[str]:
        """The lines of comments before it, with an empty one for each gap."""
        if not (code := self._code.get(span.file)) or span.end <= span.start:
            return []
        start = span.start
        while start and code[start - 1 : start].isspace():
            start -= 1
        gap = self.of(m.Span(span.file, 0, start, span.start))
        if code[start - 1 : start] in (b";", b"}"):
            gap = gap[len(_beside(gap)) :]
        return _lines(gap)

    def beside(self, span: m.Span) -> str:
        return " ".join(line for line in _lines(_beside(self._after(span)[0])) if line)

    def below(self, span: m.Span) -> list[str]:
        """The comments between it and the end of its block."""
        gap, following = self._after(span)
        return (
            [line for line in _lines(gap[len(_beside(gap)) :]) if line] if following == b"}" else []
        )

    def _after(self, span: m.Span) -> tuple[str, bytes]:
        code = self._code.get(span.file, b"")
        if span.end <= span.start or code[span.end - 1 : span.end] not in (b";", b"}"):
            return "", b""
        end = span.end
        while code[end : end + 1].isspace():
            end += 1
        return self.of(m.Span(span.file, 0, span.end, end)), code[end : end + 1]


def _without_comments(content: bytes) -> bytes:
    def blank(found: re.Match[bytes]) -> bytes:
        return text.blanked(found[0]) if found[0].startswith(b"/") else found[0]

    return text.COMMENT.sub(blank, content)


def _beside(gap: str) -> str:
    """The part of a gap that is on the line of the code before it."""
    found = re.match(r"(?:[ \t]*(?:/\*.*?\*/|//[^\n]*))*", gap, re.DOTALL)
    return found[0] if found and "\n" in gap else ""


def _lines(gap: str) -> list[str]:
    lines, done = [], 0
    for comment in (*BARE_COMMENT.finditer(gap), None):
        if re.search(r"\n[ \t]*\n", gap[done : comment.start() if comment else None]):
            lines.append("")
        if comment:
            done = comment.end()
            # A backslash would draw the next line in. Only a line feed ends a line in C++.
            parts = (re.sub(r"[\s\\]+$", "", line).lstrip() for line in comment[0].split("\n"))
            lines += [f" {part}" if part.startswith("*") else part for part in parts]
    return lines
