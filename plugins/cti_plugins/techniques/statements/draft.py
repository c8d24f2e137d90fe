"""A codelet's hot functions, and the edits that rewrites have made to them so far."""

import functools
import itertools
import re
from dataclasses import dataclass, field
from functools import cached_property

from cti.codelet.codelet import Codelet
from cti.source import model as m
from cti.source import reading, tree
from cti.source.edits import Edit
from cti.source.loops import aliasing, hiding
from cti.source.loops.scope import Scope
from cti.source.loops.written import DEFINE
from cti_plugins.techniques.results import Subject
from cti_plugins.techniques.statements import hot
from cti_plugins.techniques.statements.outcomes import Note
from cti_plugins.techniques.statements.source import Source, operand, words

HIDES_EFFECTS = {"tgmath", "errno", "fenv"}
LAMBDA = re.compile(r"[=(,]\s*\[[^\[\]]*\]\s*[({]")
ONE_VALUE = re.compile(r"\s*([\d.]\w*\.?\w*|\([^()]*\))?\s*")
C89 = re.compile(r"-ansi|--?std=((c|gnu)(89|90)|iso9899:199[04]\w*)")


@dataclass
class Routine:
    """A function that has hot statements."""

    function: m.Function
    source: Source
    scope: Scope
    sites: list[hot.Site]

    @property
    def code(self) -> str:
        return self.source.code[self.function.span.start : self.function.span.end]

    @cached_property
    def is_generic(self) -> bool:
        """Whether it names a template's type, which may be another where CTI does not look."""
        lists = " ".join(re.findall(r"\btemplate\s*<([^{;]*)", self.source.code))
        return bool(set(re.findall(r"\b(?:typename|class)\s+(\w+)", lists)) & words(self.code))

    def holds(self, node: m.Node) -> bool:
        own, span = self.function.span, node.span
        return span.file == own.file and own.start < span.start < span.end <= own.end

    def is_whole(self, node: m.Node) -> bool:
        """Whether its text means nothing more than it. The parts of a macro share one span."""

        def leaves(root: m.Node) -> int:
            found = (n for n in tree.walk(root) if isinstance(n, m.Name | m.Constant))
            return sum(self.holds(n) and span.start <= n.span.start < span.end for n in found)

        span = node.span
        return self.holds(node) and leaves(node) == leaves(self.function)


@dataclass
class Draft:
    codelet: Codelet
    is_fast: bool
    """Whether -ffast-math is on."""
    notes: list[Note] = field(default_factory=list)
    narrowed: set[int] = field(default_factory=set)
    """The ids of nodes that were double, and that the edits make float."""
    _replacements: list[Edit] = field(default_factory=list)
    _insertions: list[Edit] = field(default_factory=list)

    @cached_property
    def sources(self) -> dict[str, Source]:
        return {path: Source(path, file.read()) for path, file in self.codelet.code.items()}

    @cached_property
    def names(self) -> set[str]:
        """Every word in the code, and the names that edits bring."""
        return {word for source in self.sources.values() for word in words(source.code)}

    @cached_property
    def routines(self) -> list[Routine]:
        codes = {path: source.code for path, source in self.sources.items()}
        if self.names & HIDES_EFFECTS or hiding.is_in_reach(reading.read(self.codelet), codes):
            return []
        return _routines(Subject.of(self.codelet))

    @property
    def is_c89(self) -> bool:
        return any(map(C89.fullmatch, self.codelet.flags))

    @property
    def sets_errno(self) -> bool:
        return not (self.is_fast or "-fno-math-errno" in self.codelet.flags)

    @property
    def edits(self) -> list[Edit]:
        return [*self._insertions, *self._replacements]

    @cached_property
    def _loose_macros(self) -> set[str]:
        """Those without parentheses, which an operator beside them may tear apart."""
        found = (one for source in self.sources.values() for one in DEFINE.findall(source.code))
        given = (flag[2:].partition("=") for flag in self.codelet.flags if flag.startswith("-D"))
        return {name for name, _, body in (*found, *given) if not ONE_VALUE.fullmatch(body)}

    def enclosed(self, text: str) -> str:
        """In parentheses if it holds such a macro."""
        return f"({text})" if words(text) & self._loose_macros else text

    def operand(self, text: str) -> str:
        return self.enclosed(text) if operand(text) == text else f"({text})"

    def new_name(self, wanted: str) -> str:
        numbered = (f"{wanted}_{count}" for count in itertools.count(2))
        name = next(n for n in itertools.chain([wanted], numbered) if n not in self.names)
        self.names.add(name)
        return name

    def text(self, source: Source, start: int, end: int) -> str:
        """With the replacements inside it."""
        text = source.text[start:end]
        for edit in sorted(self._inside(source, start, end), reverse=True):
            text = text[: edit.start - start] + edit.text + text[edit.end - start :]
        return text

    def line(self, source: Source, start: int, end: int) -> str:
        return re.sub(r"\s*\n\s*", " ", self.text(source, start, end).strip())

    def replace(self, source: Source, start: int, end: int, text: str) -> None:
        """It takes the place of the replacements inside it."""
        inside = self._inside(source, start, end)
        self._replacements = [edit for edit in self._replacements if edit not in inside]
        for edit in self._replacements:
            if edit.file == source.path and edit.start < end and start < edit.end:
                raise ValueError(f"two edits overlap in {source.path}")
        self._replacements.append(Edit(source.path, start, end, text))

    def insert(self, source: Source, offset: int, text: str) -> None:
        self._insertions.append(
            Edit(source.path, offset, offset, text.replace("\n", source.newline))
        )

    def insert_paragraph(self, source: Source, offset: int, lines: str) -> None:
        is_followed_by_code = bool(source.text[offset:].partition("\n")[0].strip())
        is_next = any((e.file, e.start) == (source.path, offset) for e in self._insertions)
        gap = "" if is_next and is_followed_by_code else "\n"
        self.insert(source, offset, gap + lines + "\n" * is_followed_by_code)

    def note(self, kind: str, node: m.Node, reason: str, *assumes: str) -> None:
        self.notes.append(Note(kind, f"{node.span.file}:{node.span.line}", reason, assumes))

    def _inside(self, source: Source, start: int, end: int) -> list[Edit]:
        here = (edit for edit in self._replacements if edit.file == source.path)
        return [edit for edit in here if start <= edit.start and edit.end <= end]


@functools.lru_cache(maxsize=8)
def _routines(subject: Subject) -> list[Routine]:
    """Several rewrites look at the same text."""
    program, files = reading.read(subject.codelet), subject.codelet.code
    if program.problems:
        return []
    regions, found = aliasing.regions(program), []
    for name, sites in hot.sites(program).items():
        function = program.functions[name]
        instances = sum(other.span == function.span for other in program.functions.values())
        if (path := function.span.file) in files and instances == 1:
            scope = Scope(program, function, regions[name])
            found.append(Routine(function, Source(path, files[path].read()), scope, sites))
    return [routine for routine in found if _is_plain(routine)]


def _is_plain(routine: Routine) -> bool:
    """A switch or a lambda has the same text at several places in the model."""
    is_special = words(routine.code) & {"goto", "switch"} or LAMBDA.search(routine.code)
    return not (is_special or "constexpr" in routine.code.partition("{")[0])
