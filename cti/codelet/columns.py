"""A constraint over many configurations at once, with the answers that it gives for each alone."""

import ast
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cti.codelet import expressions
from cti.codelet.expressions import Expression, Scope, Value

EXACT_BITS = 52

Column = tuple[Sequence[Value], NDArray[np.integer[Any]]]
"""A parameter's values, and which of them each configuration has."""


class _NotInNumPyError(Exception):
    """NumPy might answer otherwise than Python."""


def holds(constraint: Expression, sizes: Scope, columns: Mapping[str, Column]) -> NDArray[np.bool_]:
    """There is at least one column. Raises ExpressionError where the constraint has no value."""
    count = len(next(iter(columns.values()))[1])
    try:
        scope = {name: _numbers([sizes[name]])[0] for name in constraint.names & sizes.keys()}
        scope |= {name: _numbers(values)[places] for name, (values, places) in columns.items()}
        with np.errstate(all="raise"):
            return np.broadcast_to(np.asarray(_value(constraint.tree, scope), bool), count)
    except (_NotInNumPyError, ArithmeticError, TypeError, ValueError, KeyError):
        return _one_by_one(constraint, sizes, columns)


def series(expression: Expression, sizes: Scope, name: str, count: int) -> NDArray[Any]:
    """Its values as `name` counts from 0."""
    expression.require_names({**sizes, name: 0})
    try:
        scope = {size: _numbers([sizes[size]])[0] for size in expression.names - {name}}
        with np.errstate(all="raise"):
            return np.broadcast_to(_value(expression.tree, scope | {name: np.arange(count)}), count)
    except (_NotInNumPyError, ArithmeticError, TypeError, ValueError):
        return np.array([expression({**sizes, name: n}) for n in range(count)], float)


def _one_by_one(
    constraint: Expression, sizes: Scope, columns: Mapping[str, Column]
) -> NDArray[np.bool_]:
    kinds = np.zeros(len(next(iter(columns.values()))[1]), np.int64)
    for values, places in columns.values():
        numbers = kinds * len(values) + places
        _, firsts, kinds = np.unique(numbers, return_index=True, return_inverse=True)
    own = ([values[place] for place in places[firsts]] for values, places in columns.values())
    scopes = ({**sizes, **dict(zip(columns, row, strict=True))} for row in zip(*own, strict=True))
    return np.fromiter((bool(constraint(scope)) for scope in scopes), bool)[kinds]


def _numbers(values: Sequence[Value]) -> NDArray[Any]:
    if any(isinstance(value, str) or abs(value) > 2**EXACT_BITS for value in values):
        raise _NotInNumPyError
    return np.array([+value for value in values])  # type: ignore[operator]


def _value(node: ast.expr | None, scope: Mapping[str, Any]) -> Any:
    def of(part: ast.expr) -> Any:
        return _value(part, scope)

    match node:
        case ast.Constant(value=bool() | int() | float() as constant):
            return _numbers([constant])[0]
        case ast.Name(id=name):
            return scope[name]
        case ast.UnaryOp(op=ast.Not()):
            return np.logical_not(of(node.operand))
        case ast.UnaryOp():
            return expressions.UNARY[type(node.op)](_counted(of(node.operand)))
        case ast.BinOp():
            left, right = _counted(of(node.left)), _counted(of(node.right))
            _check_size(node.op, left, right)
            return expressions.BINARY[type(node.op)](left, right)
        case ast.BoolOp(op=ast.And()):
            return functools.reduce(lambda a, b: np.where(a, b, a), map(of, node.values))
        case ast.BoolOp():
            return functools.reduce(lambda a, b: np.where(a, a, b), map(of, node.values))
        case ast.Compare(ops=[ast.In() | ast.NotIn() as test]):
            if isinstance(listed := node.comparators[0], ast.List | ast.Tuple | ast.Set):
                found = [of(node.left) == item for item in map(of, listed.elts)]
                return functools.reduce(np.logical_or, found, np.False_) ^ isinstance(
                    test, ast.NotIn
                )
        case ast.Compare() if not any(isinstance(op, ast.In | ast.NotIn) for op in node.ops):
            sides = [of(node.left), *map(of, node.comparators)]
            links = zip(node.ops, sides, sides[1:], strict=False)
            answers = (expressions.COMPARISONS[type(op)](a, b) for op, a, b in links)
            return functools.reduce(np.logical_and, answers)
        case ast.IfExp():
            return np.where(of(node.test), of(node.body), of(node.orelse))
        case ast.Call(func=ast.Name(id="min" | "max" as name), args=[_, _, *_]):
            return functools.reduce(np.minimum if name == "min" else np.maximum, map(of, node.args))
    raise _NotInNumPyError


def _counted(value: Any) -> Any:
    """To NumPy, True + True is True."""
    return value.astype(np.int64) if value.dtype == bool else value


def _check_size(operator: ast.operator, left: Any, right: Any) -> None:
    a, b = (float(max(side.max(initial=1), -side.min(initial=0))) for side in (left, right))
    bits = {
        ast.Add: math.log2(a + b),
        ast.Sub: math.log2(a + b),
        ast.Mult: math.log2(a * b),
        ast.Pow: b * math.log2(a + 1),
        ast.LShift: math.log2(a) + b,
        ast.RShift: b,
    }
    is_shift = isinstance(operator, ast.LShift | ast.RShift)
    if bits.get(type(operator), 0) > EXACT_BITS or (is_shift and right.min(initial=0) < 0):
        raise _NotInNumPyError
