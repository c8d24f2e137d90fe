"""The text of the loops that take one loop's place."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from cti.source import model as m
from cti.source import tree
from cti.source.edits import Edit
from cti.source.loops import screening, written
from cti.source.loops.scope import OutOfReachError, written_name
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.boundaries.ranges import Range
from cti_plugins.techniques.boundaries.site import Site, changed_in
from cti_plugins.techniques.boundaries.terms import Atoms, is_unsigned, type_name
from cti_plugins.techniques.editing import layout, spelling

HAS_INTERIOR = "_has_interior"


@dataclass(frozen=True)
class Header:
    kind: str
    """The counter's type, if it is declared there."""
    start: tuple[int, int]
    test: tuple[int, int]
    end: int


def header(site: Site) -> Header:
    code, at = site.text.code, site.loop.span.start
    pattern = rf"for\s*\(\s*([\w\s:]*?)\s*\b{site.counter}\s*=\s*([^;]+?)\s*;\s*([^;]+?)\s*;"
    found = re.compile(pattern).match(code, at)
    if not found or spelling.term(found[2]) != found[2]:
        raise OutOfReachError("its header is made by a macro, or does more than count")
    kind = re.sub(r"\bregister\b", "", found[1]).strip()
    return Header(kind, found.span(2), found.span(3), site.text.closing(at) + 1)


class Writer:
    def __init__(self, site: Site, atoms: Atoms, interior: Range, taken: set[str]) -> None:
        """`taken` are the names in use, and gets the new ones."""
        self._site, self._text, self._atoms, self._range = site, site.text, atoms, interior
        self._header, self._taken = header(site), taken
        self._start = site.text.text[slice(*self._header.start)]
        own = site.type_text(type_name(site.loop.variable.type))
        self._kind = own if self._header.kind in ("", "auto") else self._header.kind
        self._original = site.text.text[self._header.end : site.loop.span.end]

    def border(self, interior: str) -> list[Edit]:
        """`interior` is the text that follows the header."""
        found = self._range
        leads, trails = found.begins != [found.start], found.ends != [found.stop]
        trails = trails or not (leads and self._can_run_to_its_stop())
        lines, begin, end = self._limits(HAS_INTERIOR, leads, trails)
        loops = [self._loop(None, begin, self._original)] * leads
        loops.append(self._comment("The interior needs no boundary conditions."))
        loops.append(self._loop(begin if leads else None, end if trails else None, interior))
        loops += [self._loop(end, None, self._original)] * trails
        return self._placed(lines, loops)

    def diagonal(self, beside: str, on: str | None) -> list[Edit]:
        """`on` is None if nothing is done on the diagonal."""
        found, atoms = self._range, self._atoms
        if found.guards or atoms.type_of(found.begins[0]) != type_name(
            self._site.loop.variable.type
        ):
            lines, at, past = self._limits("_meets_diagonal", leads=True, trails=True)
        else:
            lines, at, past = [], atoms.spelled(found.begins[0]), atoms.spelled(found.ends[0])
        middle = [self._loop(at, past, on)] if on else []
        loops = [self._loop(None, at, beside), *middle, self._loop(past, None, beside)]
        return self._placed(lines, loops)

    def _limits(self, ending: str, leads: bool, trails: bool) -> tuple[list[str], str, str]:
        """Their declarations and names. Where the guard fails, one loop has the whole range."""
        found, lines = self._range, []
        exists, begin, end = self._names(ending, "_begin", "_end")
        idle = self._start if trails else self._atoms.spelled(found.stop)
        if found.guards:
            lines.append(
                f"const {'int' if self._site.is_c else 'bool'} {exists} = {self._guard()};"
            )
        limits = [(begin, found.begins, 1)] * leads + [(end, found.ends, -1)] * trails
        for name, values, sign in limits:
            value = self._extreme(values, sign)
            if found.guards:
                value = f"{exists} ? {spelling.term(value)} : {idle}"
            lines.append(f"const {self._kind} {name} = {value};")
        return lines, begin, end

    def _can_run_to_its_stop(self) -> bool:
        """Whether the counter can be set to the stop, even where that lies before the start."""
        loop, stop = self._site.loop, self._range.stop
        if loop.variable.name in self._site.live_after:
            return False
        if not (is_unsigned(loop.variable.type) or is_unsigned(loop.stop.type)):
            return True
        return self._atoms.implies([], stop) and self._atoms.implies([], self._range.start)

    def _guard(self) -> str:
        return " && ".join(map(self._atoms.spelled_test, self._range.guards))

    def _extreme(self, values: Sequence[Polynomial], sign: int) -> str:
        texts = [self._atoms.spelled(value) for value in values]
        if len(values) == 1:
            return texts[0]
        return (
            f"{self._atoms.spelled_test((values[0] - values[1]) * sign)} ? {texts[0]} : {texts[1]}"
        )

    def _names(self, *endings: str) -> list[str]:
        for number in itertools.chain([""], itertools.count(2)):
            names = [f"{self._site.counter}{number}{ending}" for ending in endings]
            if self._taken.isdisjoint(names):
                break
        self._taken.update(names)
        return names

    def _comment(self, words: str) -> str:
        uses_slashes = "//" in self._text.text or not (self._site.is_c or "/*" in self._text.text)
        return f"// {words}" if uses_slashes else f"/* {words} */"

    def _loop(self, start: str | None, stop: str | None, body: str) -> str:
        """None keeps that end as it was."""
        head, new = self._header, []
        new += [(*head.start, start)] if start else []
        new += [(*head.test, f"{self._site.counter} < {stop}")] if stop else []
        return layout.spliced(self._text.text, self._site.loop.span.start, head.end, new) + body

    def _placed(self, declarations: list[str], loops: list[str]) -> list[Edit]:
        text, span, newline = self._text, self._site.loop.span, self._text.newline
        found = []
        if declarations and (outer := self._outermost_place()) is not None:
            margin = newline + text.indentation(outer)
            found.append(text.insert(outer, margin.join([*declarations, ""])))
            declarations = []
        margin = text.indentation(span.start)
        new = (newline + margin).join([*declarations, *loops])
        if self._is_free(span.start):
            return [*found, text.replace(span, new)]
        return [*found, self._in_braces(new)]

    def _in_braces(self, new: str) -> Edit:
        """For a loop that is all of another statement's body."""
        text, span, newline = self._text, self._site.loop.span, self._text.newline
        head, margin = text.previous(span.start), text.indentation(span.start)
        parent = self._site.around[-1].span.start if self._site.around else span.start
        outside, between = text.indentation(parent), text.text[head : span.start]
        if text.code[head - 1] not in ")e":
            head, between, outside = span.start, "", margin
        if "\n" not in between:
            deeper = outside + ("\t" if "\t" in outside else "    ")
            new, between = (
                layout.reindented(new, margin, deeper),
                between.rstrip(written.SPACE) + newline + deeper,
            )
        is_allman = re.search(r"\b(for|if)\b.*\)\s*\n\s*\{", self._site.code(self._site.function))
        if head == span.start and text.code[head - 1] != ")":
            opening = "{" + between
        elif is_allman and not between.strip():
            opening = f"{newline}{outside}{{{between}"
        else:
            opening = " {" + between
        rest = text.rest(span.end).rstrip(written.SPACE)
        beside = "" if written.blanked(rest).strip() else rest
        whole = f"{opening}{new}{beside}{newline}{outside}}}"
        return Edit(text.file, head, span.end + len(beside), whole)

    def _is_free(self, offset: int) -> bool:
        """Whether declarations can go there. C++ lets no case jump past one."""
        has_cases = "switch" in written.words(self._site.code(self._site.function))
        return self._text.is_in_block(offset) and not has_cases

    def _outermost_place(self) -> int | None:
        """Limits that stand outside the loops around let those be swapped and jammed."""
        found, site, place = self._range, self._site, None
        values = (found.start, found.stop, *found.begins, *found.ends, *found.guards)
        texts = [self._start, *(self._atoms[name].text for value in values for name in value.atoms)]
        if any("." in text or "->" in text for text in texts):
            return None
        used = site.words(" ".join(texts))
        for outer in reversed(site.around):
            code = site.code(outer)
            is_plain = isinstance(outer, m.For) and not screening.pragmas(outer, self._text)
            if not is_plain or re.search(r"#|\b(enum|typedef|using|constexpr)\b", code):
                break
            if used & set(map(written_name, changed_in(outer))):
                break
            if site.scope.effects.hidden(outer) or tree.find(outer, m.Address):
                break
            if code.startswith("for") and self._is_free(outer.span.start):
                place = outer.span.start
        return place
