"""Filters over a table's rows: the manifest's expressions, where a value may be unknown."""

import ast
import functools
import operator
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from cti.codelet import expressions
from cti.codelet.expressions import Expression, ExpressionError
from cti.errors import InputError

MAX_NESTED = 50


@dataclass(frozen=True)
class Test:
    expression: Expression

    @property
    def names(self) -> frozenset[str]:
        return self.expression.names

    def on(self, rows: pd.DataFrame) -> "pd.Series[Any]":
        """Unknown where a column that it uses is, or where it has no value, as for x / 0."""
        names, misfits = sorted(self.names), []

        @functools.cache
        def truth(*values: Any) -> bool | None:
            try:
                return bool(self.expression(dict(zip(names, values, strict=True))))
            except ExpressionError as error:
                if isinstance(error.__context__, TypeError):
                    misfits.append(error)
                return None

        known = rows[names].dropna()
        found = list(map(truth, *(known[n].tolist() for n in names))) if names else truth()
        answers = pd.Series(found, known.index, "boolean")
        # One codelet's parameter may be a number where another's of that name is text.
        if misfits and answers.isna().all():
            raise InputError(f"The filter: {misfits[0]}")
        return answers.reindex(rows.index)


@dataclass(frozen=True)
class IsUnknown:
    name: str

    @property
    def names(self) -> frozenset[str]:
        return frozenset([self.name])

    def on(self, rows: pd.DataFrame) -> "pd.Series[Any]":
        return rows[self.name].isna().astype("boolean")


@dataclass(frozen=True)
class IsTrue:
    """A column by itself. As with Python's None, an unknown value is not true, so `not` holds."""

    name: str

    @property
    def names(self) -> frozenset[str]:
        return frozenset([self.name])

    def on(self, rows: pd.DataFrame) -> "pd.Series[Any]":
        values = rows[self.name]
        return (
            values.dropna().astype(bool).reindex(values.index, fill_value=False).astype("boolean")
        )


@dataclass(frozen=True)
class Logic:
    word: type[ast.And | ast.Or | ast.Not]
    parts: tuple["Condition", ...]

    @property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(part.names for part in self.parts))

    def on(self, rows: pd.DataFrame) -> "pd.Series[Any]":
        """pandas' booleans have SQL's three values: unknown or true is true."""
        found = [part.on(rows) for part in self.parts]
        if self.word is ast.Not:
            return ~found[0]
        return functools.reduce(operator.or_ if self.word is ast.Or else operator.and_, found)


Condition = Test | IsUnknown | IsTrue | Logic


@dataclass(frozen=True)
class Filter:
    conditions: tuple[Condition, ...] = ()
    """A row passes if all are known to hold."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (text := " ".join(text.splitlines()).strip()):
            return cls()
        try:
            whole = _condition(_tree(text), 0)
        except ExpressionError as error:
            raise InputError(f"The filter: {error}") from None
        return cls(whole.parts if isinstance(whole, Logic) and whole.word is ast.And else (whole,))

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for one in self.conditions for name in sorted(one.names)))

    def within(self, names: Collection[str]) -> "Filter":
        """The part of it that these columns decide."""
        return Filter(tuple(one for one in self.conditions if one.names <= set(names)))

    def without(self, other: "Filter") -> "Filter":
        return Filter(tuple(one for one in self.conditions if one not in other.conditions))

    def apply(self, rows: pd.DataFrame) -> pd.DataFrame:
        for condition in self.conditions:
            rows = rows[condition.on(rows).fillna(False).astype(bool)]
        return rows


def _tree(text: str) -> ast.expr:
    if len(text) > expressions.MAX_CHARACTERS:
        raise ExpressionError(f"it may have {expressions.MAX_CHARACTERS} characters at most.")
    try:
        return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        example = 'flops > 1e6 and language == "c"'
        raise ExpressionError(f"`{text}` is no expression. Write one like `{example}`.") from None


def _condition(node: ast.expr, depth: int) -> Condition:
    if depth > MAX_NESTED:
        raise ExpressionError("it is nested too deeply.")
    match node:
        case ast.BoolOp(op=ast.And() | ast.Or() as word):
            return Logic(type(word), tuple(_condition(part, depth + 1) for part in node.values))
        case ast.UnaryOp(op=ast.Not()):
            return Logic(ast.Not, (_condition(node.operand, depth + 1),))
        case ast.Name(id=name):
            return IsTrue(name)
        case ast.Compare(ast.Name(id=name), [ast.Is() | ast.Eq()], [ast.Constant(value=None)]):
            return IsUnknown(name)
        case ast.Compare(ast.Name(id=name), [ast.IsNot() | ast.NotEq()], [ast.Constant(None)]):
            return Logic(ast.Not, (IsUnknown(name),))
    try:
        return Test(expressions.parse(ast.unparse(node)))
    except (RecursionError, ValueError) as error:
        if isinstance(error, ExpressionError):
            raise
        raise ExpressionError("it is nested too deeply, or a number in it is too long.") from None
