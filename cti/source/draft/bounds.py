"""How large an index can get, as a formula in the sizes.

An atom is a variable (`#7`), the largest value in an index array (`@column`), or an expression in
the manifest's syntax. Formulas are compared by their values at the sizes in hand.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from cti.codelet import expressions
from cti.source.polynomial import Operand, Polynomial

Fact = Polynomial
"""It is at most 0."""

MAX_STEPS = 400
UNKNOWN_LARGEST = 10**12


def variables(formula: Polynomial) -> list[str]:
    """The oldest first."""
    return sorted(atom for atom in formula.atoms if atom[0] == "#")


def index_arrays(formula: Polynomial) -> list[str]:
    return sorted(atom[1:] for atom in formula.atoms if atom[0] == "@")


class Bounds:
    def __init__(self, scope: expressions.Scope, earlier: "Bounds | None" = None) -> None:
        """Formulas that were made with `earlier` keep their meaning."""
        self.scope = scope
        self._defining: dict[str, list[Fact]] = {}
        self._quotients: list[Fact] = []
        self._steps = 0
        self._nudged = {name: v + 1 if type(v) is int else v for name, v in scope.items()}
        self.divisions: dict[str, tuple[Polynomial, Polynomial]] = (
            earlier.divisions if earlier else {}
        )
        """The dividend and the divisor of each atom that is a quotient."""
        self.ceilings: dict[str, Polynomial] = earlier.ceilings if earlier else {}
        """For those that round up, the number that they divide."""

    def variable(self, low: Operand | None = None, high: Operand | None = None) -> Polynomial:
        made = Polynomial.of(name := f"#{len(self._defining):06}")
        self._defining[name] = [-made + low] if low is not None else []
        self._defining[name] += [made - high] if high is not None else []
        return made

    def at_most(self, *limits: Polynomial, low: Operand | None = None) -> Polynomial:
        made = self.variable(low)
        self._defining[variables(made)[0]] += [made - limit for limit in limits]
        return made

    def value(self, formula: Polynomial, scope: expressions.Scope | None = None) -> int:
        def of(atom: str) -> int:
            if atom[0] in "#@":
                return UNKNOWN_LARGEST
            return int(expressions.evaluate(atom, scope or self.scope))

        return sum(k * math.prod(map(of, monomial)) for monomial, k in formula.terms)

    def largest(self, formulas: Iterable[Polynomial]) -> Polynomial:
        return max(formulas, key=lambda f: (self.value(f), self.nearby(f), -len(str(f))))

    def nearby(self, formula: Polynomial) -> int:
        """Its value where each size is one more, so that what divided by chance no longer does."""
        try:
            return self.value(formula, self._nudged)
        except expressions.ExpressionError:
            return self.value(formula)

    def smallest(self, formulas: Iterable[Polynomial]) -> Polynomial:
        return min(formulas, key=lambda formula: (self.value(formula), len(str(formula))))

    def floor(self, dividend: Polynomial, divisor: Polynomial) -> Polynomial:
        """The quotient by a positive divisor."""
        quotient, rest = divmod(dividend, divisor)
        if rest.constant is not None and (divisor.constant or abs(rest.offset) <= 1):
            return quotient + rest.offset // self.value(divisor)
        if any(atom[0] in "#@" for atom in dividend.atoms | divisor.atoms):
            made = self.variable(0)
            self._quotients += [made * divisor - dividend, dividend - (made + 1) * divisor + 1]
            return made
        atom = f"({dividend.as_factor()} // {divisor.as_factor()})"
        self.divisions[atom] = dividend, divisor
        return Polynomial.of(atom)

    def ceiling(self, count: Polynomial, divisor: Polynomial) -> Polynomial:
        """The quotient, rounded up."""
        for atom in count.atoms & self.ceilings.keys():
            if count == Polynomial.of(atom):
                return self.ceiling(self.ceilings[atom], self.divisions[atom][1] * divisor)
        quotient, rest = divmod(count, divisor)
        if not rest:
            return quotient
        found = self.floor(count + divisor - 1, divisor)
        for atom in found.atoms - count.atoms & self.divisions.keys():
            self.ceilings[atom] = count
        return found

    def fixed(self, formula: Polynomial, values: Mapping[str, expressions.Value]) -> Polynomial:
        """With these values in place of their names."""

        def of(atom: str) -> Polynomial:
            names = expressions.parse(atom).names
            if names <= values.keys():
                return Polynomial.of(int(expressions.evaluate(atom, values)))
            if atom in self.divisions:
                return self.floor(*(self.fixed(part, values) for part in self.divisions[atom]))
            return Polynomial.of(
                re.sub(r"\w+", lambda w: repr(values[w[0]]) if w[0] in values else w[0], atom)
            )

        return formula.substituted({atom: of(atom) for atom in formula.atoms})

    def upper(self, formula: Polynomial, facts: Sequence[Fact]) -> Polynomial | None:
        self._steps = 0
        return self._upper(formula, [*facts, *self._quotients])

    def lower(self, formula: Polynomial, facts: Sequence[Fact]) -> Polynomial | None:
        negated = self.upper(-formula, facts)
        return None if negated is None else -negated

    def one_of(self, choices: Sequence[tuple[Polynomial, Sequence[Fact]]]) -> Polynomial:
        """A variable that has one of these values, each under its own facts."""
        if len({value for value, _ in choices}) == 1:
            return choices[0][0]
        highs = [bound for choice in choices if (bound := self.upper(*choice)) is not None]
        lows = [bound for choice in choices if (bound := self.lower(*choice)) is not None]
        return self.variable(
            self.smallest(lows) if len(lows) == len(choices) else None,
            self.largest(highs) if len(highs) == len(choices) else None,
        )

    def _upper(self, formula: Polynomial, facts: list[Fact]) -> Polynomial | None:
        """Cancels the newest variable with each fact that can, and keeps the least result."""
        if not (left := variables(formula)):
            return formula
        self._steps += 1
        name, results = left[-1], list[Polynomial]()
        weight = formula.coefficient(name)
        direction = self._sign(weight)
        for fact in [*self._defining[name], *reversed(facts)]:
            factor = fact.coefficient(name)
            if self._steps > MAX_STEPS or not direction or self._sign(factor) != direction:
                continue
            others = (
                facts if name in weight.atoms else [other for other in facts if other is not fact]
            )
            times, rest = divmod(weight, factor)
            if not rest:
                found = self._upper(formula - times * fact, others)
            elif variables(factor):
                continue
            else:
                moving = Polynomial.of(name)
                room = self._upper(factor * moving - fact, others)
                if room is None or index_arrays(room):
                    continue
                limit = self.floor(room, factor * direction) * direction
                found = self._upper(formula + weight * (limit - moving), others)
            results += [] if found is None else [found]
        return self.smallest(results) if results else None

    def _sign(self, formula: Polynomial) -> int:
        """0 if it may be either. Variables that multiply each other are taken as positive."""
        if variables(formula):
            signs = {1 if k > 0 else -1 for _, k in formula.terms}
            return signs.pop() if len(signs) == 1 else 0
        return (self.value(formula) > 0) - (self.value(formula) < 0)
