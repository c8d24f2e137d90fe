"""Expressions in C's syntax. A dialect says how it writes types, numbers and calls."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cti.slicer.lowering import simplifying
from cti.source import build
from cti.source import model as m

LEVELS = (",", "=", "?", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
PRECEDENCE = {symbol: level for level, symbols in enumerate(LEVELS) for symbol in symbols.split()}
ASSIGNMENT, CHOICE, PREFIX, ATOM = PRECEDENCE["="], PRECEDENCE["?"], len(LEVELS), len(LEVELS) + 1
CONFUSING = ("||", "|", "^", "&", "<<", ">>")
"""Operands of these get parentheses that C does not need."""


@dataclass(frozen=True)
class Text:
    text: str
    level: int = ATOM

    def within(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


class Expressions(ABC):
    suffixes: ClassVar[dict[str, str]]
    """Of the literals of each type that has any."""

    def __call__(self, node: m.Expression, level: int = ASSIGNMENT) -> str:
        return self.text(node).within(level)

    @abstractmethod
    def type(self, of: m.Type) -> str: ...

    @abstractmethod
    def name(self, node: m.Name) -> Text: ...

    @abstractmethod
    def builtin(self, node: m.Builtin) -> Text: ...

    @abstractmethod
    def aggregate(self, node: m.Aggregate) -> Text: ...

    def text(self, node: m.Expression) -> Text:
        match node:
            case m.Constant():
                return self.constant(node)
            case m.Name():
                return self.name(node)
            case m.Element() | m.Field() | m.Lanes():
                return self.load(node)
            case m.Unary(symbol, operand):
                return self.unary(symbol, operand)
            case m.Binary():
                return self.binary(node)
            case m.Select(condition, then, otherwise):
                choices = f"{self(then, CHOICE + 1)} : {self(otherwise, CHOICE)}"
                return Text(f"{self(condition, CHOICE + 1)} ? {choices}", CHOICE)
            case m.Cast(operand, m.BOOL) if isinstance(operand.type, m.Number):
                zero = simplifying.cast(build.ZERO, operand.type)
                return self.binary(m.Binary("!=", operand, zero, m.BOOL))
            case m.Cast(operand, to):
                return self.cast(operand, to)
            case m.Aggregate():
                return self.aggregate(node)
            case m.Assign():
                return self.assign(node)
            case m.Builtin():
                return self.builtin(node)
        raise AssertionError(f"the lowering left a {type(node).__name__}")

    def call(self, function: str, *arguments: m.Expression) -> Text:
        return Text(f"{function}({', '.join(map(self, arguments))})")

    def field(self, name: str) -> str:
        return name

    def constant(self, node: m.Constant) -> Text:
        of, value = node.type, node.value
        assert isinstance(of, m.Number)
        if of == m.BOOL:
            return Text("true" if value else "false")
        if of.name not in self.suffixes:
            return self.cast(m.Constant(value, m.INT32), of)
        if not math.isfinite(value):
            return self.not_finite(node)
        if not of.is_float and value < 0 and value == np.iinfo(of.name).min:
            return self.binary(m.Binary("-", m.Constant(value + 1, of), m.Constant(1, of), of))
        digits = str(np.dtype(of.name).type(value))
        if (
            isinstance(value, int)
            and not of.is_float
            and value >= 255
            and (value >= 1 << 31 or not value & (value + 1))
        ):
            digits = f"0x{int(value):X}"
        return Text(self.literal(digits, of), PREFIX if digits.startswith("-") else ATOM)

    def literal(self, digits: str, of: m.Number) -> str:
        return digits + self.suffixes[of.name]

    def not_finite(self, node: m.Constant) -> Text:
        name = "CTI_NAN" if math.isnan(node.value) else "-" * (node.value < 0) + "CTI_INFINITY"
        return Text(name if node.type == simplifying.FLOAT else self.widened(name), PREFIX)

    def widened(self, text: str) -> str:
        return f"double({text})"

    def load(self, place: m.Element | m.Field | m.Lanes) -> Text:
        return self.place(place)

    def place(self, place: m.Expression) -> Text:
        match place:
            case m.Element(array, indices):
                return Text(
                    self.place(array).within(ATOM) + "".join(f"[{self.index(i)}]" for i in indices)
                )
            case m.Field(record, name):
                return Text(f"{self.place(record).within(ATOM)}.{self.field(name)}")
            case m.Lanes(vector, (lane,)):
                return Text(f"{self.place(vector).within(ATOM)}.{'xyzw'[lane]}")
        return self.text(place)

    def index(self, index: m.Expression) -> str:
        return self(simplifying.index(index))

    def unary(self, symbol: str, operand: m.Expression) -> Text:
        inner = self(operand, PREFIX)
        return Text(f"{symbol}({inner})" if inner.startswith("-") else symbol + inner, PREFIX)

    def binary(self, node: m.Binary) -> Text:
        symbol, level = node.operator, PRECEDENCE[node.operator]
        strict = (
            max(level + 1, PRECEDENCE["|"] if symbol == "||" else PREFIX)
            if symbol in CONFUSING
            else level + 1
        )
        is_chain = isinstance(node.left, m.Binary) and PRECEDENCE[node.left.operator] == level
        left, right = self(node.left, level if is_chain else strict), self(node.right, strict)
        return Text(f"{left}, {right}" if symbol == "," else f"{left} {symbol} {right}", level)

    def cast(self, operand: m.Expression, to: m.Type) -> Text:
        return self.call(self.type(to), operand)

    def assign(self, node: m.Assign) -> Text:
        target, value, symbol = node.target, node.value, node.operator
        if symbol is None:
            return self.store(target, "=", value)
        of = target.type
        if isinstance(of, m.Number) and of.lanes == 1 and of != m.BOOL:
            wraps = build.is_integer(of) and build.is_integer(value.type) and symbol not in "/%"
            value = simplifying.cast(value, of) if wraps or value == build.ONE else value
        if self.can_update(target, symbol, value):
            if (
                symbol in "+-"
                and isinstance(value, m.Constant)
                and value.value == 1
                and not value.name
            ):
                place = self.place(target).text
                return (
                    Text(place + symbol * 2)
                    if node.yields_old
                    else Text(symbol * 2 + place, PREFIX)
                )
            return self.store(target, f"{symbol}=", value)
        wide = m.INT32 if of == value.type == m.BOOL else value.type
        if not isinstance(of, m.Number) or of.lanes > 1:
            result: m.Expression = m.Binary(symbol, target, value, of)
        else:
            result = m.Binary(
                symbol, simplifying.cast(target, wide), simplifying.cast(value, wide), wide
            )
        plain = m.Assign(target, simplifying.cast(result, of), of)
        return self.text(
            m.Binary("-" if symbol == "+" else "+", plain, value, of) if node.yields_old else plain
        )

    def can_update(self, target: m.Expression, symbol: str, value: m.Expression) -> bool:
        """Whether `target += value` means what it does in C++."""
        return target.type == value.type != m.BOOL

    def store(self, target: m.Expression, symbol: str, value: m.Expression) -> Text:
        return Text(f"{self.place(target).text} {symbol} {self(value)}", ASSIGNMENT)
