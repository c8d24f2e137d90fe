"""Coarsening in which the items go through the kernel's loops together, and so share loads.

The text that is there does the first item. Each statement that differs between items gets a copy
for every other one. An item past the end repeats the first and stores nothing, so that it reads
only what the first reads, and the loops need no test for it.
"""

import itertools
import re
from collections.abc import Iterator

from cti.source import model as m
from cti.source import tree
from cti.source.edits import Edit
from cti.source.loops.scope import written_name
from cti_plugins.techniques.editing import layout, renaming
from cti_plugins.techniques.kernels import blocks
from cti_plugins.techniques.kernels import items as work_items
from cti_plugins.techniques.kernels.blocks import Block, Typed
from cti_plugins.techniques.kernels.items import Items
from cti_plugins.techniques.kernels.kernel import Kernel
from cti_plugins.techniques.kernels.varying import Varying
from cti_plugins.techniques.outcomes import RefusedError


def edits(kernel: Kernel, items: Items, factor: int) -> list[Edit]:
    """Raises RefusedError where the items cannot share a loop."""
    return _Writer(kernel, items, factor).edits()


class _Writer:
    def __init__(self, kernel: Kernel, items: Items, factor: int) -> None:
        self._kernel, self._text, self._items, self._factor = kernel, kernel.text, items, factor
        self._varying = varying = Varying(kernel, items)
        self._copies = [
            {name: kernel.fresh(f"{name}_{item}") for name in varying.names}
            for item in range(1, factor)
        ]
        self._has_stored = self._shares_loop = False

    def edits(self) -> list[Edit]:
        items, text = self._items, self._text
        if items.returns_early:
            end = self._kernel.function.span.end - 1
            block = blocks.between(text, items.guard.span.end, end, items.rest)
        else:
            block = blocks.under(text, items.guard)
        if not block.statements:
            raise RefusedError("it does nothing")
        indent = self._indent(block.statements[0])
        opening = [indent + line for line in (*self._indices(), *self._before_guard())]
        made = self._block(block, items.guard, opening)
        if not self._shares_loop:
            raise RefusedError("no loop runs alike for all items")
        if items.dimension:
            first = work_items.scaled(self._kernel, items, self._factor)
            made.append(text.replace(items.query.span, first))
        return made

    def _indices(self) -> Iterator[str]:
        items, name, limit = self._items, self._items.name, self._items.limit
        bound = self._text.of(limit.bound.span)
        sides = {self._text.of(side.span) for side in (limit.test.left, limit.test.right)}
        if sides != {name, bound} or bound == name:
            raise RefusedError("the guard does not test the plain index")
        assert isinstance(items.index.type, m.Number)
        kind = work_items.TYPES[items.index.type.name]
        yield "// Further items. One that is past the end repeats the first, and stores nothing."
        if not items.dimension:
            stride = self._kernel.fresh("stride")
            yield f"const {kind} {stride} = {work_items.launched_in_code(self._kernel)};"
        for item, names in enumerate(self._copies, 1):
            offset = item if items.dimension else stride if item == 1 else f"{item} * {stride}"
            test = f"{name} + {offset} {'<=' if limit.is_inclusive else '<'} {bound}"
            yield f"const {kind} {names[name]} = {test} ? {name} + {offset} : {name};"

    def _before_guard(self) -> Iterator[str]:
        """The copies of what was worked out before the guard, which come after it."""
        items, varying = self._items, self._varying
        tests = [node.condition for node in items.before if isinstance(node, m.If)]
        defined = [d for node in items.before if (d := work_items.defines(node)) and d[1]]
        names = [written_name(name.name) for name, _ in defined]
        names += [parameter.name for parameter in self._kernel.function.parameters]
        if varying.differs(*tests, *items.other_tests(), items.limit.bound):
            raise RefusedError("another test may stop the first item and not the others")
        if len(set(names)) < len(names):
            raise RefusedError("a variable is set twice before the guard")
        values = tuple(n for n in items.before if not isinstance(n, m.If))
        for copy, statement in itertools.product(self._copies, blocks.statements(values)):
            if statement.nodes != (items.definition,) and varying.differs(*statement.nodes):
                if not self._text.code[: statement.end].endswith(";"):
                    raise RefusedError("it holds more than plain statements")
                yield from self._copy(statement, copy)

    def _block(self, block: Block, owner: m.For | m.If, opening: list[str]) -> list[Edit]:
        text, varying = self._text, self._varying
        made = [layout.below(text, block.start, opening)] if opening else []
        has_grown = bool(opening)
        for is_copied, run in itertools.groupby(block.statements, self._is_copied):
            statements = list(run)
            if is_copied:
                is_last = owner is self._items.guard and statements[-1] is block.statements[-1]
                made += self._run(statements, is_last=is_last)
                has_grown = True
                continue
            for inner in filter(None, map(varying.shared, statements)):
                if isinstance(inner, m.For):
                    self._has_stored |= varying.stores(inner)
                    self._shares_loop |= varying.differs(inner)
                made += self._block(blocks.under(text, inner), inner, [])
        if has_grown and not block.has_braces:
            closing = layout.below(text, owner.span.end, [text.indentation(owner.span.start) + "}"])
            first = block.statements[0]
            if text.text[block.start : first.start] == " ":
                moved = text.newline + self._indent(first)
                made.append(Edit(text.file, block.start, first.start, moved))
            return [text.insert(block.start, " {"), *made, closing]
        return made

    def _indent(self, statement: Typed) -> str:
        """One that shares a line with its loop or test belongs a step further in."""
        before = self._text.code[self._text.line_start(statement.start) : statement.start]
        is_inline = before.rstrip().endswith((")", "{"))
        return self._text.indentation(statement.start) + self._kernel.indent_step * is_inline

    def _is_copied(self, statement: Typed) -> bool:
        return self._varying.differs(*statement.nodes) and not self._varying.shared(statement)

    def _run(self, run: list[Typed], *, is_last: bool) -> Iterator[Edit]:
        """Statements in a row. Those that store are skipped for an item past the end."""
        varying = self._varying
        marked, is_tail = [], False
        for statement in run:
            nodes = statement.nodes
            if tree.find(nodes, m.Return):
                raise RefusedError("one item may return before the others")
            # After a store, a repeat of the first item would no longer read what that one read.
            is_tested = varying.stores(*nodes) or (self._has_stored and varying.touches(*nodes))
            self._has_stored |= is_tested
            is_tail |= is_tested and is_last
            if is_tested and not is_tail and varying.sets(*nodes):
                raise RefusedError("a variable depends on what the kernel has written")
            marked.append((is_tested or is_tail, statement))
        for is_tested, pairs in itertools.groupby(marked, key=lambda pair: pair[0]):
            group = [statement for _, statement in pairs]
            indent, lines = self._indent(group[0]), []
            for names in self._copies:
                copies = [line for statement in group for line in self._copy(statement, names)]
                lines += self._tested(copies, group, names) if is_tested else copies
            yield layout.below(self._text, group[-1].end, [indent + line for line in lines])

    def _tested(self, copies: list[str], group: list[Typed], names: dict[str, str]) -> list[str]:
        name, step = self._items.name, self._kernel.indent_step
        test = f"if ({names[name]} != {name})"
        deeper = [step + re.sub(r"(?<=[^\\\r]\n)|(?<=[^\\]\r\n)", step, copy) for copy in copies]
        nodes = [node for statement in group for node in statement.nodes]
        if len(nodes) == 1 and isinstance(nodes[0], m.Assign | m.Atomic):
            return [test, *deeper]
        return [test + " {", *deeper, "}"]

    def _copy(self, statement: Typed, names: dict[str, str]) -> Iterator[str]:
        if not statement.declarations:
            yield self._renamed(statement.start, statement.end, names)
            return
        kind, wanted, start = "", [], statement.start
        for declaration in statement.declarations:
            name, end = written_name(declaration.variable.name), declaration.variable.span.end
            own = re.compile(rf"([*&][\w\s*]*?)?\b{name}\b(?=\s*[=\[,;{{])")
            found = own.search(self._text.code, start, statement.end)
            if found is None or found.start() >= end:
                raise RefusedError("a declaration is not a plain one")
            kind = kind or self._text.text[start : found.start()]
            if name in names and name != self._items.name:
                wanted.append(self._renamed(found.start(), end, names))
            start = end
        if wanted:
            yield f"{kind}{', '.join(wanted)};"

    def _renamed(self, start: int, end: int, names: dict[str, str]) -> str:
        return renaming.renamed(self._text.text[start:end], names, spares_calls=True)
