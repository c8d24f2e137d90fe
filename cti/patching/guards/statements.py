"""C and C++ text, cut into statements as they were typed. The model has no braces or directives."""

import re
from dataclasses import dataclass

from cti.patching.guards.symbols import UnknownError
from cti.source import brackets

DIRECTIVE = re.compile(r"#(?:\\\r?\n|[^\n])*")
BINDS = re.compile(
    r"#\s*pragma\s+(?!(end)?scop|once|omp\s+(barrier|flush|taskwait|threadprivate|section\b)|GCC\s+diag)"
)
HEADER = re.compile(r"(for|while|if|switch)\b\s*(constexpr\s*)?(?=\()")
BRACKETS = re.compile(r"[(){}\[\];]")
SPACE = re.compile(r"\s*")
UNUSUAL = "its braces or macros are too unusual to follow"


@dataclass(frozen=True)
class Statement:
    """With the pragmas that apply to it."""

    start: int
    end: int
    kind: str = ""
    """Its keyword, `{` for a block, or `#` for a directive."""
    blocks: tuple[tuple["Statement", ...], ...] = ()
    """Its bodies."""
    head: str = ""
    """Its text before those."""


def tokens(code: str) -> str:
    return " ".join(re.findall(r"\w+|\S", code))


def between(code: str, start: int, end: int) -> tuple[Statement, ...]:
    """`code` has its comments and strings blanked."""
    found = []
    while (start := _skip(code, start)) < end:
        found.append(_statement(code, start))
        start = found[-1].end
    if found and found[-1].end > end:
        raise UnknownError(UNUSUAL)
    return tuple(found)


def opening(code: str, end: int) -> int:
    """The `{` of the block that ends there."""
    if code[end - 1] != "}" or (found := brackets.opening(code, end - 1)) < 0:
        raise UnknownError(UNUSUAL)
    return found


def _statement(code: str, start: int) -> Statement:
    at = start
    while BINDS.match(code, at) and (pragma := DIRECTIVE.match(code, at)):
        at = _skip(code, pragma.end())
    if at == len(code) or code[at] in "#}":
        directive = DIRECTIVE.match(code, start)
        if not directive:
            raise UnknownError(UNUSUAL)
        return Statement(start, start + len(directive[0].rstrip()), "#")
    if code[at] == "{":
        end = _after(code, at)
        return Statement(start, end, "{", (between(code, at + 1, end - 1),), tokens(code[start:at]))
    if header := HEADER.match(code, at):
        at = _after(code, header.end())
        bodies = [_statement(code, _skip(code, at))]
        other = re.compile(r"\s*else\b").match(code, bodies[0].end) if header[1] == "if" else None
        bodies += [_statement(code, _skip(code, other.end()))] if other else []
        if any(body.kind == "#" for body in bodies):
            raise UnknownError(UNUSUAL)
        blocks = tuple(b.blocks[0] if b.kind == "{" and not b.head else (b,) for b in bodies)
        return Statement(start, bodies[-1].end, header[1], blocks, tokens(code[start:at]))
    if re.compile(r"do\b").match(code, at):
        at = _statement(code, _skip(code, at + 2)).end
    return Statement(start, _plain_end(code, at))


def _plain_end(code: str, at: int) -> int:
    """A definition, or a macro with a block, ends with its brace."""
    while (found := BRACKETS.search(code, at)) and found[0] not in ")]}":
        at = found.end() if found[0] == ";" else _after(code, found.start())
        goes_on = re.compile(r"\s*([;,.()]|else\b|catch\b)").match(code, at)
        if found[0] == ";" or (found[0] == "{" and not goes_on):
            return at
    raise UnknownError(UNUSUAL)


def _after(code: str, at: int) -> int:
    depth = 0
    for found in BRACKETS.finditer(code, at):
        depth += (found[0] in "({[") - (found[0] in ")}]")
        if not depth:
            return found.end()
    raise UnknownError(UNUSUAL)


def _skip(code: str, at: int) -> int:
    space = SPACE.match(code, at)
    return space.end() if space else at
