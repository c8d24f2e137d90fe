"""Putting expressions together as text, with the parentheses that they need and no more."""

import re

from cti.source import brackets
from cti.source.loops import written

ANY, SUM, PRODUCT, PRIMARY = range(4)
"""How tightly an expression holds together."""
GROUP = re.compile(r"\([^()\[\]]*\)|\[[^()\[\]]*\]")
POSTFIX = re.compile(r"((?![A-Z_]+\b(?!\[))[\w.]+|\(\))(\[\]|->\w+|\.\w+)*")


def bound(code: str, level: int = PRIMARY) -> str:
    """In parentheses, unless it holds together that tightly."""
    flat = written.blanked(code).replace("->", ".")
    while (shorter := GROUP.sub("@", flat)) != flat:
        flat = shorter
    if re.fullmatch(r"(\w+|@)(@|\.\w+)*", flat) and not flat.startswith("@@"):
        return code
    own = ANY if re.search("[?<>=&|^,]", flat) else SUM if re.search("[-+]", flat) else PRODUCT
    return code if own >= level else f"({code})"


def term(code: str) -> str:
    """Fit to be added to."""
    return bound(code, SUM)


def operand(code: str) -> str:
    """As `bound`, for code in which a call, or a name in capitals, may be any macro."""
    return code if is_postfix(code) else f"({code})"


def is_postfix(code: str) -> bool:
    """Whether no operator can tear it apart, whatever its macros are."""
    return bool(POSTFIX.fullmatch(outline(code)))


def bare(code: str) -> str:
    """Without parentheses around the whole."""
    while code.startswith("(") and "," not in code:
        if brackets.closing(written.blanked(code), 0) != len(code) - 1:
            break
        code = code[1:-1].strip()
    return code


def plus(code: str, amount: int) -> str:
    """An integer expression, and so much more."""
    if not amount:
        return code
    if re.fullmatch(r"-?(0|[1-9]\d*)", code):
        return str(int(code) + amount)
    code = term(code)
    if found := re.fullmatch(r"(.*[\w)\]])\s*([-+])\s*([1-9]\d*)", code):
        code, amount = found[1], amount + int(found[2] + found[3])
    return f"{code} {'+' if amount > 0 else '-'} {abs(amount)}" if amount else code


def element(pointer: str, index: str) -> str:
    if (found := re.fullmatch(r"&\s*([\w.>-]+)\[([^\[\]]*)\]", pointer)) and is_postfix(found[1]):
        return f"{found[1]}[{term(found[2])} + {index}]"
    first, *others = (piece.strip() for piece in brackets.split(pointer, "+"))
    if len(others) == 1 and is_postfix(first) and "-" not in outline(others[0]).replace("->", ""):
        return f"{first}[{others[0]} + {index}]"
    return f"{operand(pointer)}[{index}]"


def one_line(code: str) -> str:
    return re.sub(r"\s*\n\s*", " ", code.strip())


def outline(code: str) -> str:
    """With nothing left inside its brackets."""
    depth, kept = 0, []
    for character in code:
        depth -= character in ")]}"
        if not depth:
            kept.append(character)
        depth += character in "([{"
    return "".join(kept)


def arguments(text: written.Text, opening: int) -> list[str]:
    inside = text.code[opening + 1 : text.closing(opening)]
    return [one_line(piece) for piece in brackets.split(inside)] if inside.strip() else []
