"""C's operations on integers, as polynomials. What has no such form becomes an atom."""

from cti.patching.guards.symbols import Atom, Symbols
from cti.source import model as m
from cti.source.polynomial import Polynomial

ZERO = Polynomial()
MEANT_TO_WRAP = 1 << 16
"""An unsigned number that is multiplied by so much is a hash."""


def is_unsigned(of: m.Type) -> bool:
    return isinstance(of, m.Number) and of.name.startswith(("u", "b"))


def bits(of: m.Number) -> int:
    return int("".join(filter(str.isdigit, of.name)) or 1)


def limits(of: m.Number) -> tuple[Polynomial | None, Polynomial | None]:
    """Only those that say something about an index."""
    if bits(of) > 16:
        return ZERO if is_unsigned(of) else None, None
    low = 0 if is_unsigned(of) else -(1 << bits(of) - 1)
    return Polynomial.of(low), Polynomial.of(low + (1 << bits(of)) - 1)


def converted(symbols: Symbols, value: Polynomial, old: m.Number, new: m.Number) -> Polynomial:
    keeps = bits(new) > 16 or old == new or (bits(new) > bits(old) and is_unsigned(old))
    return value if keeps else symbols.unknown(*limits(new))


def binary(symbols: Symbols, sign: str, a: Polynomial, b: Polynomial, of: m.Number) -> Polynomial:
    amount = symbols.number(b).constant
    if sign in ("<<", ">>") and amount is not None and 0 <= amount < 63:
        if sign == "<<":
            return binary(symbols, "*", a, Polynomial.of(1 << amount), of)
        below = symbols.quotient(a - ((1 << amount) - 1), Polynomial.of(1 << amount))
        above = symbols.quotient(a, Polynomial.of(1 << amount))
        if not symbols.is_fixed(a):  # A shift rounds down, and a division toward zero.
            return symbols.either(((above, (a,)), (below, (-a - 1,))))
    if sign in ("+", "-", "*"):
        result = a + b if sign == "+" else a - b if sign == "-" else a * b
        is_hash = any(abs(k) >= MEANT_TO_WRAP for _, k in result.terms) and of.name == "uint32"
        return symbols.unknown(ZERO) if is_hash or _is_huge(result) else result
    if sign == "/":
        return symbols.quotient(a, b)
    if symbols.is_fixed(a, b):
        needs = (b - 1,) if sign == "%" else (b, -b + 30) if sign in ("<<", ">>") else ()
        return symbols.new(Atom(f"({{}} {sign} {{}})", (a, b), needs))
    if sign == "%":
        return _remainder(symbols, a, b, of)
    if sign == "&":
        mask = b if symbols.is_fixed(b) else a
        cases = (symbols.unknown(ZERO, mask), (mask,)), (symbols.unknown(), (-mask - 1,))
        return symbols.either(cases) if (mask.constant or 0) <= 0 else cases[0][0]
    return symbols.unknown(*limits(of))


def _remainder(symbols: Symbols, a: Polynomial, b: Polynomial, of: m.Number) -> Polynomial:
    if symbols.is_fixed(b):
        symbols.required.append(b - 1)
    size = b if is_unsigned(of) or symbols.is_fixed(b) else symbols.extreme(b, -b, 1)
    above = symbols.unknown(ZERO, size - 1)
    if is_unsigned(of):
        return above
    below = symbols.unknown(-size + 1, ZERO)
    return symbols.either(((above, (a,)), (below, (-a - 1, below - a))))


def _is_huge(value: Polynomial) -> bool:
    return any(abs(k) >= 1 << 31 or len(term) > 5 for term, k in value.terms)
