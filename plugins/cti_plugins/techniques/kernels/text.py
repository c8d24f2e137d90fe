"""A source file as it was typed, and edits that follow its layout."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from cti.source.edits import Edit
from cti.source.loops.written import blanked
from cti.source.model import Span
from cti_plugins.techniques import scanning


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
        return scanning.newline(self.written)

    def of(self, span: Span) -> str:
        return self.code[span.start : span.end]

    def line_start(self, place: int) -> int:
        return scanning.line_start(self.written, place)

    def starts_line(self, place: int) -> bool:
        return not self.written[self.line_start(place) : place].strip()

    def indent(self, place: int) -> str:
        return scanning.indentation(self.written, place)

    def after_parentheses(self, start: int) -> int:
        """The place after the first pair that opens from `start` on."""
        return scanning.after_brackets(self.code, start) or len(self.code)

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
