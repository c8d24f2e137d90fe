"""Finding the largest loop nests that the nest model can stand for."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from cti.codelet.codelet import Codelet
from cti.source import build, reading, tree
from cti.source import model as m
from cti.source.loops import aliasing, c_text, nest, sizes, written
from cti.source.loops.building import Builder, Groups, as_written, counter_range
from cti.source.loops.effects import Effects
from cti.source.loops.fortran import reading as fortran
from cti.source.loops.indexing import Indexing
from cti.source.loops.language import Source
from cti.source.loops.macros import Macros
from cti.source.loops.nest import NO_HEADER, Body, Loop, Nest, Path
from cti.source.loops.rows import Rows
from cti.source.loops.scope import OutOfReachError, Scope
from cti.source.loops.speculation import Shapes
from cti.source.program import Program

MAX_PAIRS = 600
THREADS = re.compile(
    r"\bomp\s+(parallel|for|do|task|threadprivate)|thread_local\b|\b__thread\b", re.IGNORECASE
)


@dataclass
class Found:
    language: str
    nests: dict[str, list[Nest]] = field(default_factory=dict)
    """By function."""
    texts: Mapping[str, Source] = field(default_factory=dict)
    passed_over: list[str] = field(default_factory=list)
    """For each loop that is in no nest, why."""
    names: set[str] = field(default_factory=set)
    """All that the code and its flags use."""


def find(codelet: Codelet) -> Found:
    program, found = reading.read(codelet), Found(codelet.language)
    if program.entry is None or program.problems:
        return Found(codelet.language, passed_over=[_unreadable(program)])
    entry, language = program.entry, fortran if codelet.language == "fortran" else c_text
    program, found.texts = language.read(codelet, program)
    found.names = Macros((), reading.parser_flags(codelet.flags)).given.union(
        *(written.words(text.text) for text in found.texts.values())
    )
    regions, effects = aliasing.regions(program), Effects(program)
    uses = sizes.uses(program, _values(codelet, program.functions[entry]))
    for name, function in program.functions.items():
        if (text := found.texts.get(function.span.file)) is None:
            continue
        if not tree.find(function, m.For):
            found.nests[name] = []
            continue
        try:
            text.check_function(function, program)
        except OutOfReachError as error:
            found.passed_over.append(f"{text.file}:{function.span.line}: {error}.")
            continue
        scope = Scope(program, function, regions[name], uses[name], effects)
        finder = _Finder(scope, text, _shapes(codelet, scope) if name == entry else {}, found)
        found.nests[name] = list(finder.search(function.body, ()))
    return found


def _unreadable(program: Program) -> str:
    if not program.problems:
        return "The source has errors: the entry is not there."
    first = program.problems[0]
    place = f"{first.file}:{first.line}: " if first.file else ""
    return f"The source has errors: {place}{first.message}."


def _values(codelet: Codelet, entry: m.Function) -> dict[str, int]:
    pairs = zip(entry.parameters, codelet.manifest.arguments, strict=False)
    whole = ((p.name, a) for p, a in pairs if not a.is_array and a.dtype.kind in "iu")
    if codelet.manifest.wrapper:
        return codelet.named_integers
    given = dict(zip((p.name for p in entry.parameters), codelet.manifest.arguments, strict=False))
    extents = {
        p.name: shape[p.extent_of[1]]
        for p in entry.parameters
        if p.extent_of and p.extent_of[1] < len(shape := codelet.shape(given[p.extent_of[0]]))
    }
    return extents | {name: int(codelet.value(a)) for name, a in whole}


def _shapes(codelet: Codelet, scope: Scope) -> dict[str, tuple[int, ...]]:
    if codelet.manifest.wrapper or codelet.language == "fortran":
        return {}
    parameters = scope.program.functions[str(scope.program.entry)].parameters
    pairs = zip(parameters, codelet.manifest.arguments, strict=False)
    return {
        p.name: codelet.shape(a) for p, a in pairs if a.is_array and p.name not in scope.changed
    }


@dataclass
class _Finder:
    scope: Scope
    text: Source
    shapes: Mapping[str, tuple[int, ...]]
    found: Found

    def search(self, body: m.Body, outside: Path) -> Iterator[Nest]:
        for _, alike in itertools.groupby(as_written(body), _range):
            groups = list(alike)
            if len(groups) > 1 and isinstance(groups[0][1][-1], m.For):
                with contextlib.suppress(OutOfReachError):
                    yield self._nest(groups, outside)
                    continue
            for statement in (part for _, parts in groups for part in parts):
                yield from self._search_in(statement, outside)

    def _search_in(self, statement: m.Statement, outside: Path) -> Iterator[Nest]:
        if isinstance(statement, m.If):
            yield from self.search(statement.then, outside)
            yield from self.search(statement.otherwise, outside)
        elif isinstance(statement, m.While):
            yield from self.search(statement.body, (*outside, _unknown_loop(len(outside))))
        elif isinstance(statement, m.For):
            try:
                yield self._nest([(statement.span, (statement,))], outside)
            except OutOfReachError as error:
                self.found.passed_over.append(f"{self.text.file}:{statement.span.line}: {error}.")
                if not self.text.binds_inner_loops(statement):
                    yield from self.search(statement.body, (*outside, self._outer(statement)))

    def _nest(self, groups: Groups, outside: Path) -> Nest:
        loops = [parts[-1] for _, parts in groups if isinstance(parts[-1], m.For)]
        span = dataclasses.replace(loops[0].span, end=loops[-1].span.end)
        self.text.check_nest(tuple(loops), span)
        indexing = Indexing(self.scope, tuple(loops))
        body, _ = Builder(self.scope, indexing, self.text).items(
            [(loop.span, (loop,)) for loop in loops], (), span.start, span.end
        )
        touched = nest.accesses(body)
        elements = {access.element: access for access in touched if access.path}.values()
        writes = {access.element: access for access in touched if access.path and access.writes}
        if sum(w.may_overlap(other) for w in writes.values() for other in elements) > MAX_PAIRS:
            raise OutOfReachError(f"it has more than {MAX_PAIRS} pairs of accesses to compare")
        values = {**self._sizes(outside), **indexing.values}
        rows, shapes = Rows(body, values), Shapes(self.shapes, values)
        body = tuple(rows.split(shapes.marked(item, outside), outside) for item in body)
        assumes = (*rows.assumes, *_constants_assumed(body))
        estimates, runs = values | indexing.estimates, self.scope.use.runs
        threads, premises = self._threads(loops), tuple(rows.premises)
        return Nest(body, span, outside, values, estimates, runs, threads, assumes, premises)

    def _threads(self, loops: list[m.For]) -> Literal["none", "outside", "outermost"]:
        if self.text.is_shared_among_threads(loops[0]):
            return "outermost"
        uses_threads = any(THREADS.search(text.text) for text in self.found.texts.values())
        return "outside" if uses_threads else "none"

    def _outer(self, loop: m.For) -> Loop:
        """Its range as far as constants and parameters give it."""
        empty = dataclasses.replace(loop, body=())
        step = build.whole(loop.step) or 0
        lows, highs = counter_range(empty, step, Indexing(self.scope, (empty,)))
        lows, highs = (
            tuple(b for b in bounds if all(self._is_size(atom) for atom in b.atoms))
            for bounds in (lows, highs)
        )
        return Loop(loop.variable.name, "", NO_HEADER, lows, highs, step or 1)

    def _sizes(self, outside: Path) -> dict[str, int]:
        atoms = {a for loop in outside for bound in (*loop.lows, *loop.highs) for a in bound.atoms}
        return {atom: value for atom, value in self.scope.use.values.items() if atom in atoms}

    def _is_size(self, atom: str) -> bool:
        return atom in self.scope.variables and atom not in self.scope.changed


def _range(group: tuple[m.Span, m.Body]) -> object:
    loop = group[1][-1]
    return (loop.start, loop.stop, loop.step, loop.inclusive) if isinstance(loop, m.For) else None


def _unknown_loop(depth: int) -> Loop:
    return Loop(f"pass__{depth}", "", NO_HEADER, (), (), 1)


def _constants_assumed(body: Body) -> list[str]:
    """The model holds their values, and not their names."""
    names = {
        name: None
        for loop in nest.items(body)
        if isinstance(loop, Loop) and not any(b.atoms for b in (*loop.lows, *loop.highs))
        if loop.has_exact_range
        for name in sorted(written.words(f"{loop.header.start} {loop.header.limit}"))
    }
    listed = ", ".join(names)
    return [f"The constants in the loops' ranges ({listed}) stay as they are."] if names else []
