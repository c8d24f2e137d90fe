"""The hot outermost loops of a codelet, each with what a pass needs to edit it."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from cti.source import model as m
from cti.source import reading, tree
from cti.source.loops import effects, screening, written
from cti.source.loops.building import as_written
from cti.source.loops.effects import Code, Effects
from cti.source.loops.macros import Macros
from cti.source.loops.scope import written_name
from cti.source.loops.written import Text
from cti.source.program import Program
from cti_plugins.techniques.editing import names
from cti_plugins.techniques.editing.draft import LAMBDA, Draft
from cti_plugins.techniques.outcomes import Note
from cti_plugins.techniques.statements.hot import Loop
from cti_plugins.techniques.unfolding.progress import Progress

MAX_NESTS = 100
"""In one function, all of which is looked at for each."""
SPECIAL = re.compile(r"\b(goto|switch|typedef|enum|using|try|constexpr|_Pragma)\b")
HIDES_USES = re.compile(r"#(?!\s*pragma\s+(end)?scop\b)|assert\b", re.IGNORECASE)
STRICT_PRAGMA = re.compile(r"\b(default|collapse|ordered|simd|tile|acc|target|atomic)\b")


@dataclass
class Nest:
    loop: Loop
    function: m.Function
    program: Program
    draft: Draft
    effects: Effects
    progress: Progress
    _new_counters: set[str] = field(default_factory=set)

    @property
    def source(self) -> Text:
        return self.draft.sources[self.function.span.file]

    @property
    def macros(self) -> Macros:
        return self.draft.macros

    @cached_property
    def variables(self) -> dict[str, m.Variable]:
        return {variable.name: variable for variable in tree.find(self.function, m.Variable)}

    @cached_property
    def taken(self) -> set[str]:
        """The names that a new local must not have."""
        outside = {written_name(name) for name, v in self.variables.items() if self._is_seen(v)}
        used = written.words(self.code(self.loop))
        return (
            used
            | outside
            | self.macros.reached(used)
            | set(self.macros.defined)
            | self.macros.given
        )

    @property
    def may_hide_uses(self) -> bool:
        """The model leaves out assertions and what directives say of a variable."""
        return bool(HIDES_USES.search(self.code(self.function)))

    @cached_property
    def _escaped(self) -> set[str]:
        handing = (n for n in tree.walk(self.function) if isinstance(n, m.Address | m.Call))
        found = set()
        for node in handing:
            if isinstance(node, m.Address) and isinstance(node.target, m.Name):
                found.add(node.target.name)
            elif isinstance(node, m.Call):
                parameters = self.program.functions[node.function].parameters
                pairs = zip(parameters, node.arguments, strict=False)
                found |= {a.name for p, a in pairs if p.by_reference and isinstance(a, m.Name)}
        return found

    def is_local(self, name: m.Name) -> bool:
        """Whether only assignments that name it can change it."""
        variable = self.variables.get(name.name)
        if name.is_global or variable is None or name.name in self._escaped:
            return False
        return variable.storage == "private" and not variable.by_reference

    def is_steady(self, value: m.Expression, during: Code) -> bool:
        """Whether it is worked out from locals that the code neither declares nor changes."""
        moving = self.effects.changed(during)
        moving |= {variable.name for variable in tree.find(during, m.Variable)}
        for node in tree.walk(value):
            if isinstance(node, m.Name):
                if node.name in moving or not self.is_local(node):
                    return False
            elif not isinstance(node, m.Constant | m.Binary | m.Unary | m.Cast):
                return False
        return True

    def code(self, node: m.Node) -> str:
        return self.source.of(node.span)

    def in_macro(self, span: m.Span) -> bool:
        uses = self.macros.uses(self.source, self.function.span.start, span.end)
        return span.file != self.source.file or any(
            start <= span.start < end or start < span.end <= end for _, start, end in uses
        )

    def is_spelled(self, name: m.Name) -> bool:
        is_name = self.code(name).strip("() ") == written_name(name.name)
        return is_name and not self.in_macro(name.span)

    def statements(self) -> Iterator[tuple[m.Span, m.Body]]:
        """Those in the loop as they were written, each with its parts in the model."""
        for body in blocks(self.loop):
            for span, parts in as_written(body):
                is_plain = span.file == self.source.file and self.progress.wants(span)
                if is_plain and not any(isinstance(part, Loop) for part in parts):
                    yield span, parts

    def new_name(self, *wanted: str) -> str:
        return names.take(self.taken, *wanted)

    def new_counter(self, name: str, at: m.Span) -> str:
        """Loops that stand side by side may share a name."""
        others = [loop for loop in tree.find(self.loop, m.For) if not _holds(loop.span, at)]
        counters = {
            loop.variable.name
            for loop in others
            if _holds(loop.span, self.variables.get(loop.variable.name, self.function).span)
        }
        seen = {one for one, variable in self.variables.items() if self._is_seen(variable)}
        namesakes = {one for one in seen | effects.names(self.loop) if written_name(one) == name}
        is_shared = (bool(namesakes) and namesakes <= counters) or name in self._new_counters
        chosen = name if is_shared else self.new_name(name)
        self._new_counters.add(chosen)
        return chosen

    def _is_seen(self, variable: m.Variable) -> bool:
        """Whether it is not another nest's own."""
        return not any(_holds(span, variable.span) for span in self._other_nests)

    @cached_property
    def _other_nests(self) -> list[m.Span]:
        return [loop.span for loop in _outermost(self.function) if loop is not self.loop]

    def replace(self, span: m.Span, text: str) -> None:
        self.draft.replace(self.source, span.start, span.end, text)

    def release(self, name: str) -> None:
        """Its declaration goes if nothing uses it any more."""
        function = written_name(self.function.name)
        self.progress.spare_variables.add((self.source.file, function, written_name(name)))

    def note(self, span: m.Span, title: str, reason: str) -> None:
        self.progress.notes.append(Note(title, self.progress.origin(span), reason))
        self.progress.nests.add(self.progress.origin(self.loop.span))


def blocks(root: m.Node) -> Iterator[m.Body]:
    for node in tree.walk(root):
        if isinstance(node, Loop | m.Function):
            yield node.body
        elif isinstance(node, m.If):
            yield from (node.then, node.otherwise)


def hot(draft: Draft, progress: Progress) -> Iterator[Nest]:
    """Those with two loops or more, in helpers too, and at most one fewer than the deepest."""
    program = reading.read(draft.codelet)
    if program.entry is None or program.problems or draft.is_c89 or draft.hides_effects:
        return
    shared = Effects(program)

    depths: dict[str, int] = {}

    def below(name: str) -> int:
        if name not in depths:
            depths[name] = 0  # What a call from within it gets.
            depths[name] = depth(program.functions[name])
        return depths[name]

    def depth(node: m.Node) -> int:
        inside = [depth(child) for child in tree.children(node)]
        inside += [below(node.function)] if isinstance(node, m.Call) else []
        return max(inside, default=0) + isinstance(node, Loop)

    above = {program.entry: 0}
    deepest = below(program.entry)

    def enter(node: m.Node, level: int) -> None:
        if isinstance(node, m.Call) and above.get(node.function, -1) < level <= deepest:
            above[node.function] = level
            enter(program.functions[node.function], level)
        for child in tree.children(node):
            enter(child, level + isinstance(node, Loop))

    enter(program.functions[program.entry], 0)
    for name, level in above.items():
        function = program.functions[name]
        if not is_plain(function, program, draft):
            continue
        for loop in itertools.islice(_outermost(function), MAX_NESTS):
            nest = Nest(loop, function, program, draft, shared, progress)
            is_strict = STRICT_PRAGMA.search(" ".join(loop.pragmas)) or "#" in nest.code(loop)
            is_deep = depth(loop) >= max(2, deepest - 1 - level)
            if is_deep and not is_strict and progress.wants(loop.span):
                yield nest


def is_plain(function: m.Function, program: Program, draft: Draft) -> bool:
    """Whether the model shows every name that it declares, and its text has one meaning."""
    span = function.span
    if (source := draft.sources.get(span.file)) is None:
        return False
    code = source.code[span.start : span.end]
    start = max(source.code.rfind(mark, 0, span.start) for mark in ";{}") + 1
    head = source.code[start : span.start] + code.partition("{")[0]
    if SPECIAL.search(code) or LAMBDA.search(code) or re.search(r"\btemplate\b", head):
        return False
    return code.endswith("}") and not screening.has_instances(function, program)


def _holds(outer: m.Span, inner: m.Span) -> bool:
    return outer.start <= inner.start < outer.end


def _outermost(node: m.Node) -> Iterator[Loop]:
    for child in tree.children(node):
        if isinstance(child, Loop):
            yield child
        elif isinstance(child, m.If):
            yield from _outermost(child)
