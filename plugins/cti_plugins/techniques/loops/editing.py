"""Changing names and indices in code, as text."""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping

from cti.source.loops import written
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial

IS_A_SUM = re.compile(r"(?:->|[\w\s.+*/%-]|\([^()]*\)|\[[^\[\]]*\])+")
IS_A_FACTOR = re.compile(r"(?:->|[\w.]|\([^()]*\)|\[[^\[\]]*\])+")


class RefusedError(Exception):
    """A move would change the result, or cannot be written. The message says why."""


class Names:
    """Gives out names that the codelet does not use, in any letter case."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {name.lower() for name in taken}
        self._given: set[str] = set()

    def is_new(self, name: str) -> bool:
        return name in self._given

    def plain(self, wanted: str) -> str:
        stem = wanted.rstrip("_")
        return self._take(itertools.chain([wanted], (f"{stem}_{n}" for n in itertools.count(2))))

    def numbered(self, base: str, first: int = 0) -> str:
        stem = re.sub(r"_+\d*$", "", written_name(base))
        return self._take(f"{stem}_{n}" for n in itertools.count(first))

    def _take(self, choices: Iterable[str]) -> str:
        spelled = (re.sub(r"__\d+|\W+$", "", choice).replace(".", "_") for choice in choices)
        name = next(name for name in spelled if name.lower() not in self._taken)
        self._taken.add(name.lower())
        self._given.add(name)
        return name


def replaced(code: str, texts: Mapping[str, str]) -> str:
    """With other text for some names or elements, outside comments and strings."""
    if not texts:
        return code
    either = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    return _each(code, either, lambda found, _: (found.end(), texts[found[0]]))


def shifted(code: str, counter: str, amount: int | str, subscript: str = "[") -> str:
    """With `counter + amount` for the counter, in brackets unless an index can do without."""
    moved = plus(counter, amount) if isinstance(amount, int) else f"{counter} + {amount}"

    def shift(found: re.Match[str], blank: str) -> tuple[int, str]:
        before, after = blank[: found.start()].rstrip(), blank[found.end() :]
        is_term = _open_bracket(before) in {"[", subscript} and re.search(
            r"([\[(,]|(?<!\+)\+)$", before
        )
        constant = re.match(r"\s*([-+])\s*([1-9]\d*)(?=\s*[\]),])", after)
        if is_term and constant and isinstance(amount, int):
            total = Polynomial.of(counter) + amount + int(constant[1] + constant[2])
            return found.end() + constant.end(), str(total)
        return found.end(), moved if is_term and re.match(r"\s*[\]),+-]", after) else f"({moved})"

    return _each(code, counter, shift) if amount else code


def plus(text: str, amount: int) -> str:
    """An integer expression, and so much more."""
    if not amount:
        return text
    if re.fullmatch(r"-?(0|[1-9]\d*)", text):
        return str(int(text) + amount)
    text = term(text)
    if found := re.fullmatch(r"(.*[\w)\]])\s*([-+])\s*([1-9]\d*)", text):
        text, amount = found[1], amount + int(found[2] + found[3])
    return f"{text} {'+' if amount > 0 else '-'} {abs(amount)}" if amount else text


def term(text: str) -> str:
    """Fit to be added to."""
    return text if IS_A_SUM.fullmatch(text) else f"({text})"


def factor(text: str) -> str:
    """Fit to be multiplied or subtracted."""
    return text if IS_A_FACTOR.fullmatch(text) else f"({text})"


def _each(code: str, pattern: str, new: Callable[[re.Match[str], str], tuple[int, str]]) -> str:
    blank, parts, position = written.blanked(code), [], 0
    for found in re.finditer(rf"(?<![\w.])(?<!->)(?<!::)(?:{pattern})(?!\w)", blank):
        end, text = new(found, blank)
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
