"""Putting lines into C and taking them out, in the layout that the file has."""

import re
from collections.abc import Iterable

from cti.source.edits import Edit
from cti.source.loops import written
from cti.source.loops.written import SPACE, Text

COMMENT_LINES = 3
COMMENT_BESIDE = re.compile(r"[ \t]*(//[^\r\n\\]*|/\*((?!\*/).)*\*/[ \t]*)?(?=\r?\n)")
COMMENT_LINE = re.compile(r"[ \t]*(//.*|/\*((?!\*/).)*\*/[ \t\r]*)\n")

Replacement = tuple[int, int, str]


def spliced(text: str, start: int, end: int, replacements: Iterable[Replacement]) -> str:
    """What lies between two offsets, with the replacements made."""
    pieces = []
    for first, last, new in sorted(replacements):
        pieces += [text[start:first], new]
        start = max(start, last)
    return "".join([*pieces, text[start:end]])


def reindented(lines: str, old: str, new: str) -> str:
    """All but the first line."""
    return re.sub(rf"(?<=\n){old}(?![\r\n])", new, lines)


def above(text: Text, offset: int, lines: Iterable[str]) -> Edit:
    new = "".join(line + text.newline for line in lines)
    if text.starts_line(offset):
        return text.insert(text.line_start(offset), new)
    return text.insert(offset, text.newline + new + text.indentation(offset))


def below(text: Text, offset: int, lines: Iterable[str]) -> Edit:
    return text.insert(past_comment(text, offset), "".join(text.newline + line for line in lines))


def past_comment(text: Text, offset: int) -> int:
    """The end of the line, if no more than a comment follows there."""
    found = COMMENT_BESIDE.match(text.text, offset)
    return found.end() if found else offset


def with_space(text: Text, start: int, end: int) -> tuple[int, int]:
    """With all of its line if it has that to itself, and otherwise the spaces on one side."""
    lead, rest = text.lead(start), text.rest(end)
    if not (lead + rest).strip(SPACE):
        return start - len(lead), min(end + len(rest) + 1, len(text.text))
    if lead.strip(SPACE):
        return start - len(lead) + len(lead.rstrip(SPACE)), end
    return start, end + len(rest) - len(rest.lstrip(SPACE))


def removal(text: Text, start: int, end: int) -> Replacement:
    """Takes out a statement and, if it has lines of its own, them and the comments on it."""
    if not text.is_in_block(start):
        return start, end, "{}"
    lead, rest = text.lead(start), text.rest(end)
    if lead.strip(SPACE) or written.blanked(rest).strip():
        return start - len(lead) + len(lead.rstrip(" \t")), end, ""
    start -= len(lead)
    while start and COMMENT_LINE.fullmatch(text.text, earlier := text.line_start(start - 1), start):
        if text.is_in_comment(earlier):
            break
        start = earlier
    return start, end + len(rest) + 1, ""


def comment_above(text: Text, offset: int) -> int | None:
    """Where the comment just above a function starts, or else the function. None if it is long."""
    start = offset
    for first, last in reversed([span for span in text.skipped if span[1] <= offset]):
        is_joined = re.fullmatch(r"[ \t\r]*\n?[ \t]*", text.text[last:start])
        if not (is_joined and text.starts_line(first)):
            break
        start = first
    return start if text.text.count("\n", start, offset) <= COMMENT_LINES else None


def after_includes(text: Text, offset: int) -> int | None:
    """Where a declaration can go that the code at `offset` is sure to see."""
    branches: list[int] = []
    places: list[tuple[int, list[int]]] = []
    for found in written.DIRECTIVE.finditer(text.code, 0, offset):
        if found[1].startswith(("el", "endif")):
            branches = branches[:-1]
        if found[1].startswith(("if", "el")):
            branches = [*branches, found.start()]
        if found[1] == "include" and found[0].endswith("\n"):
            head = text.code[: found.start()]
            if head.count("{") == head.count("}") and not text.is_in_comment(found.end() - 1):
                places.append((found.end(), branches))
    return max((at for at, under in places if branches[: len(under)] == under), default=None)
