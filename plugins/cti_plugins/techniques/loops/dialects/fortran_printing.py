"""A rewritten Fortran nest as statements. Loops that are unchanged stay as they were typed."""

import re
from collections.abc import Iterator, Mapping

from cti.source.loops import nest, written
from cti.source.loops.nest import Block, Body, Header, Item, Loop, Nest, Step
from cti.source.loops.scope import written_name
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.loops.dialects import openmp
from cti_plugins.techniques.loops.dialects.fortran_lines import Lines
from cti_plugins.techniques.outcomes import RefusedError


def last_value(header: Header) -> str:
    short = {"<": -1, ">": 1}.get(header.relation, 0)
    return spelling.plus(header.limit, short - header.offset)


class Printer:
    def __init__(self, found: Nest, lines: Lines) -> None:
        self._lines, self._indent = lines, nest.loops_of(found.body)[0].indent
        self._counters = {i.header.name for i in nest.items(found.body) if isinstance(i, Loop)}
        self._has_threads = found.threads != "none"
        self._as_typed: set[int] = set()
        """Labels and the names of loops may be there only once."""

    def items(self, body: Body, column: int) -> Iterator[str]:
        for item in body:
            for comment in item.above:
                yield self._lines.comment(comment, column)
            yield from self._item(item, column)

    def declarations(self, types: Mapping[str, str], column: int) -> Iterator[str]:
        for kind in dict.fromkeys(types.values()):
            names = ", ".join(name for name in types if types[name] == kind)
            is_plain = self._lines.form.is_fixed and "," not in kind
            yield from self._lines.code(f"{kind}{' ' if is_plain else ' :: '}{names}", column)

    def block(self, body: Body, types: Mapping[str, str], column: int) -> Iterator[str]:
        """With variables that each thread has for itself."""
        if assigned := self._assigned_counters(body):
            raise RefusedError(f"{min(assigned)} would be shared among the threads")
        if not types:
            yield from self.items(body, column)
            return
        yield from self._lines.code("block", column)
        yield from self.declarations(types, column + self._indent)
        yield from self.items(body, column + self._indent)
        yield from self._lines.code("end block", column)

    def shared_loop(self, loop: Loop, types: Mapping[str, str], column: int) -> Iterator[str]:
        """The one under the person's own directive."""
        yield from self._lines.code(_header(loop), column, loop.beside)
        yield from self.block(loop.body, types, column + self._indent)
        yield from self._lines.code(self._lines.end_do, column)

    def _item(self, item: Item, column: int) -> Iterator[str]:
        if isinstance(item, Step):
            yield from self._lines.step(item.text, column, item.beside)
        elif isinstance(item, Loop):
            yield from self._loop(item, column)
        else:
            yield from self._conditional(item, column)

    def _conditional(self, block: Block, column: int) -> Iterator[str]:
        if not block.condition:
            yield from self.items(block.body, column)
            return
        yield from self._lines.code(f"if ({block.condition}) then", column)
        yield from self.items(block.body, column + self._indent)
        if block.otherwise:
            yield from self._lines.code("else", column)
            yield from self.items(block.otherwise, column + self._indent)
        yield from self._lines.code(self._lines.end_do.replace("do", "if"), column)

    def _loop(self, loop: Loop, column: int) -> Iterator[str]:
        if loop.directive:
            yield from self._lines.directive(self._directive(loop), column)
        numbers = set(range(loop.lines[0], loop.lines[1] + 1))
        is_in_place = loop.written and self._lines.column_of(loop.lines[0]) == column
        if is_in_place and self._as_typed.isdisjoint(numbers):
            self._as_typed |= numbers
            yield from loop.written.split("\n")
            return
        yield from self._lines.code(_header(loop), column, loop.beside)
        yield from self.items(loop.body, column + self._indent)
        yield from self._lines.code(self._lines.end_do, column)

    def _directive(self, loop: Loop) -> str:
        """What C would declare inside the loop is listed as private."""
        directive = loop.directive
        assert directive
        used = set().union(*(written.words(step.text) for _, step in nest.steps(loop.body)))
        private = set(map(written_name, (*directive.private, *nest.declared(loop.body)))) & used
        private |= {item.header.name for item in nest.items(loop.body) if isinstance(item, Loop)}
        private |= self._assigned_counters(loop.body)
        if self._has_threads:  # Otherwise its last value goes to a variable that may be shared.
            private.add(loop.header.name)
        return openmp.words(directive, "do", sorted(private))

    def _assigned_counters(self, body: Body) -> set[str]:
        targets = (re.match(r"(\w+) = ", step.text) for _, step in nest.steps(body))
        return self._counters & {target[1] for target in targets if target}


def _header(loop: Loop) -> str:
    header = loop.header
    step = header.advance or (str(loop.step) if loop.step != 1 else "")
    limits = filter(None, (header.start or header.name, last_value(header), step))
    return f"do {header.written or f'{header.name} = ' + ', '.join(limits)}"
