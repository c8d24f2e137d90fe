"""Putting statements in and taking them out, with the braces and indentation that this needs."""

import re

from cti.source import model as m
from cti.source.loops.written import SKIPPED
from cti_plugins.techniques import scanning
from cti_plugins.techniques.statements.source import Source
from cti_plugins.techniques.unfolding.nests import Nest

COMMENT_LINES = 3


def can_grow(nest: Nest, span: m.Span) -> bool:
    """Whether several statements can stand where this one does."""
    before = nest.source.code[: span.start].rstrip()
    is_body = re.search(r"(\)|\belse|\bdo)$", before[-6:])
    in_header = before.count("(", nest.function.span.start) > before.count(
        ")", nest.function.span.start
    )
    if in_header or "#" in before.rpartition("\n")[2]:
        return False
    is_whole = nest.source.code[span.end - 1] in ";}"
    return is_whole and bool(is_body or scanning.is_in_block(nest.source.code, span.start))


def step(nest: Nest) -> str:
    """One level of indentation, as the function has it."""
    outer = nest.source.indentation(nest.function.span.start)
    found = re.search(r"\{\s*\n([ \t]+)\S", nest.code(nest.function))
    return (found[1].removeprefix(outer) if found else "") or "    "


def indentation(nest: Nest, span: m.Span) -> str:
    """That of a statement once it starts a line."""
    shares_line = bool(nest.source.before(span.start).strip())
    return nest.source.indentation(span.start) + step(nest) * shares_line


def surround(nest: Nest, span: m.Span, before: list[str], after: list[str] | None = None) -> None:
    """Adds lines, indented from the statement's own column, and braces if it was a bare body."""
    source, indent = nest.source, indentation(nest, span)
    head = len(source.code[: span.start].rstrip())
    is_bare = not scanning.is_in_block(source.code, span.start)
    if is_bare:
        nest.draft.insert(source, head, " {")
    if source.before(span.start).strip():
        start = len(source.text[: span.start].rstrip())
        nest.draft.replace(source, start, span.start, source.newline + indent)
    nest.draft.insert(source, span.start, block([*before, "."], indent)[:-1])
    lines = [indent + line for line in after or ()]
    lines += [_owner_indentation(source, head) + "}"] * is_bare
    if lines:
        nest.draft.insert(source, _line_end(source, span.end), "\n" + "\n".join(lines))


def block(lines: list[str], indent: str) -> str:
    """For a place that is indented already."""
    return "\n".join(line and indent + line for line in lines).removeprefix(indent)


def remove(nest: Nest, span: m.Span) -> None:
    if scanning.is_in_block(nest.source.code, span.start):
        nest.draft.replace(nest.source, *with_space(nest.source, span.start, span.end), "")
    else:
        nest.replace(span, ";")


def with_space(source: Source, start: int, end: int) -> tuple[int, int]:
    """With all of its line if it has that to itself, and otherwise the spaces on one side."""
    before, rest = source.before(start), source.text[end:].partition("\n")[0]
    if not (before + rest).strip():
        return start - len(before), min(end + len(rest) + 1, len(source.text))
    if before.strip():
        return start - len(before) + len(before.rstrip()), end
    return start, end + len(rest) - len(rest.lstrip())


def comment_above(source: Source, offset: int) -> int | None:
    """Where the comment just above a function starts, or else the function. None if it is long."""
    start = offset
    for found in reversed(list(SKIPPED.finditer(source.text, 0, offset))):
        is_joined = re.fullmatch(r"[ \t\r]*\n?[ \t]*", source.text[found.end() : start])
        if not is_joined or source.before(found.start()).strip():
            break
        start = found.start()
    return start if source.text.count("\n", start, offset) <= COMMENT_LINES else None


def _owner_indentation(source: Source, head: int) -> str:
    return source.indentation(source.opening(head - 1) if source.code[head - 1] == ")" else head)


def _line_end(source: Source, end: int) -> int:
    """Past a comment beside the statement."""
    rest = source.text[end:].partition("\n")[0].rstrip("\r")
    is_comment = not source.code[end : end + len(rest)].strip()
    return end + len(rest) if is_comment and rest.count("/*") == rest.count("*/") else end
