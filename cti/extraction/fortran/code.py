"""Taking apart a statement's code, which has lower case, no blanks and masked strings."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from cti.source import brackets

NAME = r"[a-z][a-z0-9_$]*"
GROUP = r"\(~*\)"
"""A pair of brackets, as `flat` shows it."""
MASK = 0xE000
"""Added to each character of a string, which then matches no pattern."""
TOKEN = re.compile(
    r"\.[a-z]+\.|(?:\d+(?:\.(?![a-z]+\.)\d*)?|\.\d+)(?:[edq][-+]?\d+)?_?"
    rf"|(?:integer|real|logical|complex|character|doubleprecision)::|(%?)({NAME})"
)


@dataclass(frozen=True)
class Mention:
    name: str
    is_member: bool
    arguments: str | None
    """What stands in the brackets after it."""


@functools.lru_cache(maxsize=4096)
def flat(code: str) -> str:
    """With `~` for each character inside brackets."""
    parts, depth = [], 0
    for part in re.split(r"([()\[\]])", code):
        depth -= part in (")", "]")
        parts.append("~" * len(part) if depth > 0 else part)
        depth += part in ("(", "[")
    return "".join(parts)


def match(pattern: str, code: str) -> list[str] | None:
    """The groups of a pattern that fits all of the code outside brackets."""
    found = re.fullmatch(pattern, flat(code))
    return found and [code[slice(*found.span(n + 1))] for n in range(found.re.groups)]


def split(code: str, separator: str = ",") -> list[str]:
    parts, at = [], 0
    for part in flat(code).split(separator) if code else ():
        parts.append(code[at : at + len(part)])
        at += len(part) + len(separator)
    return parts


def mentions(code: str) -> Iterator[Mention]:
    """Of expressions, without the keywords of arguments."""
    for found in TOKEN.finditer(code):
        after = code[found.end() : found.end() + 2]
        is_keyword = code[found.start() - 1 : found.start()] in ("(", ",") and after != "=="
        if found[2] and after[:1] not in ("'", '"') and not (is_keyword and after[:1] == "="):
            yield Mention(found[2], bool(found[1]), _bracketed(code, found.end()))


def names(code: str) -> set[str]:
    return {mention.name for mention in mentions(code) if not mention.is_member}


def root(code: str) -> str | None:
    """The variable of which this is the whole or a part."""
    found = match(rf"({NAME})(?:{GROUP}|\[~*\]|%{NAME})*", code)
    return found[0] if found else None


def masked(string: str) -> str:
    return "".join(chr(MASK + ord(character)) for character in string)


def unmasked(code: str) -> str:
    return "".join(chr(ord(c) - MASK) if ord(c) >= MASK else c for c in code)


def _bracketed(code: str, start: int) -> str | None:
    end = brackets.closing(code, start) if code.startswith("(", start) else len(code)
    return code[start + 1 : end] if end < len(code) else None
