"""C's operators on what is known of their operands."""

from cti.slicer.checking import values
from cti.slicer.checking.values import COMPUTED, Value
from cti.slicer.lowering import simplifying
from cti.source import build
from cti.source import model as m
from cti.source.classes.records import size_bytes
from cti.source.polynomial import Polynomial

WRAPS = 1 << 24
"""A counter times more than this is a hash, which wraps around, and no place in a grid."""
WRAPS_IF_DIVIDED = 1 << 15
"""The same where the product is then divided or shifted, which shows the bits that were lost.

It is above the length of an image's row.
"""


def result(node: m.Expression, operands: list[Value]) -> Value:
    is_wide = simplifying.is_wide(node.type)
    match node, operands:
        case m.Cast(inner), [value] if is_wide and build.is_integer(inner.type):
            return value
        case m.Unary("-"), [value] if is_wide:
            return binary("-", values.of(0), value)
        case m.Binary("/" | "%" | ">>" as symbol), [left, right] if is_wide:
            return binary(symbol, as_type(left, node.type), right)
        case m.Binary(symbol), [left, right] if is_wide:
            return binary(symbol, left, right)
        case m.Builtin("min" | "max" as name), [left, right] if is_wide:
            return values.extreme(name, as_type(left, node.type), as_type(right, node.type))
        case m.Builtin("clamp"), [value, low, high] if is_wide:
            at_least = values.extreme("max", as_type(value, node.type), low)
            return values.extreme("min", at_least, high)
    operation = getattr(node, "operator", None) or getattr(node, "name", "")
    return values.opaque(f"{operation}:{getattr(node.type, 'name', '')}", *operands)


def as_type(value: Value, of: m.Type) -> Value:
    """For where its size matters: a negative number of an unsigned type is a huge one."""
    if not simplifying.is_unsigned(of) or values.is_invariant(value):
        return value
    assert isinstance(of, m.Number)
    modulus = values.of(1 << 8 * size_bytes(of))
    return values.combined(
        value, modulus, lambda a, b: values.by_sign(a, values.of(a), values.of(a + b))
    )


def binary(symbol: str, left: Value, right: Value) -> Value:
    return values.combined(left, right, lambda a, b: _binary(symbol, a, b))


def _binary(symbol: str, left: Polynomial, right: Polynomial) -> Value:
    number = right.constant
    match symbol:
        case "+":
            return values.of(left + right)
        case "-":
            return values.of(left - right)
        case "*":
            return values.of(COMPUTED if _greatest_step(left * right) > WRAPS else left * right)
        case "/" | "%" if left.constant is not None and number:
            quotient = build.FOLDS["/"](left.constant, number)
            return values.of(quotient if symbol == "/" else left.constant - quotient * number)
        case "/" | "%" | ">>" if _greatest_step(left) > WRAPS_IF_DIVIDED:
            return values.of(COMPUTED)
        case "/" | "%":
            return _toward_zero(left, right, wants_rest=symbol == "%")
        case "<<" if number is not None and 0 <= number < 31:
            return _binary("*", left, Polynomial.of(1 << number))
        case ">>" if number is not None and 0 <= number < 31:
            return values.divided(left, Polynomial.of(1 << number), wants_rest=False)
        case "&" if number and number > 0 and not number & (number + 1):
            return values.divided(left, right + 1, wants_rest=True)
    return values.opaque(symbol, values.of(left), values.of(right))


def _toward_zero(value: Polynomial, divisor: Polynomial, wants_rest: bool) -> Value:
    usual = values.divided(value, divisor, wants_rest)
    if values.is_invariant(values.of(value)):
        return usual
    mirrored = binary("-", values.of(0), values.divided(-value, divisor, wants_rest))
    return values.by_sign(value, usual, mirrored)


def _greatest_step(value: Polynomial) -> int:
    steps = (abs(factor) for term, factor in value.terms if any(map(values.is_counter, term)))
    return max(steps, default=0)
