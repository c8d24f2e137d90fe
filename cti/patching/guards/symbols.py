"""The atoms of indices and bounds, and what follows from facts about them."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cti.patching.guards.places import Facts, Place
from cti.source import model as m
from cti.source.loops import linear
from cti.source.polynomial import Polynomial

Cases = tuple[tuple[Polynomial, Facts], ...]
"""The values that an atom may have, each with what then holds."""
MAX_PRODUCTS, MAX_CHOICES, MAX_ATOMS, MAX_QUESTIONS = 200, 5, 12, 2000
MAX_NESTING = 3
INTRICATE = "the indices are too intricate"


class UnknownError(Exception):
    """No test can be written. The message is a clause that says why."""


@dataclass(frozen=True)
class Scan:
    """The integers from one element to another, whose least and greatest a test looks for."""

    first: Place
    last: Place
    type: m.Number


@dataclass(frozen=True)
class Atom:
    form: str = ""
    """How a test writes it, with `{}` for each part. Empty if it varies as the code runs."""
    parts: tuple[Polynomial, ...] = ()
    needs: Facts = ()
    """What a test must have found before it works the value out."""
    cases: Cases = ()
    quotient: tuple[Polynomial, Polynomial] | None = None
    place: Place | None = None
    """Where it is read from."""
    type: m.Number = m.INT32
    scan: Scan | None = None
    value: int | None = None
    """Of a macro."""


class Symbols:
    def __init__(self) -> None:
        self.atoms: dict[str, Atom] = {}
        """In the order of their making, so each depends on earlier ones alone."""
        self.facts: dict[str, Facts] = {}
        """What holds of an atom wherever it has a value."""
        self.required: list[Polynomial] = []
        """All that is found out holds only if a test finds none of these negative."""
        self._questions = 0
        self._fixed: dict[Atom, str] = {}

    def new(self, atom: Atom) -> Polynomial:
        name = f"a{len(self.atoms):05}"
        if atom.form:
            name = self._fixed.setdefault(atom, name)
        self.atoms.setdefault(name, atom)
        return Polynomial.of(name)

    def unknown(self, low: Polynomial | None = None, high: Polynomial | None = None) -> Polynomial:
        made = self.new(Atom())
        ends = (None if low is None else made - low, None if high is None else high - made)
        self.facts[name_of(made)] = tuple(end for end in ends if end is not None)
        return made

    def either(self, cases: Cases, form: str = "", parts: Facts = ()) -> Polynomial:
        values = list(dict.fromkeys(value for value, _ in cases))
        if len(values) == 1:
            return values[0]
        made = self.new(Atom(form, parts, cases=cases))
        self.facts[name_of(made)] = tuple(
            (made - end) * sign
            for end, sign in itertools.product(values, (1, -1))
            if all(self.proves((value - end) * sign, facts) for value, facts in cases)
        )
        return made

    def extreme(self, a: Polynomial, b: Polynomial, sign: int) -> Polynomial:
        """The greater of the two or, with a sign of -1, the lesser."""
        lead = (a - b) * sign
        if lead.constant is not None:
            return a if lead.offset >= 0 else b
        if max(self._depth(a), self._depth(b)) >= MAX_NESTING and self.is_fixed(a, b):
            raise UnknownError(INTRICATE)
        form = ("CTI_MAX({}, {})" if sign > 0 else "CTI_MIN({}, {})") * self.is_fixed(a, b)
        return self.either(((a, (lead,)), (b, (-lead,))), form, (a, b))

    def quotient(self, top: Polynomial, bottom: Polynomial) -> Polynomial:
        """As in C. It counts only if the divisor is positive."""
        whole, rest = divmod(top, bottom) if bottom else (top, top)
        if not rest and (bottom.constant or 0) > 0:
            return whole
        if top.constant is not None and top.offset >= 0 and (bottom.constant or 0) > 0:
            return Polynomial.of(top.offset // bottom.offset)
        form = "({} / {})" * self.is_fixed(top, bottom)
        return self.new(Atom(form, (top, bottom), (bottom - 1,), quotient=(top, bottom)))

    def is_fixed(self, *values: Polynomial) -> bool:
        return all(self.atoms[atom].form for value in values for atom in value.atoms)

    def number(self, value: Polynomial) -> Polynomial:
        """With macros replaced by their values."""
        known = ((atom, self.atoms[atom].value) for atom in value.atoms)
        return value.substituted({a: Polynomial.of(n) for a, n in known if n is not None})

    def proves(self, claim: Polynomial, facts: Iterable[Polynomial]) -> bool:
        """Whether it is never negative."""
        claim = self.number(claim)
        if claim.constant is not None and claim.offset >= 0:
            return True
        return not self.can_hold((*facts, -claim - 1))

    def can_hold(self, facts: Iterable[Polynomial]) -> bool:
        """isl's time grows steeply, so it is told of only the latest atoms' definitions."""
        self._questions += 1
        if self._questions > MAX_QUESTIONS:
            raise UnknownError(INTRICATE)
        listed = [self.number(fact) for fact in dict.fromkeys(facts)]
        atoms = sorted(set().union(*(fact.atoms for fact in listed)), reverse=True)
        choices: list[str] = []
        constraints = [self._all(listed), self._all(_products(listed))]
        for name in itertools.islice(atoms, MAX_ATOMS):
            atom = self.atoms[name]
            options = list(self._options(Polynomial.of(name), atom))
            constraints.append(self._all(self.facts.get(name, ())))
            if options:
                choices.append(" or ".join(f"({self._all(one)})" for one in options))
            inside = (*itertools.chain(*options), *self.facts.get(name, ()))
            atoms += sorted(set().union(*(self.number(f).atoms for f in inside)) - set(atoms))
        return linear.has_solution((*constraints, *choices[:MAX_CHOICES]))

    def _depth(self, value: Polynomial) -> int:
        """Of the minima and maxima in it."""
        atoms = (self.atoms[name] for name in value.atoms)
        inner = (part for atom in atoms if atom.cases for part in atom.parts)
        return max((self._depth(part) + 1 for part in inner), default=0)

    def _options(self, own: Polynomial, atom: Atom) -> Iterator[Facts]:
        for value, facts in atom.cases:
            yield own - value, value - own, *facts
        if atom.quotient and (divisor := self.number(atom.quotient[1]).constant or 0) > 0:
            top = atom.quotient[0]
            rest = top - own * divisor
            yield top, rest, -rest + (divisor - 1)
            yield -top, -rest, rest + (divisor - 1)

    def _all(self, facts: Iterable[Polynomial]) -> str:
        written = (linear.expression(self.number(fact), (), "s") for fact in facts)
        return " and ".join(f"{fact} >= 0" for fact in written) or "true"


def name_of(atom: Polynomial) -> str:
    return atom.terms[0][0][0]


def _products(facts: list[Polynomial]) -> list[Polynomial]:
    """isl takes `n * m` for a variable of its own. These tie it to `n` and `m`."""
    wanted = {term for fact in facts for term, _ in fact.terms if len(term) > 1}
    factors = {atom for term in wanted for atom in term}
    simple = [f for f in facts if len(f.atoms) == 1 and f.atoms <= factors and len(f.varying) == 1]
    sizes = range(2, max(map(len, wanted), default=1) + 1)
    groups = (g for size in sizes for g in itertools.combinations_with_replacement(simple, size))
    found = []
    for first, *others in itertools.islice(groups, MAX_PRODUCTS):
        for other in others:
            first *= other
        if first.terms[0][0] in wanted:
            found.append(first)
    return found
