"""C and C++ files, as the loop model asks for them."""

import dataclasses
import itertools
from collections.abc import Mapping

from cti.codelet.codelet import Codelet
from cti.source import model as m
from cti.source.loops import hiding, screening, written
from cti.source.loops.nest import Header, Loop
from cti.source.loops.scope import OutOfReachError
from cti.source.program import Program


def read(codelet: Codelet, program: Program) -> tuple[Program, dict[str, "CText"]]:
    texts = {path: CText(path, file.read()) for path, file in codelet.code.items()}
    macros = written.macro_words(text.text for text in texts.values())
    loose = written.loose_macros(text.text for text in texts.values())
    hides = hiding.is_in_reach(program, {path: text.code for path, text in texts.items()})
    for text in texts.values():
        text.hides_memory, text.macros, text.loose_macros = hides, macros, loose
    return program, texts


class CText(written.Text):
    hides_memory: bool
    macros: Mapping[str, set[str]]
    loose_macros: set[str]

    def header(self, loop: m.For) -> tuple[Header, int]:
        """Its start and its limit keep their values when they become parts of other expressions."""
        header, end = super().header(loop)
        start, limit = (
            f"({text})" if written.words(text) & self.loose_macros else text
            for text in (header.start, header.limit)
        )
        if _is_converted_silently(loop.start) and isinstance(loop.variable.type, m.Number):
            start = f"({written.TYPES.get(loop.variable.type.name)})({header.start})"
        limit = limit if header.relation else header.limit
        return dataclasses.replace(header, start=start, limit=limit), end

    def check_function(self, function: m.Function, program: Program) -> None:
        if self.hides_memory:
            raise OutOfReachError("the code uses unions, bit-fields, volatile data or assembly")
        screening.check_function(function, program, self)

    def check_nest(self, loops: tuple[m.For, ...], span: m.Span) -> None:
        gaps = (self.code[a.span.end : b.span.start] for a, b in itertools.pairwise(loops))
        if any(gap.strip() for gap in gaps):
            raise OutOfReachError("its loops do not follow one another")
        screening.check_nest(loops, span, self, self.macros)

    def is_shared_among_threads(self, loop: m.For) -> bool:
        return screening.is_shared_among_threads(loop, self)

    def binds_inner_loops(self, loop: m.For) -> bool:
        return any(map(screening.BINDS_INNER_LOOPS.search, screening.pragmas(loop, self)))

    def laid_out(self, made: Loop, loop: m.For, header_end: int, first: int) -> Loop:
        column, opening = self.column(loop.span.start), self.code[header_end:first].find("{")
        on_own_line = "\n" in self.code[header_end : header_end + opening]
        brace_column = self.column(header_end + opening) - column
        return dataclasses.replace(
            made,
            indent=max(self.column(first) - column, 0) or 4,
            braces=None if opening < 0 else brace_column if on_own_line else -1,
            written=self.dedented(loop.span),
        )

    def unless(self, skip: m.If, rest: m.Span, indent: int) -> str:
        code = self.code[rest.start : rest.end]
        if code.count("{") != code.count("}"):
            raise OutOfReachError("it holds a continue statement")
        return super().unless(skip, rest, indent)

    def types_of(self, variables: list[m.Variable]) -> tuple[str, ...]:
        return ()

    def counter_type(self, counter: m.Name, variables: Mapping[str, m.Variable]) -> str:
        assert isinstance(counter.type, m.Number)
        return written.TYPES[counter.type.name]


def _is_converted_silently(value: m.Expression) -> bool:
    """From a fraction, or from an unsigned number that may stand for a negative one."""
    match value:
        case m.Cast(operand, m.Number(new)) if isinstance(operand.type, m.Number):
            may_differ = operand.type.is_float or (operand.type.name[0], new[0]) == ("u", "i")
            return may_differ and value.span == operand.span
    return False
