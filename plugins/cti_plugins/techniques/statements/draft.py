"""A codelet's hot functions, and the edits that rewrites have made to them so far."""

import functools
import re
from dataclasses import dataclass, field
from functools import cached_property

from cti.plugin.api import Site
from cti.source import model as m
from cti.source import reading, tree
from cti.source.loops import aliasing, hiding, screening, written
from cti.source.loops.effects import Effects
from cti.source.loops.scope import Scope
from cti.source.loops.written import Text, words
from cti_plugins.techniques.editing.draft import LAMBDA, Draft
from cti_plugins.techniques.outcomes import Note
from cti_plugins.techniques.results import Subject
from cti_plugins.techniques.statements import hot
from cti_plugins.techniques.statements.motion import Motion

TYPES: dict[m.Type, str] = {m.Number("float32"): "float", m.Number("float64"): "double"}


@dataclass
class Routine:
    """A function that has hot statements."""

    function: m.Function
    source: Text
    scope: Scope
    sites: list[hot.Site]
    _motions: dict[int, Motion] = field(default_factory=dict)

    @property
    def code(self) -> str:
        return self.source.of(self.function.span)

    @cached_property
    def is_generic(self) -> bool:
        """Whether it names a template's type, which may be another where CTI does not look."""
        lists = " ".join(re.findall(r"\btemplate\s*<([^{;]*)", self.source.code))
        return bool(set(re.findall(r"\b(?:typename|class)\s+(\w+)", lists)) & words(self.code))

    def motion(self, loop: m.For) -> Motion:
        if id(loop) not in self._motions:
            self._motions[id(loop)] = Motion(loop, self.scope)
        return self._motions[id(loop)]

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
class HotDraft(Draft):
    is_fast: bool
    """Whether -ffast-math is on."""
    notes: list[Note] = field(default_factory=list)
    assumes: list[str] = field(default_factory=list)
    narrowed: set[int] = field(default_factory=set)
    """The ids of nodes that were double, and that the edits make float."""

    @cached_property
    def routines(self) -> list[Routine]:
        return [] if self.hides_effects else _routines(Subject.of(self.codelet))

    @property
    def sets_errno(self) -> bool:
        return not (self.is_fast or "-fno-math-errno" in self.codelet.flags)

    def note(self, kind: str, node: m.Node, reason: str, *assumes: str) -> None:
        self.notes.append(Note(kind, Site(node.span.file, node.span.line, node.span.line), reason))
        self.assumes += assumes


@functools.lru_cache(maxsize=8)
def _routines(subject: Subject) -> list[Routine]:
    """Several rewrites look at the same text."""
    program, texts = reading.read(subject.codelet), written.texts(subject.codelet.code)
    if program.problems or hiding.is_in_reach(program, texts.values()):
        return []
    regions, effects, found = aliasing.regions(program), Effects(program), []
    for name, statements in hot.statements(program).items():
        function = program.functions[name]
        if function.span.file in texts and not screening.has_instances(function, program):
            scope = Scope(program, function, regions[name], effects=effects)
            found.append(Routine(function, texts[function.span.file], scope, statements))
    return [routine for routine in found if _is_plain(routine)]


def _is_plain(routine: Routine) -> bool:
    """A switch or a lambda has the same text at several places in the model."""
    is_special = words(routine.code) & {"goto", "switch"} or LAMBDA.search(routine.code)
    return not (is_special or "constexpr" in routine.code.partition("{")[0])
