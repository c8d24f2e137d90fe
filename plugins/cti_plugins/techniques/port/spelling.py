"""Flattened code as C++ text, with the comments that stood in it."""

import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

from cti.slicer.printing.expressions import ATOM, PREFIX, Expressions
from cti.slicer.printing.expressions import Text as Spelled
from cti.source import build, counting
from cti.source import model as m
from cti.source.loops.scope import written_name
from cti.source.loops.written import SKIPPED, TYPES, Text

RESERVED = re.compile(
    "new|delete|class|this|template|typename|namespace|using|private|public|protected|virtual|"
    "friend|operator|try|catch|throw|export|explicit|mutable|concept|requires|and|or|not|xor|std"
)
INDENT = "    "


def identifier(name: str) -> str:
    return re.sub("__+", "_", name) + "_" * bool(RESERVED.fullmatch(name))


def type_name(of: m.Type) -> str:
    match of:
        case m.Number(name):
            return TYPES.get(name, name)
        case m.Record(name):
            return identifier(name.removeprefix("struct "))
        case m.Pointer(target):
            return f"{type_name(target)} *"
    return "void"


def declaration(name: str, of: m.Type, is_const: bool = False) -> str:
    if isinstance(of, m.Array):
        count = build.whole(of.dimensions[0].extent)
        return f"{declaration(name, of.element, is_const)}[{count}]"
    return f"{'const ' * is_const}{type_name(of)} {identifier(name)}".replace("* ", "*")


class _Cpp(Expressions):
    """C++ has C's conversions, so indices and updates stay as they were written."""

    suffixes: ClassVar = {
        "int32": "", "uint32": "u", "int64": "l", "uint64": "ul", "float32": "f", "float64": ""
    }  # fmt: skip

    def type(self, of: m.Type) -> str:
        return type_name(of)

    def name(self, node: m.Name) -> Spelled:
        return Spelled(self.field(node.name))

    def field(self, name: str) -> str:
        return identifier(name)

    def text(self, node: m.Expression) -> Spelled:
        match node:
            case m.Address(target):
                return Spelled(f"&{self(target, ATOM)}", PREFIX)
            case m.Call(name, arguments):
                return self.call(self.field(name), *arguments)
        return super().text(node)

    def builtin(self, node: m.Builtin) -> Spelled:
        return self.call(f"std::{node.name}", *node.arguments)

    def aggregate(self, node: m.Aggregate) -> Spelled:
        return Spelled(f"{{{', '.join(map(self, node.items))}}}")

    def cast(self, operand: m.Expression, to: m.Type) -> Spelled:
        return Spelled(f"({type_name(to)}){self(operand, PREFIX)}", PREFIX)

    def not_finite(self, node: m.Constant) -> Spelled:
        word = str(node.value).upper().replace("INF", "INFINITY")
        return Spelled(f"({type_name(node.type)}){word}", PREFIX)

    def index(self, index: m.Expression) -> str:
        return self(index)

    def can_update(self, target: m.Expression, symbol: str, value: m.Expression) -> bool:
        return True


class _OnTheHost(_Cpp):
    def field(self, name: str) -> str:
        return written_name(name)

    def place(self, place: m.Expression) -> Spelled:
        match place:
            case m.Field(m.Element(array, (index,)), name) if build.whole(index) == 0:
                return Spelled(f"{self(array, ATOM)}->{name}")
        return super().place(place)


expression = _Cpp()
on_the_host = _OnTheHost()
"""In the codelet's own function."""


def header(loop: m.For, declares: bool) -> str:
    counter = loop.variable
    first = declaration(counter.name, counter.type) if declares else identifier(counter.name)
    parts = (loop.start, counting.test(loop), counting.advance(loop))
    return f"for ({first} = {'; '.join(map(expression, parts))})"


def function(made: m.Function, texts: Mapping[str, Text]) -> list[str]:
    listed = ", ".join(declaration(p.name, p.type, p.is_const) for p in made.parameters)
    body = Lines(made.span, texts).whole(made.body)
    return [f"static inline {declaration(made.name, made.returns)}({listed})", "{", *body, "}"]


def indented(lines: Iterator[str] | list[str]) -> list[str]:
    return [INDENT + line for line in lines]


class Lines:
    """Spells the statements that came from one span, and hands out its comments on the way."""

    def __init__(self, span: m.Span, texts: Mapping[str, Text]) -> None:
        self._span = span
        self._text = texts[span.file].text if span.file in texts else ""
        found = SKIPPED.finditer(self._text, span.start, span.end)
        self._comments = [one for one in found if one[0].startswith("/")]

    def whole(self, body: m.Body) -> list[str]:
        return indented([*self._body(body), *self._before(self._span.end)])

    def _body(self, body: m.Body) -> Iterator[str]:
        counter = None
        for node, following in zip(body, (*body[1:], None), strict=False):
            if node.span.file == self._span.file:
                yield from self._before(node.span.start)
            if _declares_counter(node, following):
                counter = following
            else:
                yield from self._statement(node, node is counter)

    def _statement(self, node: m.Statement, declares: bool) -> Iterator[str]:
        match node:
            case m.For():
                yield from self._block(header(node, declares), node.body)
            case m.While(condition, body, (), False):
                yield from self._block("do", body, f" while ({expression(condition)});")
            case m.While(condition, body, ()):
                yield from self._block(f"while ({expression(condition)})", body)
            case m.While(condition, body, advance):
                steps = ", ".join(expression(one) for one in advance)  # type: ignore[arg-type]
                yield from self._block(f"for (; {expression(condition)}; {steps})", body)
            case m.If(condition, then, otherwise):
                *lines, end = self._block(f"if ({expression(condition)})", then)
                yield from lines
                yield from self._block("} else", otherwise) if otherwise else (end,)
            case _:
                yield f"{simple(node)};{self._beside(node.span)}"

    def _block(self, opening: str, body: m.Body, closing: str = "") -> list[str]:
        return [f"{opening} {{", *indented(self._body(body)), f"}}{closing}"]

    def _before(self, offset: int) -> Iterator[str]:
        while self._comments and self._comments[0].start() < offset:
            yield from (line.strip() for line in self._comments.pop(0)[0].splitlines())

    def _beside(self, span: m.Span) -> str:
        if not self._comments or span.file != self._span.file:
            return ""
        is_beside = "\n" not in self._text[span.end : self._comments[0].end()].rstrip()
        return f" {self._comments.pop(0)[0].rstrip()}" if is_beside else ""


def simple(node: m.Statement) -> str:
    match node:
        case m.Declare(variable, value):
            given = f" = {expression(value)}" if value else ""
            return declaration(variable.name, variable.type, variable.is_const) + given
        case m.Return(value):
            return f"return {expression(value)}" if value else "return"
        case m.Break() | m.Continue():
            return type(node).__name__.lower()
    return expression(node)  # type: ignore[arg-type]


def _declares_counter(node: m.Statement, following: m.Statement | None) -> bool:
    """Only in the loop's own header, or else the variable may be used after it."""
    return (
        isinstance(node, m.Declare)
        and isinstance(following, m.For)
        and (node.value, node.variable.name) == (None, following.variable.name)
        and node.span.start >= following.span.start
    )
