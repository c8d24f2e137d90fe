"""`restrict` on a kernel's pointers, with `const` on those that it only reads."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from cti.plugin.api import Advice, Choice, Codelet, Traits
from cti.source import model as m
from cti.source import tree
from cti.source.edits import Edit
from cti_plugins.techniques.kernels.kernel import Kernel
from cti_plugins.techniques.kernels.rewrite import NO_OVERLAP, Change, Rewrite
from cti_plugins.techniques.outcomes import RefusedError

# With no second star, and no `restrict` or macro between the star and the name.
PLAIN_POINTER = re.compile(r"((?:(?:__)?global\s+)?)[\w\s:<>]+\*(?:\s*const\b)?(\s*)(\w+)")
WIDTH = 100
RESTRICTED = {"kernel pointers": "restrict"}


class Restrict(Rewrite):
    """Tells the compiler that a kernel's arrays do not overlap."""

    stage = 32
    verb = "add restrict"

    def plans(self, kernel: Kernel) -> Sequence[Choice]:
        return [{}]

    def change(self, kernel: Kernel, plan: Choice) -> Change:
        word = "__restrict__" if kernel.is_cuda else "restrict"
        edits = [edit for pointer in _pointers(kernel) for edit in _qualify(kernel, pointer, word)]
        advice = Advice(
            f"declare the pointers {word}",
            "The compiler may then keep values in registers across stores, and a GPU may read "
            "inputs through its read-only cache.",
            exact=True,
            assumes=(NO_OVERLAP,),
            promise=1.1,
            edits_source=True,
            parameters={"pointers": "restrict"},
        )
        return Change([*_line_breaks(kernel, edits), *edits] if edits else [], advice)

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {} if choice is None else RESTRICTED


def is_done(kernel: Kernel) -> bool:
    """The other rewrites wait for this one, without which loads cannot move past stores."""
    with contextlib.suppress(RefusedError):
        return not Restrict().change(kernel, {}).edits
    return True


def _pointers(kernel: Kernel) -> list[m.Variable]:
    signature = kernel.program.signature
    local = {one.name for one in signature.parameters if one.is_local} if signature else set()
    pointers = [
        parameter
        for parameter in kernel.function.parameters
        if isinstance(parameter.type, m.Pointer) and parameter.name not in local
    ]
    for assignment in tree.find(kernel.function, m.Assign):
        target = assignment.target
        is_reset = isinstance(target, m.Name) and assignment.operator is None
        if is_reset and any(target == m.Name(one.name, one.type) for one in pointers):
            raise RefusedError(f"line {assignment.span.line} points a parameter elsewhere")
    if len(pointers) < 2:
        return []
    kernel.require_separate_arrays()
    if kernel.cooperation() or any(isinstance(node, m.Atomic) for node in kernel.nodes()):
        # A compiler takes `restrict` to rule out other work-items' stores too, even at a barrier.
        return [pointer for pointer in pointers if _is_only_read(kernel, pointer)]
    return pointers


def _qualify(kernel: Kernel, pointer: m.Variable, word: str) -> list[Edit]:
    text, start = kernel.text, pointer.span.start
    found = PLAIN_POINTER.fullmatch(text.of(pointer.span))
    if not found or found[3] != pointer.name or "restrict" in found[0]:
        return []
    edits = [text.insert(start + found.start(3), f"{word} ")]
    if not pointer.is_const and _can_be_const(kernel, pointer):
        edits.insert(0, text.insert(start + found.end(1), "const "))
    return edits


def _line_breaks(kernel: Kernel, edits: list[Edit]) -> Iterator[Edit]:
    """Before the parameters that the new words push past the margin."""
    text, spans = kernel.text, [parameter.span for parameter in kernel.function.parameters]
    lead = text.lead(spans[0].start)
    indent, moved = re.sub(r"[^\t]", " ", lead), 0
    for span in spans:
        column = span.start - text.line_start(span.start)
        moved = 0 if text.starts_line(span.start) else moved
        added = sum(len(edit.text) for edit in edits if span.start <= edit.start < span.end)
        is_past = column + moved + added + span.end - span.start >= WIDTH
        if is_past and (moved or added) and text.text[: span.start].endswith(", "):
            yield Edit(text.file, span.start - 1, span.start, text.newline + indent)
            moved = len(indent) - column
        moved += added


def _is_only_read(kernel: Kernel, pointer: m.Variable) -> bool:
    is_known = pointer.is_const or not any(isinstance(n, m.Unknown) for n in kernel.nodes())
    return is_known and not kernel.uses.writes_behind(kernel.function, pointer.name)


def _can_be_const(kernel: Kernel, pointer: m.Variable) -> bool:
    """Also no if a prototype would have to change with it, or a C++ cast might not compile."""
    name = kernel.codelet.manifest.entry.partition("<")[0].rpartition("::")[2]
    declaration = re.compile(rf"\bvoid\b[^;{{}}]*?\b{re.escape(name)}\s*[(<]")
    if sum(len(declaration.findall(text.code)) for text in kernel.texts.values()) != 1:
        return False
    if "_cast" in kernel.text.of(kernel.function.span) or not _is_only_read(kernel, pointer):
        return False
    return all(
        use.effect.is_const if isinstance(use.effect, m.Variable) else use.effect == "read"
        for use in kernel.uses.in_body(kernel.function)
        if use.name == pointer.name and use.is_behind
    )
