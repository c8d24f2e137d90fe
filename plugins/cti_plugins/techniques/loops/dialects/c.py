"""C and C++."""

import dataclasses
import re
from collections.abc import Mapping

from cti.source import typed
from cti.source.edits import Edit
from cti.source.loops import nest, written
from cti.source.loops.nest import Block, Body, Header, Nest, Step
from cti.source.loops.scope import written_name
from cti.source.loops.written import Text
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.loops.dialects import c_printing
from cti_plugins.techniques.outcomes import RefusedError

HAS_MALLOC = re.compile(r"#\s*include\s*<(stdlib\.h|cstdlib)>")
FIRST_INCLUDE = re.compile(r"(?m)^[ \t]*#[ \t]*(include|if)[^\n]*\n")


class C:
    def variables(self, kind: str, values: Mapping[str, str], *, const: bool = False) -> Step:
        each = (f"{name} = {value}" if value else name for name, value in values.items())
        return Step(f"{'const ' * const}{kind} {', '.join(each)};", declares=tuple(values))

    def array(self, kind: str, name: str, length: int) -> Step:
        return Step(f"{kind} {name}[{length}];", declares=(name,))

    def element(self, array: str, index: str) -> str:
        return f"{array}[{index}]"

    def assignment(self, target: str, value: str) -> str:
        return f"{target} = {value};"

    def as_assignment(self, declaration: Step) -> Step:
        """`double x = 0, y = 0;` is `x = 0, y = 0;`, and `double x;` is nothing."""
        names = [written_name(name) for name in declaration.declares]
        braced = rf"\b({'|'.join(names)})\s*(?:=\s*)?\{{([^{{}},]*)\}}"
        typed = re.sub(braced, lambda m: f"{m[1]} = {m[2].strip() or 0}", declaration.text)
        code = written.blanked(typed)
        given = [re.search(rf"\b{name}\s*=(?!=)", code) for name in names]
        if re.fullmatch(r"[\w\s,:]+;", code):
            return Step("", is_alias=True, above=declaration.above)
        start = given[0].start() if given[0] else 0
        if not all(given) or "{" in code or not re.fullmatch(r"[\w\s:]+", code[:start]):
            raise RefusedError(f"the declaration of {names[0]} cannot be made an assignment")
        text = typed[start:]
        return dataclasses.replace(declaration, text=text, declares=(), is_alias=False)

    def least(self, one: str, other: str) -> str:
        return f"{one} < {spelling.term(other)} ? {one} : {other}"

    def greatest(self, one: str, other: str) -> str:
        return f"{one} > {spelling.term(other)} ? {one} : {other}"

    def both(self, one: str, other: str) -> str:
        return f"{one} && {other}"

    def table_element(self, name: str, row: Header, column: Header) -> str:
        return f"{name}[{row.name} * {_length(column)} + {column.name}]"

    def with_tables(
        self, tables: Mapping[str, tuple[str, Header, Header]], body: Body, original: Body
    ) -> Body:
        allocations = (
            Step(
                f"{kind} *{name} = ({kind} *)malloc(sizeof *{name}"
                f" * {_length(row)} * {_length(column)});",
                declares=(name,),
            )
            for name, (kind, row, column) in tables.items()
        )
        releases = (Step(f"free({name});") for name in tables)
        return (*allocations, Block(" && ".join(tables), body, original), *releases)

    def readable(self, message: str) -> str:
        return message

    def edits(self, found: Nest, body: Body, text: Text) -> list[Edit]:
        span = found.span
        edits = [text.replace(span, c_printing.replacement(found, body, text))]
        allocates = any("malloc(" in step.text for _, step in nest.steps(body))
        if allocates and not HAS_MALLOC.search(text.code, 0, span.start):
            first = FIRST_INCLUDE.search(text.code, 0, span.start)
            at = first.end() if first and first[1] == "include" else _after_heading(text)
            edits.append(text.insert(at, f"#include <stdlib.h>{text.newline}"))
        return edits


def _length(header: Header) -> str:
    return spelling.bound(spelling.plus(header.limit, int(header.relation == "<=")))


def _after_heading(text: Text) -> int:
    """Past a byte-order mark, and any `#define _GNU_SOURCE`."""
    heading = re.match(r"(\s*#\s*define\s+_\w+_SOURCE.*\n)+", text.code)
    return heading.end() if heading else typed.start_of(text.text)
