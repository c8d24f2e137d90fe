"""Fortran, in the spelling of `cti.source.loops.fortran.spelling` until it is printed."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping

from cti.source.edits import Edit
from cti.source.loops import nest, written
from cti.source.loops.fortran import layout, spelling
from cti.source.loops.fortran.layout import Entry
from cti.source.loops.fortran.text import FortranText
from cti.source.loops.nest import Block, Body, Header, Loop, Nest, Step
from cti.source.loops.scope import written_name
from cti_plugins.techniques.loops.dialects.fortran_lines import Lines
from cti_plugins.techniques.loops.dialects.fortran_printing import Printer, last_value
from cti_plugins.techniques.outcomes import RefusedError


class Fortran:
    def variables(self, kind: str, values: Mapping[str, str], *, const: bool = False) -> Step:
        each = (self.assignment(name, value) for name, value in values.items() if value)
        return Step("\n".join(each), declares=tuple(values), types=(kind,) * len(values))

    def array(self, kind: str, name: str, length: int) -> Step:
        return Step("", declares=(name,), types=(f"{kind}, dimension(0:{length - 1})",))

    def element(self, array: str, index: str) -> str:
        return f"{array}[{index}]"

    def assignment(self, target: str, value: str) -> str:
        return f"{target} = {value}"

    def as_assignment(self, declaration: Step) -> Step:
        return dataclasses.replace(
            declaration, declares=(), types=(), is_alias=not declaration.text
        )

    def least(self, one: str, other: str) -> str:
        return f"min({one}, {other})"

    def greatest(self, one: str, other: str) -> str:
        return f"max({one}, {other})"

    def both(self, one: str, other: str) -> str:
        return f"{one} .and. {other}"

    def table_element(self, name: str, row: Header, column: Header) -> str:
        return f"{name}[{column.name}, {row.name}]"

    def with_tables(
        self, tables: Mapping[str, tuple[str, Header, Header]], body: Body, original: Body
    ) -> Body:
        allocations = (
            Step(
                f"allocate({name}({_range(column)}, {_range(row)}))",
                declares=(name,),
                types=(f"{kind}, allocatable, dimension(:, :)",),
            )
            for name, (kind, row, column) in tables.items()
        )
        return (*allocations, Block("", body), Step(f"deallocate({', '.join(tables)})"))

    def readable(self, message: str) -> str:
        return spelling.as_fortran(message)

    def edits(self, found: Nest, body: Body, text: FortranText) -> list[Edit]:
        span, procedure = found.span, text.procedure(found.span.start)
        before = text.between(procedure.start, span.start)
        inside = text.between(span.start, span.end)
        known = spelling.names(" ".join(entry.code for entry in inside))
        new = {name: kind for name, kind in _variables(body) if name not in known}
        _check(body, new, before, text)
        lines = Lines(text, inside)
        printer, column = Printer(found, lines), inside[0].column
        draft = list(Printer(found, lines).items(body, column))
        used = spelling.names(" ".join(draft))
        if clash := text.files.shadowed & _called(draft) - _called(e.code for e in inside):
            raise RefusedError(f"{min(clash)} is not the intrinsic function here")
        new |= {name: kind for name, kind in text.origin.types.items() if name in used & known}
        # Under the person's own threads, only a `block` makes a variable private.
        if not any(entry.comment.startswith("!$omp") for entry in before):
            printed = list(printer.items(body, column))
        elif found.threads == "outermost":
            (loop,) = nest.loops_of(body)
            local = {name: new.pop(name) for name in list(new) if name != loop.header.name}
            printed = list(printer.shared_loop(loop, local, column))
        else:
            printed, new = list(printer.block(body, new, column)), {}
        place = text.as_typed(span)
        assert place
        whole = lines.joined([*lines.lost_comments(printed, column), *printed])
        edits = [Edit(span.file, *place, whole)]
        if new:
            last = layout.last_declaration(before)
            margin = last.column if last is not before[0] else column
            added = lines.joined(["", *printer.declarations(new, margin)])
            if (at := text.origin.offset(last.end)) is None:
                raise RefusedError("there is no place for new declarations")
            edits.append(Edit(span.file, at, at, added))
        return edits


def _called(rows: Iterable[str]) -> set[str]:
    return {name for row in rows for name in re.findall(r"(\w+) *\(", row.lower())}


def _range(header: Header) -> str:
    return f"{header.start}:{last_value(header)}".removeprefix("1:")


def _variables(body: Body) -> Iterator[tuple[str, str]]:
    """Those that are declared and written, with their types."""
    used = set().union(*(written.words(step.text) for _, step in nest.steps(body)))
    for item in nest.items(body):
        if isinstance(item, Loop) and item.header.declaration:
            yield item.header.name, item.header.declaration
        elif isinstance(item, Step):
            pairs = zip(map(written_name, item.declares), item.types, strict=True)
            yield from ((name, kind) for name, kind in pairs if name in used)


def _check(body: Body, new: Mapping[str, str], before: list[Entry], text: FortranText) -> None:
    used = spelling.names("\n".join(entry.code for entry in text.entries))
    if unfit := [name for name in new if not new[name] or name in used]:
        raise RefusedError(f"{unfit[0]} cannot be declared")
    directives = (item.directive for item in nest.items(body) if isinstance(item, Loop))
    is_pure = re.search(r"\b(pure|elemental)\b", before[0].code)
    if is_pure and any(directive and directive.kind == "parallel" for directive in directives):
        raise RefusedError("a pure procedure may start no threads")
