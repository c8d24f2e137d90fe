"""Values as a constant plus multiples of symbols, where a symbol is whatever is not linear."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field

MAX_TERMS = 200
"""A longer sum is one symbol, so that a further term costs no more than the last did."""
LARGEST = 2**64
"""A machine's integers would wrap around there, and Python's would only grow."""


@dataclass(frozen=True, eq=False)
class Symbol:
    """A loop's counter, an array's start, a loaded value, or the result of some operation."""

    bounds: tuple[float, float] | None = None
    inputs: tuple[Symbol, ...] = field(default=(), repr=False)
    """The symbols that it was directly computed from."""
    is_data: bool = False
    """Whether it comes from memory or from an earlier iteration, and not from counters alone."""
    folds: tuple[Affine, ...] = field(default=(), repr=False)
    """The operands, if it is their sum, their product, their extreme or a choice among them."""
    birth: int = field(default_factory=itertools.count().__next__)
    """Higher than that of its inputs."""


@dataclass(frozen=True)
class Affine:
    constant: float = 0
    terms: frozenset[tuple[Symbol, float]] = frozenset()

    @staticmethod
    def of(symbol: Symbol) -> Affine:
        return Affine(0, frozenset({(symbol, 1)}))

    def __add__(self, other: Affine) -> Affine:
        if len(self.terms) + len(other.terms) > MAX_TERMS:
            return derived(folds=(self, other))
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

    def depends_on(self, origin: Symbol) -> bool:
        """Linearly or not."""
        return origin in ancestry([self], since=origin)

    @property
    def is_data(self) -> bool:
        return any(symbol.is_data for symbol, _ in self.terms)

    @property
    def is_moderate(self) -> bool:
        return abs(self.constant) < LARGEST and all(abs(k) < LARGEST for _, k in self.terms)

    @property
    def bounds(self) -> tuple[float, float] | None:
        low = high = self.constant
        for symbol, factor in self.terms:
            if symbol.bounds is None:
                return None
            ends = [factor * end for end in symbol.bounds]
            low, high = low + min(ends), high + max(ends)
        return (low, high) if max(-low, high) < LARGEST else None

    @property
    def typical(self) -> float | None:
        return None if self.bounds is None else sum(self.bounds) / 2


def derived(*operands: Affine, is_data: bool = False, folds: tuple[Affine, ...] = ()) -> Affine:
    """A value of which nothing is known but what it depends on."""
    inputs = tuple(symbol for operand in (*operands, *folds) for symbol, _ in operand.terms)
    is_data = is_data or any(symbol.is_data for symbol in inputs)
    return Affine.of(Symbol(None, inputs, is_data, folds))


def ancestry(values: Iterable[Affine], since: Symbol) -> set[Symbol]:
    """The symbols that they depend on, at any remove, but none older than `since`."""
    found: set[Symbol] = set()
    pending = [symbol for value in values for symbol, _ in value.terms]
    while pending:
        if (symbol := pending.pop()).birth >= since.birth and symbol not in found:
            found.add(symbol)
            pending += symbol.inputs
    return found


def dependents(values: Iterable[Affine], origin: Symbol) -> set[Symbol]:
    """`origin`, and those in their ancestry that were computed from it."""
    found = {origin}
    for symbol in sorted(ancestry(values, since=origin), key=lambda symbol: symbol.birth):
        if not found.isdisjoint(symbol.inputs):
            found.add(symbol)
    return found


def accumulates(value: Affine, earlier: Symbol) -> bool:
    """Whether `value` takes `earlier` in at most once, by a sum, a product or a choice."""
    carriers, seen, pending = dependents([value], earlier), {earlier}, [value]
    while pending:
        match [term for term in pending.pop().terms if term[0] in carriers]:
            case []:
                pass
            case [(symbol, 1)] if symbol in seen:
                pass
            case [(symbol, 1)] if symbol.folds:
                seen.add(symbol)
                pending += symbol.folds
            case _:
                return False
    return True
