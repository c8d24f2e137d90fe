"""Macros that stand in a source for options, and the block in each file that defines them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cti.codelet.codelet import Codelet
from cti.porting.options import text
from cti.porting.options.functions import Function
from cti.source.edits import Edit

DIRECTIVE = re.compile(r"(?m)^[ \t]*#[ \t]*(include|if|el|endif)(?:.*\\\r?\n)*.*\n|[{}]")


@dataclass(frozen=True)
class Marks:
    edits: Sequence[Edit] = ()
    taken: Sequence[str] = ()
    """The flags that they stand for."""
    notes: Sequence[str] = ()


def above(codelet: Codelet, function: Function, macros: Iterable[str]) -> Edit:
    """On a line of their own, if the function starts one."""
    margin = text.before_on_line(text.written(codelet, function.file), function.start)
    new = " ".join(macros) + (" " if margin.strip() else f"\n{margin}")
    return text.edit(codelet, function.file, function.start, function.start, new)


def with_blocks(codelet: Codelet, edits: list[Edit], template: str, **values: object) -> list[Edit]:
    """The edits, after a block for each of their files. The template is told what is `used`."""
    blocks = []
    for path in dict.fromkeys(edit.file for edit in edits):
        own = [edit for edit in edits if edit.file == path]
        used = set(re.findall(r"\bCTI_\w+", " ".join(edit.text for edit in own)))
        if block := text.rendered(template, used=used, **values).strip():
            place, has_includes = _place(text.code(codelet, path), min(e.start for e in own))
            paragraph = f"\n{block}\n" if has_includes else f"{block}\n\n"
            blocks.append(text.edit(codelet, path, place, place, paragraph))
    return blocks + edits


def _place(code: str, first_use: int) -> tuple[int, bool]:
    """After the includes, and under no condition that the first use is not under too."""
    places: list[int | None] = [None]  # The best so far, in each open #if or brace.
    for found in DIRECTIVE.finditer(code, 0, first_use):
        if found[1] == "if" or found[0] == "{":
            places.append(None)
        elif found[1] == "include":
            places[-1] = found.end()
        elif found[1] == "el":
            places[-1] = places[-1] and found.end()
        elif len(places) > 1 and places.pop() and found[1] == "endif":
            places[-1] = found.end()
    if best := max(filter(None, places), default=None):
        return best, True
    return (3 if code.startswith("\xef\xbb\xbf") else 0), False
