"""The way back from a text with its array statements written out, to the file as it was typed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cti.source.edits import Edit


@dataclass(frozen=True)
class Origin:
    text: str
    edits: tuple[Edit, ...] = ()
    """Those that made the longer text, in order."""
    types: Mapping[str, str] = field(default_factory=dict)
    """Of the variables that only the longer text declares."""

    def offset(self, position: int) -> int | None:
        """None inside what was written out."""
        found, is_typed = self._find(position)
        return found if is_typed else None

    def line(self, position: int) -> int:
        return self.text.count("\n", 0, self._find(position)[0]) + 1

    def _find(self, position: int) -> tuple[int, bool]:
        for edit in self.edits:
            if position <= edit.start:
                break
            if position < edit.start + len(edit.text):
                return edit.start, False
            position -= len(edit.text) - (edit.end - edit.start)
        return position, True
