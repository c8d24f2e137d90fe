"""Putting other text for names and elements. Comments, strings and members stay."""

import re
from collections.abc import Callable, Mapping

from cti.source.loops import written
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.editing import spelling

BEFORE_OTHER_NAMES = re.compile(r"(\.|(?<!-)->|::|\bstruct)$")

Change = Callable[[re.Match[str]], tuple[int, str]]
"""From a match in the blanked code: where the old text ends, and the new one."""


def replaced(code: str, texts: Mapping[str, str]) -> str:
    """For a nest's statements, in any language."""
    return _each(code, _either(texts), lambda found: (found.end(), texts[found[0]]))


def renamed(code: str, names: Mapping[str, str], *, spares_calls: bool = False) -> str:
    """For any C, where a space may precede a member. If `p` becomes `&s`, `p->x` becomes `s.x`."""

    def rename(found: re.Match[str]) -> tuple[int, str]:
        new, end = names[found[0]], found.end()
        before, after = found.string[: found.start()].rstrip()[-8:], found.string[end:]
        if BEFORE_OTHER_NAMES.search(before) or (spares_calls and after.lstrip().startswith("(")):
            return end, found[0]
        if not new.startswith("&"):
            return end, new
        return (end + 2, f"{new[1:]}.") if after.startswith("->") else (end, f"({new})")

    return _each(code, _either(names), rename)


def shifted(code: str, counter: str, amount: int | str) -> str:
    """With `counter + amount` for the counter, in brackets unless an index can do without."""
    moved = spelling.plus(counter, amount) if isinstance(amount, int) else f"{counter} + {amount}"

    def shift(found: re.Match[str]) -> tuple[int, str]:
        before, after = found.string[: found.start()].rstrip(), found.string[found.end() :]
        is_term = _open_bracket(before) == "[" and re.search(r"([\[(,]|(?<!\+)\+)$", before[-2:])
        constant = re.match(r"\s*([-+])\s*([1-9]\d*)(?=\s*[\]),])", after)
        if is_term and constant and isinstance(amount, int):
            total = Polynomial.of(counter) + amount + int(constant[1] + constant[2])
            return found.end() + constant.end(), str(total)
        return found.end(), moved if is_term and re.match(r"\s*[\]),+-]", after) else f"({moved})"

    return _each(code, counter, shift) if amount else code


def _either(texts: Mapping[str, str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))


def _each(code: str, pattern: str, change: Change) -> str:
    if not pattern:
        return code
    parts, position = [], 0
    use = re.compile(rf"(?<![\w.])(?<![^-]->)(?<!::)(?:{pattern})(?!\w)")
    for found in use.finditer(written.blanked(code)):
        end, text = change(found)
        parts += [code[position : found.start()], text]
        position = end
    return "".join(parts) + code[position:]


def _open_bracket(code: str) -> str:
    opened = [""]
    for character in code:
        if character in "([":
            opened.append(character)
        elif character in ")]" and len(opened) > 1:
            opened.pop()
    return opened[-1]
