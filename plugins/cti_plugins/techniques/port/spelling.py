"""Flattened code as C++ text, with the comments that stood in it."""

import math
import re
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from cti.source import build
from cti.source import model as m
from cti.source.loops.scope import written_name
from cti.source.loops.written import SKIPPED, TYPES, Text

LEVELS = (",", "=", "?", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
RANKS = {symbol: rank for rank, level in enumerate(LEVELS) for symbol in level.split()}
PREFIX, ATOM = len(LEVELS), len(LEVELS) + 1
SUFFIXES = {"uint32": "u", "int64": "l", "uint64": "ul", "float32": "f"}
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


def on_the_host(node: m.Expression) -> str:
    """In the codelet's own function."""
    return expression(node, written_name)


def expression(node: m.Expression, named: Callable[[str], str] = identifier, least: int = 0) -> str:
    def part(inner: m.Expression, rank: int = RANKS["="]) -> str:
        return expression(inner, named, rank)

    rank = ATOM
    match node:
        case m.Constant():
            text = _literal(node)
            rank = PREFIX if text[0] in "-(" else ATOM
        case m.Name(name):
            text = named(name)
        case m.Element(array, indices):
            text = part(array, ATOM) + "".join(f"[{part(index)}]" for index in indices)
        case m.Field(m.Element(array, (index,)), name) if build.whole(index) == 0 and (
            named is written_name
        ):
            text = f"{part(array, ATOM)}->{name}"
        case m.Field(record, name):
            text = f"{part(record, ATOM)}.{named(name)}"
        case m.Address(target):
            text, rank = f"&{part(target, ATOM)}", PREFIX
        case m.Unary(symbol, operand):
            text, rank = symbol + part(operand, ATOM), PREFIX
        case m.Cast(operand, m.BOOL):
            text, rank = f"{part(operand, RANKS['<'])} != 0", RANKS["!="]
        case m.Cast(operand, to):
            text, rank = f"({type_name(to)}){part(operand, PREFIX)}", PREFIX
        case m.Binary(symbol, left, right):
            rank = RANKS[symbol]
            text = f"{part(left, rank)}{' ' * (symbol != ',')}{symbol} {part(right, rank + 1)}"
        case m.Select(condition, then, otherwise):
            rank = RANKS["?"]
            text = f"{part(condition, rank + 1)} ? {part(then)} : {part(otherwise, rank)}"
        case m.Assign(target, _, _, symbol, True):
            text = part(target, ATOM) + 2 * str(symbol)
        case m.Assign(target, value, _, "+" | "-" as symbol) if build.whole(value) == 1:
            text, rank = 2 * symbol + part(target, ATOM), PREFIX
        case m.Assign(target, value, _, symbol):
            text, rank = f"{part(target, PREFIX)} {symbol or ''}= {part(value)}", RANKS["="]
        case m.Aggregate(items):
            text = f"{{{', '.join(map(part, items))}}}"
        case m.Call(name, arguments):
            text = f"{named(name)}({', '.join(map(part, arguments))})"
        case m.Builtin(name, arguments):
            text = f"std::{name}({', '.join(map(part, arguments))})"
        case _:
            raise ValueError(f"{type(node).__name__} is in no flattened code")
    return f"({text})" if rank < least else text


def header(loop: m.For, declares: bool) -> str:
    counter, step = loop.variable, build.whole(loop.step)
    is_down = step < 0 if step else isinstance(loop.step, m.Unary)
    name = identifier(counter.name)
    first = declaration(counter.name, counter.type) if declares else name
    test = m.Binary("<>"[is_down] + "=" * loop.inclusive, counter, loop.stop, m.BOOL)
    amount = m.Constant(abs(step), m.INT32) if step else loop.step
    advance = m.Assign(counter, amount, counter.type, "-" if step and step < 0 else "+")
    start = expression(loop.start, least=RANKS["="])
    return f"for ({first} = {start}; {expression(test)}; {expression(advance)})"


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
            given = f" = {expression(value, least=RANKS['='])}" if value else ""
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


def _literal(node: m.Constant) -> str:
    assert isinstance(node.type, m.Number)
    name, value = node.type.name, node.value
    if node.type == m.BOOL:
        return "true" if value else "false"
    if node.type.is_float and not math.isfinite(value):
        return f"({TYPES[name]}){str(value).upper().replace('INF', 'INFINITY')}"
    if node.type.is_float:
        return str(np.dtype(name).type(value)) + SUFFIXES.get(name, "")
    if value in (-(2**31), -(2**63)):
        return f"({value + 1}{SUFFIXES.get(name, '')} - 1)"
    is_small = np.dtype(name).itemsize < 4
    return f"({TYPES[name]})" * is_small + f"{value}{SUFFIXES.get(name, '')}"
