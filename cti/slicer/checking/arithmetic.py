"""C's operators on what is known of their operands."""

from cti.slicer.checking import values
from cti.slicer.checking.values import Value
from cti.source import build
from cti.source import model as m
from cti.source.loops.indexing import WIDE
from cti.source.polynomial import Polynomial


def result(node: m.Expression, operands: list[Value]) -> Value:
    is_wide = build.is_integer(node.type) and getattr(node.type, "name", "") in WIDE
    match node, operands:
        case m.Cast(inner), [value] if is_wide and build.is_integer(inner.type):
            return value
        case m.Unary("-"), [value] if is_wide:
            return binary("-", values.of(0), value)
        case m.Binary(symbol), [left, right] if is_wide:
            return binary(symbol, left, right)
        case m.Builtin("min" | "max" as name), [left, right] if is_wide:
            return values.extreme(name, left, right)
        case m.Builtin("clamp"), [value, low, high] if is_wide:
            return values.extreme("min", values.extreme("max", value, low), high)
    operation = getattr(node, "operator", None) or getattr(node, "name", "")
    return values.opaque(f"{operation}:{getattr(node.type, 'name', '')}", *operands)


def binary(symbol: str, left: Value, right: Value) -> Value:
    return values.combined(left, right, lambda a, b: _binary(symbol, a, b))


def _binary(symbol: str, left: Polynomial, right: Polynomial) -> Value:
    number = right.constant
    match symbol:
        case "+" | "-" | "*":
            return values.of(
                left + right if symbol == "+" else left - right if symbol == "-" else left * right
            )
        case "/" | "%" if left.constant is not None and number:
            quotient = build.FOLDS["/"](left.constant, number)
            return values.of(quotient if symbol == "/" else left.constant - quotient * number)
        case "/" | "%":
            return values.divided(left, right, wants_rest=symbol == "%")
        case "<<" | ">>" if number is not None and 0 <= number < 31:
            return _binary("*" if symbol == "<<" else "/", left, Polynomial.of(1 << number))
        case "&" if number and number > 0 and not number & (number + 1):
            return values.divided(left, right + 1, wants_rest=True)
    return values.opaque(symbol, values.of(left), values.of(right))
