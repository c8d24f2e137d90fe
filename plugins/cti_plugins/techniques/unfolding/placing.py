"""Putting statements in and taking them out, with the braces and indentation that this needs."""

import re

from cti.source import model as m
from cti.source.loops.written import SPACE, Text
from cti_plugins.techniques.editing import layout
from cti_plugins.techniques.unfolding.nests import Nest


def can_grow(nest: Nest, span: m.Span) -> bool:
    """Whether several statements can stand where this one does."""
    source = nest.source
    before = source.code[nest.function.span.start : span.start]
    if before.count("(") > before.count(")") or source.follows_directive(span.start):
        return False
    is_body = re.search(r"(\)|\belse|\bdo)$", source.before(span.start, 6))
    is_whole = source.code[span.end - 1] in ";}"
    return is_whole and bool(is_body or source.is_in_block(span.start))


def step(nest: Nest) -> str:
    """One level of indentation, as the function has it."""
    outer = nest.source.indentation(nest.function.span.start)
    found = re.search(r"\{\s*\n([ \t]+)\S", nest.code(nest.function))
    return (found[1].removeprefix(outer) if found else "") or "    "


def indentation(nest: Nest, span: m.Span) -> str:
    """That of a statement once it starts a line."""
    shares_line = not nest.source.starts_line(span.start)
    return nest.source.indentation(span.start) + step(nest) * shares_line


def surround(nest: Nest, span: m.Span, before: list[str], after: list[str] | None = None) -> None:
    """Adds lines, indented from the statement's own column, and braces if it was a bare body."""
    source, indent = nest.source, indentation(nest, span)
    head = source.previous(span.start)
    is_bare = not source.is_in_block(span.start)
    if is_bare:
        nest.draft.insert(source, head, " {")
    if not source.starts_line(span.start):
        start = len(source.text[: span.start].rstrip(SPACE))
        nest.draft.replace(source, start, span.start, source.newline + indent)
    nest.draft.insert(source, span.start, block([*before, "."], indent)[:-1])
    lines = [indent + line for line in after or ()]
    lines += [_owner_indentation(source, head) + "}"] * is_bare
    if lines:
        nest.draft.insert(source, layout.past_comment(source, span.end), "\n" + "\n".join(lines))


def block(lines: list[str], indent: str) -> str:
    """For a place that is indented already."""
    return "\n".join(line and indent + line for line in lines).removeprefix(indent)


def remove(nest: Nest, span: m.Span) -> None:
    if nest.source.is_in_block(span.start):
        nest.draft.replace(nest.source, *layout.with_space(nest.source, span.start, span.end), "")
    else:
        nest.replace(span, ";")


def _owner_indentation(source: Text, head: int) -> str:
    return source.indentation(source.opening(head - 1) if source.code[head - 1] == ")" else head)
