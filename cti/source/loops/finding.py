"""Finding the largest loop nests that the nest model can stand for."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from cti.codelet.codelet import Codelet
from cti.source import build, reading
from cti.source import model as m
from cti.source.loops import aliasing, nest, screening, written
from cti.source.loops.building import Builder, counter_range
from cti.source.loops.indexing import Indexing
from cti.source.loops.nest import Header, Loop, Nest, Path
from cti.source.loops.rows import Rows
from cti.source.loops.scope import OutOfReachError, Scope
from cti.source.loops.written import Text

MAX_PAIRS = 300


@dataclass
class Found:
    nests: dict[str, list[Nest]] = field(default_factory=dict)
    """By function."""
    texts: dict[str, Text] = field(default_factory=dict)
    passed_over: list[str] = field(default_factory=list)
    """For each loop that is in no nest, why."""


def find(codelet: Codelet) -> Found:
    program, found = reading.read(codelet), Found()
    found.texts = {path: Text(path, file.read()) for path, file in codelet.code.items()}
    if program.entry is None or program.problems:
        return Found(passed_over=["The source has errors."])
    regions = aliasing.regions(program)
    macros = written.macro_words(text.text for text in found.texts.values())
    for name, function in program.functions.items():
        if (text := found.texts.get(function.span.file)) is None:
            continue
        try:
            screening.check_files(found.texts.values())
            screening.check_function(function, program, text)
        except OutOfReachError as error:
            found.passed_over.append(f"{text.file}:{function.span.line}: {error}.")
            continue
        values = _values(codelet, function) if name == program.entry else {}
        finder = _Finder(Scope(program, function, regions[name], values), text, macros, found)
        found.nests[name] = list(finder.search(function.body, ()))
    return found


def _values(codelet: Codelet, entry: m.Function) -> dict[str, int]:
    pairs = zip(entry.parameters, codelet.manifest.arguments, strict=False)
    whole = ((p.name, a) for p, a in pairs if not a.is_array and a.dtype.kind in "iu")
    return {} if codelet.manifest.wrapper else {name: int(codelet.value(a)) for name, a in whole}


@dataclass
class _Finder:
    scope: Scope
    text: Text
    macros: Mapping[str, set[str]]
    found: Found

    def search(self, body: m.Body, outside: Path) -> Iterator[Nest]:
        for statement in body:
            if isinstance(statement, m.If):
                yield from self.search((*statement.then, *statement.otherwise), outside)
            elif isinstance(statement, m.While):
                yield from self.search(statement.body, outside)
            elif isinstance(statement, m.For):
                try:
                    yield self._nest(statement, outside)
                except OutOfReachError as error:
                    self.found.passed_over.append(
                        f"{self.text.file}:{statement.span.line}: {error}."
                    )
                    pragmas = screening.pragmas(statement, self.text)
                    if not any(map(screening.BINDS_INNER_LOOPS.search, pragmas)):
                        yield from self.search(statement.body, (*outside, self._outer(statement)))

    def _nest(self, outermost: m.For, outside: Path) -> Nest:
        screening.check_nest(outermost, self.text, self.macros)
        loop = Builder(self.scope, Indexing(self.scope, outermost), self.text).loop(outermost, ())
        touched = nest.accesses(loop.body)
        elements = {access.element: access for access in touched if access.path}.values()
        writes = {access.element: access for access in touched if access.path and access.writes}
        if sum(w.may_overlap(other) for w in writes.values() for other in elements) > MAX_PAIRS:
            raise OutOfReachError("it has too many accesses to compare")
        rows = Rows(loop, self.scope.values)
        split = rows.split(loop, outside)
        assert isinstance(split, Loop)
        return Nest(split, outermost.span, outside, self.scope.values, tuple(rows.assumes))

    def _outer(self, loop: m.For) -> Loop:
        """Its range as far as constants and parameters give it."""
        empty = dataclasses.replace(loop, body=())
        step = build.whole(loop.step) or 0
        lows, highs = counter_range(empty, step, Indexing(self.scope, empty))
        lows, highs = (
            tuple(b for b in bounds if all(self._is_size(atom) for atom in b.atoms))
            for bounds in (lows, highs)
        )
        return Loop(loop.variable.name, "", Header("", "", "", "", ""), lows, highs, step or 1)

    def _is_size(self, atom: str) -> bool:
        return atom in self.scope.variables and atom not in self.scope.changed
