"""Macros that stand in a source for options, and the block in each file that defines them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cti.codelet.codelet import Codelet
from cti.patching.options import text
from cti.patching.options.functions import Function
from cti.patching.options.library import Declaration
from cti.source import typed
from cti.source.edits import Edit

DIRECTIVE = re.compile(r"(?m)^[ \t]*#[ \t]*(include|if|el|endif)(?:.*\\\r?\n)*.*\n|[{}]")


@dataclass(frozen=True)
class Marks:
    edits: Sequence[Edit] = ()
    taken: Sequence[str] = ()
    """The flags that they stand for."""
    notes: Sequence[str] = ()
    roots: Sequence[str] = ()
    """The names of the functions that are meant to stay calls."""


def above(codelet: Codelet, function: Function, macros: Iterable[str]) -> Edit:
    """On a line of their own, if the function starts one."""
    margin = text.before_on_line(text.written(codelet, function.file), function.start)
    new = " ".join(macros) + (" " if margin.strip() else f"\n{margin}")
    return text.edit(codelet, function.file, function.start, function.start, new)


def with_blocks(
    codelet: Codelet,
    edits: Sequence[Edit],
    roots: Sequence[Function],
    template: str,
    declarations: Sequence[Declaration],
    **values: object,
) -> list[Edit]:
    """The edits, after a block for each of their files. Only the roots' files get declarations."""
    blocks = []
    for path in text.paths(codelet):
        own = [edit for edit in edits if edit.file == path]
        starts = [root.start for root in roots if root.file == path]
        used = set(re.findall(r"(?i)\bcti_\w+", " ".join(edit.text for edit in own)))
        declared = declarations if starts else ()
        if used or declared:
            is_cxx = codelet.language == "c++"
            block = text.rendered(template, used=used, declared=declared, is_cxx=is_cxx, **values)
            first_use = min([*starts, *(edit.start for edit in own)])
            place, has_includes = _place(text.code(codelet, path), first_use)
            paragraph = f"\n{block.strip()}\n" if has_includes else f"{block.strip()}\n\n"
            blocks.append(text.edit(codelet, path, place, place, paragraph))
    return [*blocks, *edits]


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
    return typed.start_of(code), False
