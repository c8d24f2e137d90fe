"""Values as a constant plus multiples of symbols, where a symbol is whatever is not linear."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True, eq=False)
class Symbol:
    """A loop's counter, an array's start, a loaded value, or the result of some operation."""

    bounds: tuple[float, float] | None = None
    origins: frozenset[Symbol] = field(default=frozenset(), repr=False)
    """The symbols that it was computed from, at any remove."""
    is_data: bool = False
    """Whether it comes from memory or from an earlier iteration, and not from counters alone."""
    folds: tuple[Affine, ...] = field(default=(), repr=False)
    """The operands, if it is their product, their extreme or a choice among them."""


@dataclass(frozen=True)
class Affine:
    constant: float = 0
    terms: frozenset[tuple[Symbol, float]] = frozenset()

    @staticmethod
    def of(symbol: Symbol) -> Affine:
        return Affine(0, frozenset({(symbol, 1)}))

    def __add__(self, other: Affine) -> Affine:
        factors = dict(self.terms)
        for symbol, factor in other.terms:
            factors[symbol] = factors.get(symbol, 0) + factor
        terms = frozenset(term for term in factors.items() if term[1])
        return Affine(self.constant + other.constant, terms)

    def __sub__(self, other: Affine) -> Affine:
        return self + other * -1

    def __mul__(self, scale: float) -> Affine:
        terms = frozenset((symbol, factor * scale) for symbol, factor in self.terms if scale)
        return Affine(self.constant * scale, terms)

    def factor(self, symbol: Symbol) -> float:
        return dict(self.terms).get(symbol, 0)

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        """All that it depends on, linearly or not."""
        return frozenset().union(*(symbol.origins | {symbol} for symbol, _ in self.terms))

    @property
    def is_data(self) -> bool:
        return any(symbol.is_data for symbol, _ in self.terms)

    @property
    def bounds(self) -> tuple[float, float] | None:
        low = high = self.constant
        for symbol, factor in self.terms:
            if symbol.bounds is None:
                return None
            ends = [factor * end for end in symbol.bounds]
            low, high = low + min(ends), high + max(ends)
        return low, high

    @property
    def typical(self) -> float | None:
        return None if self.bounds is None else sum(self.bounds) / 2


def derived(*operands: Affine, is_data: bool = False, folds: tuple[Affine, ...] = ()) -> Affine:
    """A value of which nothing is known but what it depends on."""
    operands += folds
    origins = frozenset[Symbol]().union(*(operand.symbols for operand in operands))
    is_data = is_data or any(operand.is_data for operand in operands)
    return Affine.of(Symbol(None, origins, is_data, folds))


def accumulates(value: Affine, earlier: Symbol) -> bool:
    """Whether `value` takes `earlier` in at most once, by a sum, a product or a choice."""
    match [term for term in value.terms if term[0] is earlier or earlier in term[0].origins]:
        case []:
            return True
        case [(symbol, 1)] if symbol is earlier:
            return True
        case [(symbol, 1)] if symbol.folds:
            return all(accumulates(operand, earlier) for operand in symbol.folds)
    return False
