"""The manifest's expressions: a small part of Python, interpreted and never passed to `eval`."""

import ast
import functools
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from cti.errors import did_you_mean

Value = bool | int | float | str
Scope = Mapping[str, Value]
Evaluator = Callable[[Scope], Any]

MAX_CHARACTERS = 2000
MAX_BITS = 256


class ExpressionError(ValueError):
    """An expression cannot be read, or has no value in a scope."""


@dataclass(frozen=True)
class Expression:
    text: str
    names: frozenset[str]
    _evaluator: Evaluator
    tree: ast.expr | None = None
    """None for one that a Python function computes."""

    def require_names(self, scope: Scope) -> None:
        if not self.names <= scope.keys():
            name = min(self.names - scope.keys())
            advice = did_you_mean(name, scope) or " Add it under [sizes]."
            raise ExpressionError(
                f'"{self.text}" uses "{name}", which is no size or parameter.{advice}'
            )

    def __call__(self, scope: Scope) -> Any:
        self.require_names(scope)
        try:
            return self._evaluator(scope)
        except (ArithmeticError, TypeError, ValueError, RecursionError) as error:
            values = ", ".join(f"{n} = {scope[n]!r}" for n in sorted(self.names))
            where = f" with {values}" if values else ""
            raise ExpressionError(f'"{self.text}" has no value{where}: {error}.') from None


def evaluate(written: Value, scope: Scope) -> Any:
    """The value of a field that holds a number or an expression."""
    return parse(written)(scope) if isinstance(written, str) else written


@functools.lru_cache(maxsize=4096)
def parse(text: str) -> Expression:
    if len(text) > MAX_CHARACTERS:
        raise ExpressionError(f"an expression may have {MAX_CHARACTERS} characters at most.")
    try:
        tree = ast.parse(" ".join(text.splitlines()).strip(), mode="eval").body
        evaluator = _compile(tree)
    except ExpressionError as error:
        raise ExpressionError(f'"{text}": {error}') from None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        in_c = any(symbol in text for symbol in ("&&", "||", "?"))
        advice = ' Write "and", "or" and "a if condition else b".' if in_c else ""
        raise ExpressionError(f'"{text}" is not an expression in Python syntax.{advice}') from None
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    names = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n not in called}
    return Expression(text, frozenset(names), evaluator, tree)


def _arithmetic(apply: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if not isinstance(left, int | float) or not isinstance(right, int | float):
        raise TypeError("arithmetic needs numbers")
    if apply in (operator.pow, operator.lshift) and right > MAX_BITS:
        raise OverflowError("the result is too large")
    result = apply(left, right)
    if isinstance(result, int) and result.bit_length() > MAX_BITS:
        raise OverflowError("the result is too large")
    return result


BINARY: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
UNARY: dict[type, Callable[[Any], Any]] = {
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
}
COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "int": int,
    "ceil": math.ceil,
    "floor": math.floor,
    "log2": math.log2,
}


def _compile(node: ast.expr) -> Evaluator:
    """Turns a tree into nested closures, so that a constraint is cheap to test many times."""
    match node:
        case ast.Constant(value=bool() | int() | float() | str() as constant):
            return lambda scope: constant
        case ast.Name(id=name):
            return lambda scope: scope[name]
        case ast.List(elts=elements) | ast.Tuple(elts=elements) | ast.Set(elts=elements):
            items = [_compile(element) for element in elements]
            return lambda scope: tuple(item(scope) for item in items)
        case ast.UnaryOp() if type(node.op) in UNARY:
            unary, operand = UNARY[type(node.op)], _compile(node.operand)
            return lambda scope: unary(operand(scope))
        case ast.BinOp() if type(node.op) in BINARY:
            binary, left, right = BINARY[type(node.op)], _compile(node.left), _compile(node.right)
            return lambda scope: _arithmetic(binary, left(scope), right(scope))
        case ast.BoolOp():
            operands = [_compile(value) for value in node.values]
            return functools.partial(_short_circuit, isinstance(node.op, ast.Or), operands)
        case ast.Compare() if all(type(op) in COMPARISONS for op in node.ops):
            tests = [COMPARISONS[type(op)] for op in node.ops]
            links = list(zip(tests, map(_compile, node.comparators), strict=True))
            return functools.partial(_chain, _compile(node.left), links)
        case ast.IfExp():
            test, then, otherwise = map(_compile, (node.test, node.body, node.orelse))
            return lambda scope: then(scope) if test(scope) else otherwise(scope)
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in FUNCTIONS:
            arguments = [_compile(argument) for argument in node.args]
            return lambda scope: FUNCTIONS[name](*(argument(scope) for argument in arguments))
    raise ExpressionError(
        f"`{ast.unparse(node)}` is not allowed. Use arithmetic, comparisons, in, and, or, not, "
        f"conditionals and the functions {', '.join(FUNCTIONS)}."
    )


def _short_circuit(stop_at: bool, operands: list[Evaluator], scope: Scope) -> Any:
    for operand in operands:
        if bool(value := operand(scope)) == stop_at:
            break
    return value


def _chain(
    first: Evaluator, links: list[tuple[Callable[[Any, Any], Any], Evaluator]], scope: Scope
) -> bool:
    left = first(scope)
    for test, operand in links:
        right = operand(scope)
        if not test(left, right):
            return False
        left = right
    return True
