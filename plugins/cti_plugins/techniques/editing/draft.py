"""A C or C++ codelet's text, and the edits that have been made to it so far."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from cti.codelet.codelet import Codelet
from cti.source import reading
from cti.source.edits import Edit
from cti.source.loops import written
from cti.source.loops.macros import Macros
from cti.source.loops.written import Text
from cti_plugins.techniques.editing import layout, spelling
from cti_plugins.techniques.outcomes import RefusedError

HIDES_EFFECTS = {"tgmath", "errno", "fenv"}
LAMBDA = re.compile(r"[=(,]\s*\[[^\[\]]*\]\s*[({]")
C89 = re.compile(r"-ansi|--?std=((c|gnu)(89|90)|iso9899:199[04]\w*)")


@dataclass
class Draft:
    codelet: Codelet
    _replacements: list[Edit] = field(default_factory=list, init=False)
    _insertions: list[Edit] = field(default_factory=list, init=False)

    @cached_property
    def sources(self) -> dict[str, Text]:
        return written.texts(self.codelet.code)

    @cached_property
    def macros(self) -> Macros:
        return Macros(self.sources.values(), reading.parser_flags(self.codelet.flags))

    @cached_property
    def names(self) -> set[str]:
        """Every word in the code and in its flags, and the names that edits bring."""
        codes = (source.code for source in self.sources.values())
        return {word for code in codes for word in re.findall(r"\w+", code)} | self.macros.given

    @property
    def is_c89(self) -> bool:
        return any(map(C89.fullmatch, self.codelet.flags))

    @property
    def hides_effects(self) -> bool:
        """Whether a math function may do more, or other things, than the model says."""
        return not self.names.isdisjoint(HIDES_EFFECTS)

    @property
    def edits(self) -> list[Edit]:
        return [*self._insertions, *self._replacements]

    def operand(self, code: str) -> str:
        return self.macros.enclosed(code) if spelling.is_postfix(code) else f"({code})"

    def line(self, source: Text, start: int, end: int) -> str:
        """The text between two offsets on one line, with the replacements inside it."""
        made = ((edit.start, edit.end, edit.text) for edit in self._inside(source, start, end))
        return spelling.one_line(layout.spliced(source.text, start, end, made))

    def replace(self, source: Text, start: int, end: int, text: str) -> None:
        """It takes the place of the replacements inside it."""
        inside = self._inside(source, start, end)
        self._replacements = [edit for edit in self._replacements if edit not in inside]
        for edit in self._replacements:
            if edit.file == source.file and edit.start < end and start < edit.end:
                raise RefusedError(f"two edits overlap in {source.file}")
        self._replacements.append(Edit(source.file, start, end, text))

    def insert(self, source: Text, offset: int, text: str) -> None:
        self._insertions.append(source.insert(offset, re.sub(r"\r?\n", source.newline, text)))

    def insert_paragraph(self, source: Text, offset: int, lines: str) -> None:
        is_followed_by_code = bool(source.rest(offset).strip())
        is_next = any((e.file, e.start) == (source.file, offset) for e in self._insertions)
        gap = "" if is_next and is_followed_by_code else "\n"
        self.insert(source, offset, gap + lines + "\n" * is_followed_by_code)

    def _inside(self, source: Text, start: int, end: int) -> list[Edit]:
        here = (edit for edit in self._replacements if edit.file == source.file)
        return [edit for edit in here if start <= edit.start and edit.end <= end]
