"""A source file as it was typed, and edits that follow its layout."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from cti.source.edits import Edit
from cti.source.loops.written import blanked
from cti.source.model import Span


@dataclass(frozen=True)
class Text:
    file: str
    written: str

    @cached_property
    def code(self) -> str:
        """With comments and strings blanked, so that offsets stay."""
        return blanked(self.written)

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.written else "\n"

    def of(self, span: Span) -> str:
        return self.code[span.start : span.end]

    def line_start(self, place: int) -> int:
        return self.written.rfind("\n", 0, place) + 1

    def starts_line(self, place: int) -> bool:
        return not self.written[self.line_start(place) : place].strip()

    def indent(self, place: int) -> str:
        before = self.written[self.line_start(place) : place]
        return before[: len(before) - len(before.lstrip(" \t"))]

    def after_parentheses(self, start: int) -> int:
        """The place after the first pair that opens from `start` on."""
        depth = 0
        for bracket in re.compile(r"[()]").finditer(self.code, start):
            depth += 1 if bracket[0] == "(" else -1
            if depth == 0:
                return bracket.end()
        return len(self.code)

    def insert(self, place: int, new: str) -> Edit:
        return Edit(self.file, place, place, new)

    def replace(self, span: Span, new: str) -> Edit:
        return Edit(self.file, span.start, span.end, new)

    def above(self, place: int, lines: Iterable[str]) -> Edit:
        new = "".join(line + self.newline for line in lines)
        if self.starts_line(place):
            return self.insert(self.line_start(place), new)
        return self.insert(place, self.newline + new + self.indent(place))

    def below(self, place: int, lines: Iterable[str]) -> Edit:
        """A comment that ends the line stays with it."""
        new = "".join(self.newline + line for line in lines)
        rest = re.compile(r"[ \t]*(//[^\r\n\\]*|/\*((?!\*/).)*\*/[ \t]*)?(?=\r?\n)")
        found = rest.match(self.written, place)
        return self.insert(found.end() if found else place, new)
