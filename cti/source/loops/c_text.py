"""C and C++ files, as the loop model asks for them."""

import dataclasses
import itertools
import re
from collections.abc import Mapping

from cti.codelet.codelet import Codelet
from cti.source import model as m
from cti.source import reading, tree
from cti.source.loops import hiding, screening, written
from cti.source.loops.macros import Macros
from cti.source.loops.nest import Header, Loop
from cti.source.loops.scope import OutOfReachError, written_name
from cti.source.loops.written import SPACE
from cti.source.program import Program

TEST = r"{}(?: ?\+ ?([1-9]\d*))? ?([<>]=?) ?((?:->|[^&|?<>=])+)"
QUALIFIERS = re.compile(r"\b(const|register|static|constexpr|extern)\b")


def read(codelet: Codelet, program: Program) -> tuple[Program, dict[str, "CText"]]:
    texts = {path: CText(path, file.read()) for path, file in codelet.code.items()}
    macros = Macros(texts.values(), reading.parser_flags(codelet.flags))
    hides = hiding.is_in_reach(program, texts.values())
    for text in texts.values():
        text.hides_memory, text.macros = hides, macros
    return program, texts


class CText(written.Text):
    hides_memory: bool
    macros: Macros

    def header(self, loop: m.For) -> tuple[Header, int]:
        """Its start and its limit keep their values when they become parts of other expressions."""
        header, end = self._typed_header(loop)
        start, limit = map(self.macros.enclosed, (header.start, header.limit))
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

    def types_of(self, variables: list[m.Variable]) -> tuple[str, ...]:
        return ()

    def counter_type(self, counter: m.Name, variables: Mapping[str, m.Variable]) -> str:
        assert isinstance(counter.type, m.Number)
        return written.TYPES[counter.type.name]

    def dedented(self, span: m.Span) -> str:
        first, *others = self.text[span.start : span.end].replace("\r\n", "\n").split("\n")
        column = self.column(span.start)
        return "\n".join([first, *(_without_indent(line, column) for line in others)])

    def _typed_header(self, loop: m.For) -> tuple[Header, int]:
        name, start = written_name(loop.variable.name), loop.span.start
        opening = re.compile(r"for\s*\(").match(self.code, start)
        end = opening and self.closing(start)
        parts = self.code[opening.end() : end].split(";") if opening and end else []
        first = parts and re.fullmatch(rf"\s*([\w\s:]*?)\s*\b{name}\s*=\s*([^,]+?)\s*", parts[0])
        if not end or len(parts) != 3 or not first or "," in parts[2]:
            raise OutOfReachError("its header is made by a macro, or does more than count")
        if self.has_comments(start, end):
            raise OutOfReachError("its header holds a comment or a character")
        test, advance = (" ".join(part.split()) for part in parts[1:])
        whole = self.dedented(m.Span(self.file, 0, start, end + 1))
        found = re.fullmatch(TEST.format(name), test)
        offset, relation, limit = found.groups() if found else (None, "", test)
        header = Header(first[1], name, first[2], relation, limit, int(offset or 0), advance, whole)
        return header, end + 1

    def unless(self, skip: m.If, rest: m.Span, indent: int) -> str:
        """`if (…) continue;` and the statements after it, as one `if`."""
        if self.of(rest).count("{") != self.of(rest).count("}"):
            raise OutOfReachError("it holds a continue statement")
        opening = re.compile(r"if\s*\(").match(self.code, skip.span.start)
        end = opening and self.closing(skip.span.start)
        if not opening or not end or "continue" not in self.code[end : skip.span.end]:
            raise OutOfReachError("it holds a continue statement in a macro")
        beside, above = self.comments(skip.span.end, rest.start)
        lines = [*above, *self.dedented(rest).split("\n")]
        return "\n".join(
            [
                f"if (!({self.text[opening.end() : end]})) {{{beside}",
                *(line and " " * indent + line for line in lines),
                "}",
            ]
        )

    def of_place(self, place: m.Expression) -> str:
        root = tree.root_name(place)
        if root is None or place.span.file != self.file or root.span.start != place.span.start:
            return ""
        is_plain = self.text[root.span.start : root.span.end] == written_name(root.name)
        text = self.text[place.span.start : place.span.end]
        is_plain = is_plain and text == self.code[place.span.start : place.span.end]
        return text if is_plain and root.span != place.span and "\n" not in text else ""

    def type_of(self, place: m.Expression, root: m.Variable | None) -> str:
        """The person's own name for it, such as `real`, if its declaration shows that."""
        assert isinstance(place.type, m.Number)
        usual = written.TYPES.get(place.type.name, "") if place.type.lanes == 1 else ""
        if not usual:
            return ""
        if not (place.type.is_float or self.file.endswith(".c")):
            usual = ""  # C++ tells long from long long, and an enum from its integer.
        if root is None or root.span.file != self.file or tree.find(place, m.Field):
            return usual
        declaration = QUALIFIERS.sub("", self.code[root.span.start : root.span.end])
        found = re.fullmatch(
            rf"\s*([\w\s:]+?)((?:\s*\*|\s*\w*restrict\w*)*)\s*\b{written_name(root.name)}\b"
            r"((?:\s*\[[^\]]*\])*)\s*(=.*)?",
            declaration,
            re.DOTALL,
        )
        levels = len(place.indices) if isinstance(place, m.Element) else 0
        if not found or found[1] == "auto" or found[2].count("*") + found[3].count("[") != levels:
            return usual
        return " ".join(found[1].split())

    def comments(self, start: int, end: int) -> tuple[str, tuple[str, ...]]:
        """Between two statements: what stands beside the first, and the lines above the second."""
        if self.code[start:end].strip(" \t\r\n{};"):
            raise OutOfReachError("it holds a directive, or a statement that is not understood")
        beside, above, position = "", [], start
        for found in written.SKIPPED.finditer(self.text, start, end):
            comment = self.dedented(m.Span(self.file, 0, *found.span())).rstrip(SPACE)
            if "\n" in self.text[start : found.start()] or "\n" in comment:
                above += [*self._blank_line(position, found.start()), *comment.split("\n")]
            else:
                beside += f" {comment}"
            position = found.end()
        return beside, (*above, *self._blank_line(position, end))

    def _blank_line(self, start: int, end: int) -> list[str]:
        return [""] if re.search(r"\n[ \t\r]*\n", self.text[start:end]) else []


def _is_converted_silently(value: m.Expression) -> bool:
    """From a fraction, or from an unsigned number that may stand for a negative one."""
    match value:
        case m.Cast(operand, m.Number(new)) if isinstance(operand.type, m.Number):
            may_differ = operand.type.is_float or (operand.type.name[0], new[0]) == ("u", "i")
            return may_differ and value.span == operand.span
    return False


def _without_indent(line: str, column: int) -> str:
    code = line.lstrip(SPACE)
    return " " * (len(line[: len(line) - len(code)].expandtabs()) - column) + code if code else ""
