"""Reading and writing bits of C as text: brackets, precedence and indentation."""

import re
from collections.abc import Iterable

from cti.source.loops.written import Text, blanked
from cti_plugins.techniques import scanning

ANY, SUM, PRODUCT, PRIMARY = range(4)
"""How tightly an expression holds together."""
GROUP = re.compile(r"\([^()\[\]]*\)|\[[^()\[\]]*\]")

Replacement = tuple[int, int, str]


def bound(text: str, level: int = PRIMARY) -> str:
    """In parentheses, unless it holds together that tightly."""
    flat = blanked(text).replace("->", ".")
    while (shorter := GROUP.sub("@", flat)) != flat:
        flat = shorter
    if re.fullmatch(r"(\w+|@)(@|\.\w+)*", flat) and not flat.startswith("@@"):
        return text
    own = ANY if re.search("[?<>=&|^,]", flat) else SUM if re.search("[-+]", flat) else PRODUCT
    return text if own >= level else f"({text})"


def bare(text: str) -> str:
    """Without parentheses around the whole."""
    while text.startswith("(") and closing(blanked(text), 0) == len(text) and "," not in text:
        text = text[1:-1].strip()
    return text


def closing(code: str, opening: int) -> int:
    """The offset after the bracket that matches."""
    return scanning.after_brackets(code, opening, code[opening]) or len(code)


def before(text: Text, offset: int) -> str:
    """The code that leads up to an offset, without the space at its end."""
    return text.code[:offset].rstrip()


def skip_space(text: Text, offset: int) -> int:
    return len(text.code) - len(text.code[offset:].lstrip())


def reindented(lines: str, old: str, new: str) -> str:
    """All but the first line."""
    return re.sub(rf"(?<=\n){old}(?![\r\n])", new, lines)


def spliced(text: Text, start: int, end: int, replacements: Iterable[Replacement]) -> str:
    pieces = []
    for first, last, new in sorted(replacements):
        pieces += [text.text[start:first], new]
        start = max(start, last)
    return "".join([*pieces, text.text[start:end]])


def removal(text: Text, start: int, end: int) -> Replacement:
    """Takes out a statement and, if it has lines of its own, them and the comments on it."""
    if not scanning.is_in_block(text.code, start):
        return start, end, "{}"
    line_start, line_end = text.text.rfind("\n", 0, start), text.text.find("\n", end)
    rest = text.text[end:line_end]
    if text.text[line_start + 1 : start].strip() or blanked(rest).strip():
        return len(text.text[:start].rstrip(" \t")), end, ""
    above = re.search(r"(\n[ \t]*(//.*|/\*((?!\*/).)*\*/\s*?))*\Z", text.text[:line_start][-2000:])
    return line_start + 1 - len(above[0] if above else ""), line_end + 1, ""
