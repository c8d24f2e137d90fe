"""Statements and functions in C's syntax, with the person's names and comments."""

import contextlib
import dataclasses
import itertools
import operator
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator

from cti.slicer import kernels
from cti.slicer.lowering import simplifying
from cti.slicer.printing import names, types
from cti.slicer.printing.expressions import Expressions, Text
from cti.slicer.printing.types import Layouts
from cti.slicer.text import Texts
from cti.source import build, counting, tree
from cti.source import model as m

Lines = Iterator[str]
INDENT, WIDTH = "    ", 100


class Printer(Expressions):
    """For one file of device code."""

    language: str

    def __init__(self, code: tuple[m.Node, ...], layouts: Layouts, texts: Texts) -> None:
        self.layouts, self._texts, self.scopes = layouts, texts, names.Scopes(self.language)
        self.types = types.used(code)
        self.records = [of for of in self.types if isinstance(of, m.Record)]
        self.functions = {node.name: node for node in code if isinstance(node, m.Function)}
        named = (node for node in tree.find(code, m.Constant) if node.name)
        self.named = {
            (node.name, node): dataclasses.replace(node, name="")
            for node in named
            if abs(node.value) < float("inf")
        }
        self._globals = {node.name for node in tree.find(code, m.Name) if node.is_global}
        for record in self.records:
            self.scopes.declare(record, record.name)
        for name in dict.fromkeys(node.name for node in tree.find(code, m.Name) if node.is_global):
            self.scopes.declare(("global", name), name)
        for key in self.named:
            self.scopes.declare(key, key[0])
        for name in self.functions:
            self.scopes.declare(("function", name), name)
        self._free = frozenset[str]()
        self._commented: set[m.Span] = set()

    @abstractmethod
    def declaration(self, variable: m.Variable, name: str) -> str: ...

    @abstractmethod
    def initializer(self, value: m.Expression) -> str: ...

    @abstractmethod
    def parameter(self, variable: m.Variable, name: str) -> str: ...

    @abstractmethod
    def atomic(self, atomic: m.Atomic, earlier: m.Expression | None) -> Lines: ...

    def name(self, node: m.Name) -> Text:
        return Text(self.scopes["global" if node.is_global else "local", node.name])

    def field(self, name: str) -> str:
        return names.plain(name, self.language)

    def constant(self, node: m.Constant) -> Text:
        key = node.name, node
        return Text(self.scopes[key]) if key in self.named else super().constant(node)

    def text(self, node: m.Expression) -> Text:
        return self.helper_call(node) if isinstance(node, m.Call) else super().text(node)

    def load(self, place: m.Element | m.Field | m.Lanes) -> Text:
        if types.is_byte(place):
            return self.from_byte(dataclasses.replace(place, type=types.BYTE))
        return self.place(place)

    def from_byte(self, place: m.Expression) -> Text:
        return self.text(m.Cast(place, m.BOOL))

    def store(self, target: m.Expression, symbol: str, value: m.Expression) -> Text:
        return super().store(
            target, symbol, types.as_stored(value) if types.is_byte(target) else value
        )

    def fields(self, record: m.Record) -> list[str]:
        slots = self.layouts.slots(record)
        return [self.declarator(slot.type, self.field(slot.name)) for slot in slots]

    def helper_call(self, node: m.Call) -> Text:
        return self.call(self.scopes["function", node.function], *node.arguments)

    def declarator(self, of: m.Type, name: str) -> str:
        element = of.element if isinstance(of, m.Array) else of
        return f"{self.type(element)} {name}{''.join(f'[{n}]' for n in types.extents(of))}"

    def declare(self, name: str) -> str:
        return self.scopes.declare(("local", name), name, self._free)

    @contextlib.contextmanager
    def inside(self, code: tuple[m.Node, ...]) -> Iterator[None]:
        """A function's scope. Its variables may have the names of globals that it does not use."""
        used = {node.name for node in tree.find(code, m.Name) if node.is_global}
        outer, self._commented = self._free, set()
        self._free = frozenset(self.scopes["global", name] for name in self._globals - used)
        with self.scopes.inner():
            yield
        self._free = outer

    def function(
        self, function: m.Function, prefix: str = "", extra: tuple[m.Name, ...] = ()
    ) -> str:
        with self.inside((function, *extra)):
            parameters = [
                self.parameter(one, self.declare(one.name)) for one in function.parameters
            ]
            parameters += [
                self.parameter(m.Variable(one.name, one.type, "static"), self(one)) for one in extra
            ]
            head = f"{prefix}{self.type(function.returns)} {self.scopes['function', function.name]}"
            body = list(self.block(function.body))
        return joined(
            [
                *self.comments_above(function.span),
                f"{head}({', '.join(parameters)})",
                "{",
                *body,
                "}",
            ]
        )

    def comments_above(self, span: m.Span) -> list[str]:
        """Those that touch a function, and so are about it."""
        lines = self._texts.above(span)
        return lines[len(lines) - lines[::-1].index("") :] if "" in lines else lines

    def block(self, body: m.Body) -> Lines:
        with self.scopes.inner():
            lines = nested(self.statements(body))
        yield from lines

    def statements(self, body: m.Body, following: m.Statement | None = None) -> Lines:
        """`following` comes next in the block, and is printed by the caller."""
        held: m.Declare | None = None
        whole = (*body, following) if following else body
        last_use = {name: k for k, one in enumerate(whole) for name in tree.find(one, m.Name)}
        last_part = {one.span: k for k, one in enumerate(whole)}
        for place, statement in enumerate(body):
            if isinstance(statement, m.Declare):
                used_until = last_use.get(kernels.name_of(statement.variable), place)
                is_header = place + 1 < len(body) and _belongs_to(statement, body[place + 1])
                if is_header and used_until <= place + 1:
                    held = statement
                    continue
                if statement.value is None and used_until <= place:
                    continue
            lines = (
                self._loop(statement, held)
                if isinstance(statement, m.For | m.While)
                else self.statement(statement)
            )
            yield from self.commented(statement.span, lines, last_part[statement.span] == place)
            held = None

    def commented(self, span: m.Span, lines: Iterable[str], is_last: bool = True) -> Lines:
        if span not in self._commented:
            self._commented.add(span)
            yield from self._texts.above(span)
        *first, last = lines
        beside = self._texts.beside(span) if is_last else ""
        yield from (*first, f"{last}  {beside}" if beside else last)
        yield from self._texts.below(span) if is_last else ()

    def statement(self, statement: m.Statement) -> Lines:
        match statement:
            case m.Declare():
                yield f"{self._declared(statement)};"
            case m.If(condition, then, otherwise):
                yield f"if ({self(condition)}) {{"
                yield from self.block(then)
                if len(otherwise) == 1 and isinstance(otherwise[0], m.If):
                    first, *rest = self.statement(otherwise[0])
                    yield from (f"}} else {first}", *rest)
                else:
                    yield from ("} else {", *self.block(otherwise), "}") if otherwise else "}"
            case m.Return(value):
                yield f"return {self(value)};" if value else "return;"
            case m.Break() | m.Continue():
                yield f"{type(statement).__name__.lower()};"
            case m.Atomic():
                yield from self.atomic(statement, None)
            case m.Assign(earlier, m.Atomic() as atomic):
                yield from self.atomic(atomic, earlier)
            case m.Builtin("push_back", (vector, count, capacity, item)):
                slot = m.Variable(f"slot__{statement.span.start}", kernels.UINT32, is_const=True)
                at = kernels.name_of(slot)
                store = m.Assign(build.element(vector, at), item, item.type)
                yield from self.statement(
                    m.Declare(slot, m.Builtin("next_slot", (count,), slot.type))
                )
                yield from self.statement(m.If(m.Binary("<", at, capacity, m.BOOL), (store,)))
            case _:
                assert isinstance(statement, m.Expression)
                yield f"{self(statement)};"

    def _declared(self, declare: m.Declare) -> str:
        variable = declare.variable
        value = f" = {self.initializer(declare.value)}" if declare.value else ""
        is_const = variable.is_const and bool(value) and isinstance(variable.type, m.Number)
        return (
            self.declaration(
                dataclasses.replace(variable, is_const=is_const), self.declare(variable.name)
            )
            + value
        )

    def _loop(self, loop: m.For | m.While, declare: m.Declare | None) -> Lines:
        with self.scopes.inner():
            if isinstance(loop, m.While) and not loop.tests_first:
                yield from ("do {", *self.block(loop.body), f"}} while ({self(loop.condition)});")
            else:
                yield from (f"{self._header(loop, declare)} {{", *self.block(loop.body), "}")

    def _header(self, loop: m.For | m.While, declare: m.Declare | None) -> str:
        if isinstance(loop, m.While):
            start = self._declared(declare) if declare else ""
            steps = ", ".join(self(step) for step in loop.advance if isinstance(step, m.Expression))
            test = self(loop.condition)
            return f"for ({start}; {test}; {steps})" if start or steps else f"while ({test})"
        if declare:
            start = self._declared(m.Declare(declare.variable, loop.start))
        else:
            start = self(counting.first(loop))
        counter = simplifying.cast(loop.variable, loop.stop.type)
        test = self(dataclasses.replace(counting.test(loop), left=counter))
        return f"for ({start}; {test}; {self(counting.advance(loop))})"


def _belongs_to(declare: m.Declare, loop: m.Statement) -> bool:
    """Whether it can stand in the loop's header."""
    if isinstance(loop, m.For):
        return declare.value is None and loop.variable.name == declare.variable.name
    is_inside = loop.span.start < declare.span.start < loop.span.end
    return isinstance(loop, m.While) and loop.tests_first and is_inside


def indented(lines: Iterable[str]) -> Lines:
    return (INDENT + line if line else "" for line in lines)


def trimmed(lines: Iterable[str]) -> list[str]:
    """Without the gap that stood above the first of them."""
    return list(itertools.dropwhile(operator.not_, lines))


def nested(lines: Iterable[str]) -> list[str]:
    """As the inside of a block."""
    return list(indented(trimmed(lines)))


def joined(lines: Iterable[str]) -> str:
    return "\n".join(piece for line in lines for piece in _wrapped(line))


def _wrapped(line: str) -> Lines:
    """A long line breaks after a comma or before an operator, in as few brackets as it can."""
    margin = line[: len(line) - len(line.lstrip())] + 2 * INDENT
    if re.search(r"//|/\*|^\s*\*", line) or len(margin) > WIDTH // 2:
        yield line
        return
    lead, start = "", 0
    while len(piece := lead + line[start : start + WIDTH + 3]) > WIDTH and (place := _gap(piece)):
        yield piece[:place]
        lead, start = margin, start + place + 1 - len(lead)
    yield lead + line[start:]


def _gap(line: str) -> int | None:
    def depth(place: int) -> int:
        return sum(map(line[:place].count, "([{")) - sum(map(line[:place].count, ")]}"))

    gaps = re.finditer(r"(?<=,) | (?=[-+?:] |&& |\|\| )", line)
    places = [gap.start() for gap in gaps if WIDTH // 2 < gap.start() <= WIDTH]
    return min(reversed(places), key=depth, default=None)
