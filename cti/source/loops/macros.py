"""A codelet's macros. The model has them expanded, but rewrites edit the text that uses them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from cti.source.loops import written
from cti.source.loops.written import Text

UNDEFINE = re.compile(r"#\s*undef\s+(\w+)")
DEFINES = re.compile(r"\s*#\s*define\s+(\w+)")
GIVEN = re.compile(r"-D(\w+)(\([^)]*\))?=?(.*)", re.DOTALL)
USE = re.compile(r"\b([A-Za-z_]\w*)(\s*\()?")
GROUP = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
ONE_VALUE = re.compile(r"(->|::|[\w\s.])*")


@dataclass(frozen=True)
class Macro:
    name: str
    parameters: tuple[str, ...] | None
    body: str
    """On one line, without comments."""
    file: str = ""
    """Empty for one that a flag defines."""
    offset: int = 0
    is_conditional: bool = False
    """Whether an `#if` may leave it undefined, so that its name means something else."""
    is_plain: bool = True
    """Whether its body can be written out: it has no string, no `#` and no `...`."""


class Macros:
    def __init__(self, texts: Iterable[Text], flags: Iterable[str] = ()) -> None:
        """`flags` are the parser's."""
        self._texts = list(texts)
        given = [_given(found) for flag in flags if (found := GIVEN.fullmatch(flag))]
        typed = [macro for text in self._texts for macro in _typed(text)]
        self.every = [*given, *typed]
        """A name may have several definitions."""
        self.given = {macro.name for macro in given}
        self.defined = {macro.name: macro for macro in typed}
        """The last definition of each in the files."""

    @cached_property
    def unsure(self) -> set[str]:
        """Those whose meaning depends on the place, or on how their arguments are spelled."""
        undefined = {name for text in self._texts for name in UNDEFINE.findall(text.code)}
        return undefined | {
            macro.name
            for macro in self.every
            if macro.file
            if macro is not self.defined[macro.name]
            or not macro.is_plain
            or macro.name in written.words(macro.body)
        }

    @cached_property
    def loose(self) -> set[str]:
        """Those like `#define LAST n - 1`, which fall apart beside another operator."""
        bare = [(macro.name, _outside_brackets(macro.body)) for macro in self.every]
        found = {name for name, body in bare if not ONE_VALUE.fullmatch(body)}
        while more := {name for name, body in bare if written.words(body) & found} - found:
            found |= more
        return found

    def enclosed(self, code: str) -> str:
        """In parentheses if it holds a loose one."""
        return f"({code})" if written.words(code) & self.loose else code

    def reached(self, names: Iterable[str]) -> set[str]:
        """The names that those of them that are macros take from the place of their use."""
        found: set[str] = set()
        pending = set(names)
        while pending:
            new = self._taken.get(pending.pop(), set()) - found
            found |= new
            pending |= new
        return found

    def uses(self, text: Text, start: int, end: int) -> Iterator[tuple[str, int, int]]:
        """Each name, with the offsets of all of its use."""
        for found in USE.finditer(text.code, start, end) if self.defined else ():
            if (macro := self.defined.get(found[1])) is None:
                continue
            if macro.parameters is None:
                yield found[1], *found.span(1)
            elif found[2]:
                yield found[1], found.start(), text.closing(found.end() - 1) + 1

    @cached_property
    def _taken(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for macro in self.every:
            own = written.words(macro.body).difference(macro.parameters or ())
            found.setdefault(macro.name, set()).update(own)
        return found


def _given(flag: re.Match[str]) -> Macro:
    name, listed, body = flag.groups()
    return Macro(name, _parameters(listed), body)


def _typed(text: Text) -> Iterator[Macro]:
    open_tests: list[bool] = []  # For each, whether it is a guard: `#ifndef X`, then `#define X`.
    for directive in written.DIRECTIVE.finditer(text.code):
        word, rest = directive.groups()
        if word.startswith(("el", "endif")):
            open_tests = open_tests[:-1]
        if word.startswith(("if", "el")):
            first = DEFINES.match(text.code, directive.end())
            open_tests.append(word == "ifndef" and first is not None and first[1] == rest.strip())
        if found := written.DEFINE.match(text.code, directive.start()):
            name, listed, code = found.groups()
            typed = text.text[found.start(3) : found.end(3)]
            skipped = (one[0] for one in written.SKIPPED.finditer(typed))
            has_strings = "'" in code or any(one[0] != "/" for one in skipped)
            yield Macro(
                name,
                _parameters(listed),
                re.sub(r"\s*\n\s*", " ", code.replace("\\", " ").strip()),
                text.file,
                found.start(),
                is_conditional=not all(open_tests),
                is_plain=not (has_strings or "#" in code or "..." in (listed or "")),
            )


def _parameters(listed: str | None) -> tuple[str, ...] | None:
    return tuple(re.findall(r"\w+", listed)) if listed else None


def _outside_brackets(code: str) -> str:
    while (shorter := GROUP.sub(" ", code)) != code:
        code = shorter
    return code
