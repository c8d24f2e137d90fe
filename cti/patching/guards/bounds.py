"""The least and the greatest value of an index, in terms that a test can work out beforehand."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator

from cti.patching.guards.places import Facts
from cti.patching.guards.symbols import INTRICATE, Atom, Scan, Symbols, UnknownError
from cti.source.polynomial import Polynomial

MAX_STEPS, MAX_FACTS = 2000, 60
FROM_DATA = "an index depends on data in a way that no short test can bound"


class Bounds:
    """A sign of 1 asks for the upper end, and -1 for the lower."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self.may_scan = True
        self._steps = 0

    def of(self, value: Polynomial, facts: Facts, sign: int) -> Polynomial:
        return self._greatest(value * sign, facts) * sign

    def hull(self, values: Iterable[tuple[Polynomial, Facts]], sign: int) -> Polynomial:
        """Of several values, each of which counts only where its facts hold."""
        ends: list[tuple[Polynomial, Facts]] = []
        for value, facts in dict.fromkeys(values):
            if self._symbols.can_hold(facts):
                ends.append((self.of(value, facts, sign), self.ground(facts)))
        for one in list(ends):
            ends.remove(one)
            if not any(self._proves((end - one[0]) * sign, one[1]) for end, _ in ends):
                ends.append(one)
        result = ends[0][0] if ends else Polynomial.of(-max(sign, 0))
        for end, _ in ends[1:]:
            result = self._symbols.extreme(result, end, sign)
        return result

    def ground(self, facts: Facts) -> Facts:
        """What they imply of the fixed atoms."""
        return self._before(facts, "")

    def _greatest(self, value: Polynomial, facts: Facts) -> Polynomial:
        name = self._latest([value])
        if not name:
            return value
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise UnknownError(INTRICATE)
        facts = (*self._before(facts, name), *self._symbols.facts.get(name, ()))
        factor = value.coefficient(name)
        sign, rest = self._sign(factor, facts), value - factor * Polynomial.of(name)
        remaining = facts if name in factor.atoms else self._without(facts, name)
        found = []
        for end in self._ends(name, facts, sign):
            with contextlib.suppress(UnknownError):
                found.append(self._greatest(rest + factor * end, remaining))
        atom = self._symbols.atoms[name]
        with contextlib.suppress(UnknownError):
            if atom.cases:
                found.append(self._by_cases(value, facts, name))
            elif atom.quotient or (atom.place and not found):
                end = self._inner_end(atom, facts, remaining, sign)
                found.append(self._greatest(rest + factor * end, remaining))
        return self._tightest(found, self.ground(facts))

    def _tightest(self, found: list[Polynomial], ground: Facts) -> Polynomial:
        if not found:
            raise UnknownError(FROM_DATA)
        kept = sorted(set(found), key=lambda end: (-len(end.terms), end.terms))
        for one in list(kept):
            if any(self._proves(one - other, ground) for other in kept if other != one):
                kept.remove(one)
        result = kept[0]
        for other in kept[1:]:
            result = self._symbols.extreme(result, other, -1)
        return result

    def _ends(self, name: str, facts: Facts, sign: int) -> Iterator[Polynomial]:
        for fact in dict.fromkeys(facts):
            step = fact.coefficient(name) * -sign
            if step and self._symbols.is_fixed(step) and all(k > 0 for _, k in step.terms):
                top = fact.substituted({name: Polynomial()}) * sign
                if step.atoms and sign < 0:
                    continue
                self._symbols.required.append(step - 1)
                yield self._symbols.quotient(top, step)

    def _by_cases(self, value: Polynomial, facts: Facts, name: str) -> Polynomial:
        cases = (
            (value.substituted(given), (*(fact.substituted(given) for fact in facts), *own))
            for option, own in self._symbols.atoms[name].cases
            if (given := {name: option})
        )
        return self.hull(cases, 1)

    def _inner_end(self, atom: Atom, facts: Facts, remaining: Facts, sign: int) -> Polynomial:
        """Of a quotient, or of a value in memory."""
        symbols = self._symbols
        if atom.quotient:
            top, bottom = atom.quotient
            if not symbols.is_fixed(bottom):
                raise UnknownError(FROM_DATA)
            return symbols.quotient(self.of(top, remaining, sign), bottom)
        assert atom.place
        first, last = (
            atom.place.with_indices([self.of(i, remaining, side) for i in atom.place.indices])
            for side in (-1, 1)
        )
        if first == last:
            return symbols.new(Atom("{place}", place=first, type=atom.type))
        is_one_array = first.pointer == last.pointer and (
            first.steps[len(first.element.steps) :] == last.steps[len(last.element.steps) :]
        )
        if not (is_one_array and self.may_scan):
            raise UnknownError(FROM_DATA)
        form = "{scan}.most" if sign > 0 else "{scan}.least"
        return symbols.new(Atom(form, type=atom.type, scan=Scan(first, last, atom.type)))

    def _sign(self, factor: Polynomial, facts: Facts) -> int:
        for sign in (1, -1):
            if self._proves(factor * sign, facts):
                return sign
        sign = 1 if factor.terms[0][1] > 0 else -1
        self._symbols.required.append(self.of(factor * sign, facts, -1))
        return sign

    def _proves(self, claim: Polynomial, facts: Facts) -> bool:
        return self._symbols.proves(claim, (*facts, *self._symbols.required))

    def _latest(self, values: Iterable[Polynomial]) -> str:
        atoms = (atom for value in values for atom in value.atoms)
        return max((atom for atom in atoms if not self._symbols.atoms[atom].form), default="")

    def _before(self, facts: Facts, name: str) -> Facts:
        """Without the varying atoms that were made after that one."""
        while (latest := self._latest(facts)) > name:
            facts = self._without((*facts, *self._symbols.facts.get(latest, ())), latest)
        return facts

    def _without(self, facts: Facts, name: str) -> Facts:
        """Fourier and Motzkin's elimination. What it cannot combine is dropped."""
        factors = {fact: fact.coefficient(name).constant for fact in facts}
        kept = [fact for fact in factors if name not in fact.atoms]
        for (low, up), (high, down) in itertools.product(factors.items(), repeat=2):
            if up and down and up > 0 > down:
                kept.append(_reduced(low * -down + high * up))
            elif down is None and low == Polynomial.of(name):
                never_grows = self._proves(-high.coefficient(name), facts)
                if never_grows:
                    kept.append(high.substituted({name: Polynomial()}))
        useful = (fact for fact in dict.fromkeys(kept) if fact.atoms or fact.offset < 0)
        return tuple(itertools.islice(useful, MAX_FACTS))


def _reduced(fact: Polynomial) -> Polynomial:
    shared = math.gcd(*(k for _, k in fact.varying)) or 1
    return (
        Polynomial(tuple((term, k // shared) for term, k in fact.varying)) + fact.offset // shared
    )
