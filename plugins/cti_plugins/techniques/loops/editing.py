"""Changing names and indices in a statement's text and in its accesses together."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterable, Mapping

from cti.source.loops import written
from cti.source.loops.nest import Access, Body, Loop, Step
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial

UPWARD_TEST = r"{}(?: \+ (\d+))? ?(<=?) ?([^&|?<>]*(?:->[^&|?<>]*)*)"


class Names:
    """Gives out names that the codelet does not use."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)

    def plain(self, wanted: str) -> str:
        return self._take(itertools.chain([wanted], (f"{wanted}_{n}" for n in itertools.count(2))))

    def numbered(self, base: str, first: int = 0) -> str:
        stem = re.sub(r"_\d+$", "", written_name(base))
        return self._take(f"{stem}_{n}" for n in itertools.count(first))

    def _take(self, choices: Iterable[str]) -> str:
        self._taken.add(name := next(name for name in choices if name not in self._taken))
        return name


def edited(step: Step, text: Callable[[str], str], access: Callable[[Access], Access]) -> Step:
    """`access` sees each one as it was, and need not change its text unless it replaces it."""
    changed = (access(one) for one in step.accesses)
    pairs = zip(step.accesses, changed, strict=True)
    accesses = (dataclasses.replace(new, text=text(old.text)) for old, new in pairs)
    return dataclasses.replace(step, text=text(step.text), accesses=tuple(accesses))


def each_step(body: Body, change: Callable[[Step], Step]) -> Body:
    return tuple(
        change(item) if isinstance(item, Step) else item.around(each_step(item.body, change))  # type: ignore[union-attr]
        for item in body
    )


def standing_in(substitute: Access, old: Access) -> Access:
    """`substitute`, used in the way that `old` is."""
    how = ("reads", "writes", "is_conditional", "reduction")
    return dataclasses.replace(substitute, **{name: getattr(old, name) for name in how})


def replaced(code: str, texts: Mapping[str, str]) -> str:
    """With other text for some names or elements, outside comments and strings."""
    if not texts:
        return code
    either = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    return _each(code, either, lambda found, _: (found.end(), texts[found[0]]))


def shifted(code: str, counter: str, amount: int) -> str:
    """With `counter + amount` for the counter, in brackets unless an index can do without."""

    def shift(found: re.Match[str], blank: str) -> tuple[int, str]:
        before, after = blank[: found.start()].rstrip(), blank[found.end() :]
        is_term = _open_bracket(before) == "[" and re.search(r"(\[|(?<!\+)\+)$", before)
        if is_term and (constant := re.match(r"\s*([-+])\s*([1-9]\d*)(?=\s*\])", after)):
            total = Polynomial.of(counter) + amount + int(constant[1] + constant[2])
            return found.end() + constant.end(), str(total)
        is_bare = is_term and re.match(r"\s*[\]+-]", after)
        return found.end(), f"{counter} + {amount}" if is_bare else f"({counter} + {amount})"

    return _each(code, counter, shift) if amount else code


def upward_test(loop: Loop) -> tuple[int, str, str] | None:
    """The parts of `i + offset < limit`, if the loop goes up by one under such a test."""
    found = re.fullmatch(UPWARD_TEST.format(loop.header.name), loop.header.test)
    return (int(found[1] or 0), found[2], found[3]) if found and loop.step == 1 else None


def header_words(loop: Loop) -> set[str]:
    header = loop.header
    return written.words(f"{header.start} {header.test} {header.advance}")


def plus(text: str, amount: int) -> str:
    return f"{text} + {amount}" if amount else text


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
