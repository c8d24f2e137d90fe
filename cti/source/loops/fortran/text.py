"""A Fortran file as it was typed: the text of statements, loop headers, types and comments."""

import bisect
import dataclasses
import re
from collections.abc import Mapping

from cti.source import build, tree
from cti.source import model as m
from cti.source.fortran import numbers
from cti.source.loops.fortran import extents, layout, screening, spelling
from cti.source.loops.fortran.layout import Entry, Form
from cti.source.loops.fortran.origin import Origin
from cti.source.loops.nest import Header, Loop
from cti.source.loops.scope import OutOfReachError, written_name
from cti.source.loops.screening import BINDS_INNER_LOOPS
from cti.source.program import Program

DO = re.compile(r"(?:\w+ ?: ?)?do ?(?:\d+ ?,? ?)?(?<![a-z])(([a-z]\w*) ?= ?(.+))")
ENDS_A_LOOP = re.compile(r"end *do( +\w+)?|continue")
TYPE = re.compile(
    r"(double *(precision|complex)|integer|real|complex|logical)"
    r"( *\* *\d+| *\((?:[^()]|\([^()]*\))*\))?"
)
SHARES_A_LOOP = re.compile(
    r"(omp parallel[^!]*!)?omp (parallel *)?do"
    r"([ ,]*(private|firstprivate|shared|default|schedule|reduction|num_threads) *\([^()]*\))* *"
)


class FortranText:
    """What it gives to the moves is in the spelling that `spelling` describes."""

    def __init__(
        self,
        file: str,
        text: str,
        flags: tuple[str, ...],
        program: Program,
        files: screening.Files,
        origin: Origin,
    ) -> None:
        self.file, self.text, self.form = file, text, Form.of(file, flags)
        self.origin = origin
        self.entries = [
            dataclasses.replace(entry, line=origin.line(entry.start)) if origin.edits else entry
            for entry in layout.entries(text, self.form)
        ]
        self._starts = [entry.start for entry in self.entries]
        self.files, self._spelling = files, spelling.Spelling()
        self._has_usual_kinds = not any(flag.startswith("-fdefault-") for flag in flags)
        self._globals = {declare.variable.span for declare in program.globals}
        self._handed_on = {
            root.name
            for call in tree.find(tuple(program.functions.values()), m.Call)
            for argument in call.arguments
            if call.type != m.VOID and isinstance(argument, m.Address)
            if (root := tree.root_name(argument))
        }
        """Arrays of which an element may stand for those after it too."""
        self._arrays = {
            function.span: _arrays(function)
            for function in program.functions.values()
            if function.span.file == file
        }

    def between(self, start: int, end: int) -> list[Entry]:
        first, last = (bisect.bisect_left(self._starts, offset) for offset in (start, end))
        return self.entries[first:last]

    def as_typed(self, span: m.Span) -> tuple[int, int] | None:
        """Its whole lines in the person's file, unless it is part of an array statement."""
        start = self.origin.offset(self.text.rfind("\n", 0, span.start) + 1)
        end = self.origin.offset(span.end)
        return None if start is None or end is None else (start, end)

    def procedure(self, offset: int) -> m.Span:
        around = (span for span in self._arrays if span.start <= offset <= span.end)
        return max(around, key=lambda span: span.start)

    def editable(self, code: str, offset: int) -> str:
        return self._spelling.editable(code, self._arrays[self.procedure(offset)])

    def check_function(self, function: m.Function, program: Program) -> None:
        inside = self.between(function.span.start, function.span.end)
        screening.check_function(function, inside, self.files)
        grown = extents.grown(inside, self.files.allocatable, self._arrays[function.span])
        extents.check(inside, extents.outdated(function, grown))

    def check_nest(self, loops: tuple[m.For, ...], span: m.Span) -> None:
        if (found := self._directives(loops[0])) and not (
            len(loops) == 1 and self.is_shared_among_threads(loops[0])
        ):
            raise OutOfReachError(f"a loop is under the directive `{found}`")
        procedure = self.procedure(span.start)
        inside, before = (
            self.between(span.start, span.end),
            self.between(procedure.start, span.start),
        )
        if not inside or any(node.span.file not in ("", self.file) for node in tree.walk(loops)):
            raise OutOfReachError("it includes another file")
        if not self.as_typed(span):
            raise OutOfReachError("it is part of an array statement")
        screening.check_text(inside, before, self.files.macros)
        grown = extents.grown(inside, self.files.allocatable, self._arrays[procedure])
        extents.check(inside, grown)
        for loop in tree.find(loops, m.For):
            self.header(loop)
        if self.files.has_common and tree.find(loops, m.Call):
            raise OutOfReachError(
                "it calls a function, which may see a common block by other names"
            )
        screening.check_names(loops, inside, before, self._arrays[procedure])

    def is_shared_among_threads(self, loop: m.For) -> bool:
        """After `nowait`, the next loop may count on which thread took which pass."""
        whole = self.procedure(loop.span.start)
        waits = "nowait" not in self.text[whole.start : whole.end].lower()
        return waits and bool(SHARES_A_LOOP.fullmatch(self._directives(loop)))

    def binds_inner_loops(self, loop: m.For) -> bool:
        first = self.between(loop.span.start, loop.span.end)[:1]
        is_concurrent = any(re.search(r"\b(concurrent|forall) *\(", e.code) for e in first)
        return is_concurrent or bool(BINDS_INNER_LOOPS.search(self._directives(loop)))

    def header(self, loop: m.For) -> tuple[Header, int]:
        first = self.between(loop.span.start, loop.span.end)[0]
        found = DO.fullmatch(self.editable(first.code, first.start))
        start, *others = spelling.arguments(found[3]) if found else [""]
        if not found or not others or found[2] != written_name(loop.variable.name):
            raise OutOfReachError("it is no plain `do` loop")
        if not all(build.is_integer(bound.type) for bound in (loop.start, loop.stop)):
            raise OutOfReachError("its range is not given in integers")
        relation = "<=" if (build.whole(loop.step) or 0) > 0 else ">="
        step = "".join(others[1:])
        return Header("", found[2], start, relation, others[0], 0, step, found[1]), first.end

    def laid_out(self, made: Loop, loop: m.For, header_end: int, first: int) -> Loop:
        span = loop.span
        head, inner = (self.between(start, span.end)[0] for start in (span.start, first))
        start, end = self.as_typed(span) or (0, 0)
        return dataclasses.replace(
            made,
            lines=(head.line, self.origin.line(span.end)),
            indent=max(inner.column - head.column, 0),
            written=self.origin.text[start:end].replace("\r\n", "\n"),
        )

    def dedented(self, span: m.Span) -> str:
        inside = self.between(span.start, span.end)
        rows = [
            " " * (entry.column - inside[0].column)
            + self.editable(entry.code, entry.start)
            + (
                spelling.COMMENT + entry.comment
                if entry.comment and entry is not inside[-1]
                else ""
            )
            for entry in inside
        ]
        return "\n".join(rows)

    def unless(self, skip: m.If, rest: m.Span, indent: int) -> str:
        """`if (…) cycle` and the statements after it, as one `if`."""
        first, *_ = inside = self.between(skip.span.start, skip.span.end)
        code = self.editable(first.code, first.start)
        if not (found := re.fullmatch(r"if ?(\([^;]*\)) ?(cycle( \w+)?|then)", code)):
            raise OutOfReachError("it holds a cycle statement")
        beside, above = self.comments(inside[-1].end, rest.start)
        lines = [*(line and spelling.COMMENT + line for line in above), self.dedented(rest)]
        deeper = (line and " " * indent + line for line in "\n".join(lines).split("\n"))
        heading = f"if (.not. {found[1]}) then{beside and spelling.COMMENT + beside}"
        return "\n".join([heading, *deeper, "end if"])

    def of_place(self, place: m.Expression) -> str:
        root, span = tree.root_name(place), place.span
        if root is None or span.file != self.file or span == root.span:
            return ""
        if root.name in self._handed_on:
            return ""
        text = self.editable(self.text[span.start : span.end].lower().expandtabs(1), span.start)
        found = re.match(r"\w+", text)
        is_plain = found and found[0] == written_name(root.name) and "=" not in text
        return text if is_plain and spelling.DESIGNATOR.fullmatch(text) else ""

    def type_of(self, place: m.Expression, root: m.Variable | None) -> str:
        """As the person declared it. The model takes a `logical` for an integer."""
        of = place.type
        assert isinstance(of, m.Number)
        family, kind = numbers.family(of), numbers.kind(of)
        is_usual = self._has_usual_kinds and kind == 4
        usual = family if is_usual else f"{family}({kind})"
        if root is None or tree.find(place, m.Field) or root.span.file not in ("", self.file):
            return usual if of.is_float else ""
        if not root.span.file or root.span in self._arrays:  # Typed implicitly.
            return usual if family != "logical" else ""
        code = ";".join(entry.code for entry in self.between(root.span.start, root.span.end))
        found = TYPE.match(code)
        if (
            not found
            or re.search(r";|\bfunction\b", code)
            or re.match(r" *\(", code[found.end() :])
        ):
            return usual if of.is_float else ""
        if root.span in self._globals:  # The name of its kind may not be known here.
            return usual if found[1] != "logical" else ""
        return found[0]

    def types_of(self, variables: list[m.Variable]) -> tuple[str, ...]:
        return tuple(
            self.type_of(m.Name(v.name, v.type), v) if isinstance(v.type, m.Number) else ""
            for v in variables
        )

    def counter_type(self, counter: m.Name, variables: Mapping[str, m.Variable]) -> str:
        return self.type_of(counter, variables.get(counter.name)) or "integer(8)"

    def comments(self, start: int, end: int) -> tuple[str, tuple[str, ...]]:
        """Between two statements: what stands beside the first, and the lines above the second."""
        inside = [e for e in self.between(start, end) if not ENDS_A_LOOP.fullmatch(e.code)]
        if any(entry.kind in ("code", "directive") for entry in inside):
            raise OutOfReachError("it holds a directive, or a statement that is not understood")
        last = self.between(0, start)[-1]
        is_beside = last.end == start < end and not ENDS_A_LOOP.fullmatch(last.code)
        return last.comment if is_beside else "", tuple(entry.comment for entry in inside)

    def _directives(self, loop: m.For) -> str:
        """Those between it and the statement before, with `!` between two."""
        found = ""
        for entry in reversed(self.between(0, loop.span.start)):
            if entry.kind == "code" or re.match(r"!\$omp *(end|barrier)", entry.comment):
                break
            found = f"{entry.comment}{found}" if entry.kind == "directive" else found
        joined = re.sub(r"&!\$omp *&?|!\$omp *[&+\d]", " ", found)
        return " ".join(joined.replace("!$", "!").removeprefix("!").split())


def _arrays(function: m.Function) -> set[str]:
    named = (n for n in tree.walk(function) if isinstance(n, m.Name | m.Field | m.Variable))
    return {written_name(node.name) for node in named if isinstance(node.type, m.Array)}
