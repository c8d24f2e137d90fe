"""A Fortran codelet for the loop model, with the array statements in its loops written out."""

import dataclasses
import itertools
import re
from collections.abc import Iterator

from cti.codelet.codelet import Codelet
from cti.source import build, edits, reading, tree, typed
from cti.source import model as m
from cti.source.edits import Edit
from cti.source.fortran.arrays import COUNTER
from cti.source.loops.fortran import layout, outsiders, preparing, sections, spelling
from cti.source.loops.fortran.layout import FIELD, Entry
from cti.source.loops.fortran.origin import Origin
from cti.source.loops.fortran.screening import Files
from cti.source.loops.fortran.text import FortranText
from cti.source.loops.scope import written_name
from cti.source.program import Program

MAX_UNROLLED = 16
REALS = (m.Number("float32"), m.Number("float64"))
INQUIRIES = {"size", "lbound", "ubound"}
ASSIGNMENT = re.compile(r"([a-z]\w*(?:\[[^=]*\])?) ?= ?([^;]+)")


def read(codelet: Codelet, program: Program) -> tuple[Program, dict[str, FortranText]]:
    program = outsiders.as_globals(program)
    texts = _texts(codelet, program, {})
    origins = {path: _Writer(text).origin(program) for path, text in texts.items()}
    if changes := [edit for origin in origins.values() for edit in origin.edits]:
        longer = edits.apply(codelet, changes)
        if not (other := reading.read(longer)).problems:
            program = _on_original_lines(outsiders.as_globals(other), origins)
            texts = _texts(longer, program, origins)

    def names_in(span: m.Span) -> set[str]:
        inside = texts[span.file].between(span.start, span.end) if span.file in texts else []
        return spelling.names(" ".join(entry.code for entry in inside))

    return preparing.prepared(program, names_in), texts


def _texts(
    codelet: Codelet, program: Program, origins: dict[str, Origin]
) -> dict[str, FortranText]:
    contents = {path: file.read().decode(edits.ENCODING) for path, file in codelet.code.items()}
    code = (layout.entries(t, layout.Form.of(path, codelet.flags)) for path, t in contents.items())
    files = Files.of(contents.values(), list(itertools.chain(*code)))
    return {
        path: FortranText(
            path, text, codelet.flags, program, files, origins.get(path) or Origin(text)
        )
        for path, text in contents.items()
    }


def _on_original_lines(program: Program, origins: dict[str, Origin]) -> Program:
    def placed(node: m.Node) -> m.Node:
        if not (origin := origins.get(node.span.file)):
            return node
        return tree.at(node, dataclasses.replace(node.span, line=origin.line(node.span.start)))

    functions = {name: tree.transform(one, placed) for name, one in program.functions.items()}
    return dataclasses.replace(
        program, functions=functions, globals=tree.transform(program.globals, placed)
    )


class _Writer:
    def __init__(self, text: FortranText) -> None:
        self._text, self._taken = text, set(text.files.names)
        self._types: dict[str, str] = {}
        self._line_end = typed.line_end(text.text)
        whole = (re.match(r"(?:if\b.*\) *)?(\w+) *=[^=]", entry.code) for entry in text.entries)
        # Assigning to all of an allocatable array may give it other bounds.
        self._may_grow = text.files.allocatable & {w[1] for w in whole if w}

    def origin(self, program: Program) -> Origin:
        text = self._text
        own = {f.span: f for f in program.functions.values() if f.span.file == text.file}
        changes = [edit for function in own.values() for edit in self._edits(function)]
        return Origin(text.text, tuple(sorted(changes)), self._types)

    def _edits(self, function: m.Function) -> Iterator[Edit]:
        text, known, first = self._text, set(self._types), function.span.end
        for span, parts in _array_statements(function).items():
            inside = text.between(span.start, span.end) if span.file == text.file else []
            if len(inside) != 1 or inside[0].label or inside[0].kind != "code":
                continue
            try:
                lines = self._as_loops(inside[0], parts, function)
            except sections.NotPlainError:
                continue
            if any(spelling.names(code) & text.files.shadowed & INQUIRIES for _, code in lines):
                continue
            start, first = text.text.rfind("\n", 0, span.start) + 1, min(first, span.start)
            code = self._rows(lines, inside[0].column, inside[0].comment)
            yield Edit(text.file, start, span.end, code)
        new = [(0, f"{kind} :: {name}") for name, kind in self._types.items() if name not in known]
        if first < function.span.end:
            last = layout.last_declaration(text.between(function.span.start, first))
            yield Edit(text.file, last.end, last.end, self._line_end + self._rows(new, last.column))

    def _as_loops(self, entry: Entry, parts: m.Body, function: m.Function) -> list[tuple[int, str]]:
        code, uses = self._text.editable(entry.code, entry.start), tree.find(parts, m.Name)
        held = [d.variable.type for d in tree.find(parts, m.Declare)]
        found = ASSIGNMENT.fullmatch(code)
        calls = (node for node in tree.walk(parts) if isinstance(node, m.Unknown | m.Call))
        if not found or any(calls) or any(isinstance(of, m.Array) for of in held):
            raise sections.NotPlainError
        arrays = {written_name(u.name): u.type for u in uses if isinstance(u.type, m.Array)}
        if not arrays.keys() <= spelling.names(code) or arrays.keys() & self._may_grow:
            raise sections.NotPlainError
        constants = {p.name for p in function.parameters if p.is_const}
        writer = sections.Sections(arrays, constants, lambda: self._new("i", "integer"))
        if not sections.SUM.search(code):
            return writer.assignment(found[1], found[2])
        loops = [part for part in parts if isinstance(part, m.For)]
        total, *others = (assign.target for assign in tree.find(tuple(loops), m.Assign))
        if others or "held__" not in getattr(total, "name", "") or total.type not in REALS:
            raise sections.NotPlainError
        alike = (v for v in function.parameters if tree.element_type(v.type) == total.type)
        return writer.summation(
            code, self._new("total", self._text.type_of(total, next(alike, None)))
        )

    def _new(self, stem: str, kind: str) -> str:
        name = next(n for k in itertools.count(1) if (n := f"{stem}{k}") not in self._taken)
        self._taken.add(name)
        self._types[name] = kind
        return name

    def _rows(self, lines: list[tuple[int, str]], column: int, comment: str = "") -> str:
        rows = [" " * (column + 2 * depth) + spelling.as_fortran(code) for depth, code in lines]
        if self._text.form.is_fixed:
            room = self._text.form.width - FIELD
            rows = [
                ("     &" if at > FIELD else " " * FIELD) + row[at : at + room]
                for row in rows
                for at in range(FIELD, len(row), room)
            ]
        return self._line_end.join([rows[0] + comment, *rows[1:]])


def _array_statements(function: m.Function) -> dict[m.Span, m.Body]:
    """Those directly in `do` loops that are too long for a compiler to unroll."""
    found: dict[m.Span, m.Body] = {}
    for loop in tree.find(function, m.For):
        for span, group in itertools.groupby(loop.body, lambda statement: statement.span):
            parts = tuple(group)
            loops = tree.find(parts, m.For)
            is_long = any((build.whole(one.stop) or MAX_UNROLLED) >= MAX_UNROLLED for one in loops)
            are_implied = all(written_name(one.variable.name) == COUNTER for one in loops)
            if is_long and are_implied and span != loop.span:
                found[span] = parts
    return found
