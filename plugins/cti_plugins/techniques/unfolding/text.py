"""Pieces of C text: lists, names, elements, and the macros of a codelet."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from cti.source import brackets
from cti.source.loops import written
from cti_plugins.techniques.statements.source import DIRECTIVE, Source

VARIABLE = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
BEFORE_OTHER_NAMES = re.compile(r"(\.|(?<!-)->|::|\bstruct)$")
UNDEFINE = re.compile(r"#\s*undef\s+(\w+)")


@dataclass(frozen=True)
class Macro:
    parameters: tuple[str, ...] | None
    body: str
    file: str
    offset: int


class Macros:
    def __init__(self, sources: Iterable[Source]) -> None:
        sources = list(sources)
        self.hidden = written.macro_words(source.text for source in sources)
        """For each, the names that it takes from the place of its use."""
        self.defined: dict[str, Macro] = {}
        self.unsure = {name for source in sources for name in UNDEFINE.findall(source.code)}
        """Those whose meaning depends on the place, or on how their arguments are spelled."""
        self.unsure_bodies: set[str] = set()
        """Those that an `#if` may leave undefined, so that the name means something else."""
        for source in sources:
            for found in written.DEFINE.finditer(source.code):
                name, listed, code = found.groups()
                typed = source.text[found.start(3) : found.end(3)]
                if name in self.defined or "#" in code or "..." in (listed or ""):
                    self.unsure.add(name)
                if _is_conditional(source, found.start()):
                    self.unsure_bodies.add(name)
                if re.search(r"['\"]", typed) or name in written.words(code):
                    self.unsure.add(name)
                parameters = tuple(re.findall(r"\w+", listed)) if listed else None
                body = one_line(code.replace("\\", " "))
                self.defined[name] = Macro(parameters, body, source.path, found.start())

    def reached(self, names: Iterable[str]) -> set[str]:
        return {word for name in names for word in self.hidden.get(name, ())}

    def uses(self, source: Source, start: int, end: int) -> Iterator[tuple[str, int, int]]:
        """Each name, with the offsets of all of its use."""
        for found in re.compile(r"\b([A-Za-z_]\w*)(\s*\()?").finditer(source.code, start, end):
            if (macro := self.defined.get(found[1])) is None:
                continue
            if macro.parameters is None:
                yield found[1], *found.span(1)
            elif found[2]:
                yield found[1], found.start(), source.closing(found.end() - 1) + 1


def _is_conditional(source: Source, offset: int) -> bool:
    """A guard, which is `#ifndef X` and then `#define X`, does not count."""
    is_guard: list[bool] = []
    for found in DIRECTIVE.finditer(source.code, 0, offset):
        if found[1].startswith(("el", "endif")):
            is_guard = is_guard[:-1]
        if found[1].startswith(("if", "el")):
            defines = re.compile(rf"\s*#\s*define\s+{re.escape(found[2].strip())}\b")
            is_guard.append(found[1] == "ifndef" and bool(defines.match(source.code, found.end())))
    return not all(is_guard)


def one_line(text: str) -> str:
    return re.sub(r"\s*\n\s*", " ", text.strip())


def arguments(source: Source, opening: int) -> list[str]:
    inside = source.code[opening + 1 : source.closing(opening)]
    return [one_line(piece) for piece in brackets.split(inside)] if inside.strip() else []


def outline(code: str) -> str:
    """With nothing left inside its brackets."""
    depth, kept = 0, ""
    for character in code:
        depth -= character in ")]}"
        kept += character * (depth == 0)
        depth += character in "([{"
    return kept


def is_postfix(code: str) -> bool:
    """Whether no operator can tear it apart. A name in capitals may be a macro."""
    pattern = r"((?![A-Z_]+\b(?!\[))[\w.]+|\(\))(\[\]|->\w+|\.\w+)*"
    return bool(re.fullmatch(pattern, outline(code)))


def operand(code: str) -> str:
    return code if is_postfix(code) else f"({code})"


def addend(code: str) -> str:
    is_sum = re.fullmatch(r"[\w\s.()\[\]*/%+-]+", outline(code).replace("->", "."))
    return code if is_sum else f"({code})"


def element(pointer: str, index: str) -> str:
    if (found := re.fullmatch(r"&\s*([\w.>-]+)\[([^\[\]]*)\]", pointer)) and is_postfix(found[1]):
        return f"{found[1]}[{addend(found[2])} + {index}]"
    first, *others = (piece.strip() for piece in brackets.split(pointer, "+"))
    if len(others) == 1 and is_postfix(first) and " - " not in outline(others[0]):
        return f"{first}[{others[0]} + {index}]"
    return f"{operand(pointer)}[{index}]"


def renamed(text: str, names: Mapping[str, str]) -> str:
    """Comments and members stay. Where `p` becomes `&s`, `p->x` becomes `s.x`."""
    code = written.blanked(text)
    for found in reversed(list(VARIABLE.finditer(code))):
        start, end = found.span()
        if (new := names.get(found[0])) is not None:
            if BEFORE_OTHER_NAMES.search(code[:start].rstrip()[-8:]):
                continue
            if new.startswith("&") and code.startswith("->", end):
                new, end = f"{new[1:]}.", end + 2
            elif new.startswith("&"):
                new = f"({new})"
            text = text[:start] + new + text[end:]
    return text
