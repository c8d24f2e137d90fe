"""Recognizing the statements that fold a term into an accumulator."""

from dataclasses import dataclass

from cti.source import build, tree
from cti.source import model as m


@dataclass(frozen=True)
class Reduction:
    operator: str
    target: m.Expression
    terms: tuple[m.Expression, ...]
    """All else that the statement evaluates."""


def of(statement: m.Node) -> Reduction | None:
    match statement:
        case m.Assign(target, value, _, symbol) if _is_lossless(target, value):
            if symbol in ("+", "-", "*"):
                return Reduction(symbol.replace("-", "+"), target, (value,))
            return None if symbol else _spelled_out(target, value)
        case m.If(test, (m.Assign(target, value, _, None),), ()) if _is_lossless(target, value):
            return _spelled_out(target, m.Select(test, value, target, target.type))
    return None


def _is_lossless(target: m.Expression, value: m.Expression) -> bool:
    if not isinstance(target.type, m.Number) or tree.find((target, value), m.Assign):
        return False
    is_whole = build.is_integer(value.type) and target.type.name in ("int64", "uint64")
    return target.type.is_float or is_whole or (value.type == target.type != m.BOOL)


def _spelled_out(target: m.Expression, value: m.Expression) -> Reduction | None:
    match value:
        case m.Binary("+" | "-" | "*" as symbol, left, right):
            operator = symbol.replace("-", "+")
            for own, other in ((left, right), (right, left))[: 1 if symbol == "-" else 2]:
                if own == target:
                    return Reduction(operator, target, (other,))
                if (inner := _spelled_out(target, own)) and inner.operator == operator:
                    return Reduction(operator, target, (*inner.terms, other))
    name, operands = extreme(value) or ("", ())
    others = tuple(operand for operand in operands if operand != target)
    return Reduction(name, target, others) if target in operands else None


def extreme(value: m.Expression) -> tuple[str, tuple[m.Expression, ...]] | None:
    """`min` or `max` with its operands, if it is a call or a `?:` that takes one."""
    match value:
        case m.Builtin("min" | "max" as name, operands):
            return name, operands
        case m.Select(condition, then, otherwise):
            test = tree.uncast(condition)
            if isinstance(test, m.Binary) and test.operator in ("<", "<=", ">", ">="):
                operands = (test.left, test.right)
                if (then, otherwise) in (operands, operands[::-1]):
                    lesser = test.left if "<" in test.operator else test.right
                    return "min" if then == lesser else "max", operands
    return None
