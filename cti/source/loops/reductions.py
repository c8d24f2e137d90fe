"""Recognizing the statements that fold a term into an accumulator."""

from dataclasses import dataclass

from cti.source import model as m
from cti.source import tree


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
            return _extreme(target, m.Select(test, value, target, target.type))
    return None


def _is_lossless(target: m.Expression, value: m.Expression) -> bool:
    if not isinstance(target.type, m.Number) or tree.find((target, value), m.Assign):
        return False
    return target.type.is_float or (value.type == target.type != m.BOOL)


def _spelled_out(target: m.Expression, value: m.Expression) -> Reduction | None:
    match value:
        case m.Binary("+" | "-" | "*" as symbol, left, right):
            operator = symbol.replace("-", "+")
            for own, other in ((left, right), (right, left))[: 1 if symbol == "-" else 2]:
                if own == target:
                    return Reduction(operator, target, (other,))
                if (inner := _spelled_out(target, own)) and inner.operator == operator:
                    return Reduction(operator, target, (*inner.terms, other))
        case m.Builtin("min" | "max" as name, arguments) if target in arguments:
            return Reduction(name, target, tuple(one for one in arguments if one != target))
        case m.Select():
            return _extreme(target, value)
    return None


def _extreme(target: m.Expression, choice: m.Select) -> Reduction | None:
    match tree.uncast(choice.condition):
        case m.Binary("<" | "<=" | ">" | ">=" as symbol, left, right) if target in (left, right):
            if (choice.then, choice.otherwise) in ((left, right), (right, left)):
                takes_less = (symbol[0] == "<") == (choice.then == left)
                other = right if left == target else left
                return Reduction("min" if takes_less else "max", target, (other,))
    return None
