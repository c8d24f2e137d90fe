"""Polynomials with integer coefficients, over named atoms."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

Monomial = tuple[str, ...]


@dataclass(frozen=True)
class Polynomial:
    terms: tuple[tuple[Monomial, int], ...] = ()
    """The highest degree first, and no coefficient 0."""

    @staticmethod
    def of(value: Operand | str) -> Polynomial:
        if isinstance(value, Polynomial):
            return value
        return _sum([((value,), 1) if isinstance(value, str) else ((), value)])

    @property
    def atoms(self) -> set[str]:
        return {atom for monomial, _ in self.terms for atom in monomial}

    @property
    def offset(self) -> int:
        return self.terms[-1][1] if self.terms and not self.terms[-1][0] else 0

    @property
    def varying(self) -> tuple[tuple[Monomial, int], ...]:
        """Its terms but the constant one."""
        return self.terms[:-1] if self.offset else self.terms

    @property
    def constant(self) -> int | None:
        return None if self.atoms else self.offset

    def coefficient(self, atom: str) -> Polynomial:
        return _sum(
            (rest, k)
            for monomial, k in self.terms
            if (rest := _over(monomial, (atom,))) is not None
        )

    def substituted(self, values: Mapping[str, Polynomial]) -> Polynomial:
        used = tuple((atom, values[atom]) for atom in self.atoms if atom in values)
        return _substituted(self, used) if used else self

    def __add__(self, other: Operand) -> Polynomial:
        return _sum([*self.terms, *Polynomial.of(other).terms])

    def __sub__(self, other: Operand) -> Polynomial:
        return self + Polynomial.of(other) * -1

    def __neg__(self) -> Polynomial:
        return self * -1

    def __mul__(self, other: Operand) -> Polynomial:
        pairs = ((a, b) for a in self.terms for b in Polynomial.of(other).terms)
        return _sum((tuple(sorted(a[0] + b[0])), a[1] * b[1]) for a, b in pairs)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __divmod__(self, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
        """Takes out of it every term that the divisor's leading one divides."""
        (leading, factor), quotient, rest = divisor.terms[0], Polynomial(), self
        while step := next(
            (
                _sum([(over, k // factor)])
                for monomial, k in rest.terms
                if k % factor == 0 and (over := _over(monomial, leading)) is not None
            ),
            None,
        ):
            quotient, rest = quotient + step, rest - step * divisor
        return quotient, rest

    def __str__(self) -> str:
        """In the manifest's syntax."""
        written = ""
        for monomial, k in sorted(self.terms, key=lambda term: term[1] < 0):
            product = " * ".join([str(abs(k))] * (abs(k) != 1 or not monomial) + list(monomial))
            if k == 1 and len(monomial) == 1 and product[0] == "(" and product[-1] == ")":
                product = product[1:-1] if len(self.terms) == 1 or "//" in product else product
            written += f" {'-' if k < 0 else '+'} {product}"
        return written.removeprefix(" + ").replace(" - ", "-", written.startswith(" - ")) or "0"

    def as_factor(self) -> str:
        simple = len(self.terms) == 1 and (self.constant is not None or str(self).isidentifier())
        return str(self) if simple else f"({self})"


Operand = Polynomial | int


@functools.lru_cache(maxsize=4096)
def _substituted(value: Polynomial, pairs: tuple[tuple[str, Polynomial], ...]) -> Polynomial:
    total, values = Polynomial(), dict(pairs)
    for monomial, k in value.terms:
        term = Polynomial.of(k)
        for atom in monomial:
            term *= values.get(atom, Polynomial.of(atom))
        total += term
    return total


def _sum(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
    totals: Counter[Monomial] = Counter()
    for monomial, k in terms:
        totals[monomial] += k
    kept = ((monomial, k) for monomial, k in totals.items() if k)
    return Polynomial(tuple(sorted(kept, key=lambda term: (-len(term[0]), term[0]))))


def _over(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    left = Counter(monomial)
    left.subtract(divisor)
    return None if any(count < 0 for count in left.values()) else tuple(sorted(left.elements()))
