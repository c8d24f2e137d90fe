"""Arithmetic as it comes out in a typical iteration: away from edges, clamps and wrap-arounds.

That is right for telling where the time goes, and no ground for deciding what is legal.
"""

import functools
import math
import operator

from cti.source.analysis.affine import Affine, Symbol, derived

EVEN_CHANCE = 0.5
# Ranges are rough, so only a comparison of constants is certain.
MIN_CHANCE = 0.01
BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


def arithmetic(symbol: str, left: Affine, right: Affine, is_float: bool) -> Affine:
    result = _exactly(symbol, left, right, is_float)
    return result if result.is_moderate else derived(left, right)


def _exactly(symbol: str, left: Affine, right: Affine, is_float: bool) -> Affine:
    if symbol in ("+", "-"):
        return left + right if symbol == "+" else left - right
    if symbol == "*":
        if left.terms and right.terms:
            return derived(folds=(left, right))
        return left * right.constant if left.terms else right * left.constant
    if not is_float and not right.terms and (result := _by_constant(symbol, left, right.constant)):
        return result
    return derived(folds=(left, right)) if symbol in BITWISE else derived(left, right)


def extreme(name: str, left: Affine, right: Affine) -> Affine:
    """`min` or `max`. A clamped index is mostly the one that moves."""
    gap = (left - right).typical
    if gap is None:
        return derived(folds=(left, right))
    return left if (gap <= 0) == (name == "min") else right


def either(chance: float, then: Affine, otherwise: Affine, condition: Affine) -> Affine:
    """The value after a branch that is taken with that chance."""
    if then == otherwise or chance in (0, 1) or not condition.is_data:
        return then if chance >= EVEN_CHANCE else otherwise
    return derived(condition, folds=(then, otherwise))


def chance(comparison: str, gap: Affine) -> float:
    """That `gap` compares so with zero, if it is spread evenly over its range."""
    if gap.bounds is None:
        return EVEN_CHANCE
    low, high = gap.bounds
    if gap.terms:
        below = min(max(-low / (high - low + 1), 0), 1)
        equal = (low <= 0 <= high) / (high - low + 1)
    else:
        below, equal = low < 0, low == 0
    held = below * ("<" in comparison) + (1 - below - equal) * (">" in comparison)
    held = 1 - equal if comparison == "!=" else held + equal * ("=" in comparison)
    return min(max(held, MIN_CHANCE), 1 - MIN_CHANCE) if low < high else held


def _by_constant(symbol: str, left: Affine, constant: float) -> Affine | None:
    right = int(constant)
    if symbol in BITWISE and not left.terms:
        return Affine(BITWISE[symbol](int(left.constant), right))
    if symbol in ("<<", ">>") and 0 <= right < 64:
        return left * 2**right if symbol == "<<" else _by_constant("/", left, 2**right)
    if symbol == "&" and right & (right + 1) == 0:
        return _by_constant("%", left, right + 1)
    if symbol not in ("/", "%") or right < 1 or left.bounds is None:
        return None
    quotient = _quotient(left, right)
    return quotient if symbol == "/" else left - quotient * right


@functools.lru_cache(maxsize=256)
def _quotient(dividend: Affine, divisor: int) -> Affine:
    """It seldom changes between neighbours. Being cached, it cancels in `i / n * n + i % n`."""
    if divisor == 1:
        return dividend
    assert dividend.bounds is not None
    low, high = (math.trunc(end / divisor) for end in dividend.bounds)
    return Affine(low) if low == high else Affine.of(Symbol((low, high)))
