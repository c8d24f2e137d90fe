"""What is known of an integer inside a parallel loop: a polynomial for each of a few cases.

An atom is a counter, something that is the same in every iteration, or one of two unknowns.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from cti.source.loops.indexing import is_unknown
from cti.source.loops.nest import NO_HEADER, Loop
from cti.source.polynomial import Polynomial

MAX_CASES = 16
DATA, COMPUTED = "??data", "??computed"
"""What is read from memory can be anything. What is computed follows a rule that was lost."""
QUOTIENT = "#("
"""How the atom of one starts. The other counters count trips, from zero."""


@dataclass(frozen=True)
class Facts:
    """What holds at some point. In the form of loops, which is how the solver takes ranges."""

    loops: tuple[Loop, ...] = ()
    tests: frozenset[tuple[str, bool]] = frozenset()
    """The outcomes of conditions that are not linear."""

    def __and__(self, other: Facts) -> Facts:
        return Facts(tuple(dict.fromkeys((*self.loops, *other.loops))), self.tests | other.tests)

    def excludes(self, other: Facts) -> bool:
        """As far as a glance can tell, which spares the solver most of its work."""
        least = {(bound.varying, bound.offset) for loop in self.loops for bound in loop.highs}
        for bound in (bound for loop in other.loops for bound in loop.highs):
            opposite = tuple((term, -factor) for term, factor in bound.varying)
            if any(terms == opposite and offset + bound.offset < 0 for terms, offset in least):
                return True
        return self.contradicts(other)

    def contradicts(self, other: Facts) -> bool:
        """Even in another iteration."""
        return any((test, not outcome) in other.tests for test, outcome in self.tests)

    def rests_on(self, unknown: str) -> bool:
        return (unknown, True) in self.tests


@dataclass(frozen=True)
class Case:
    value: Polynomial
    facts: Facts = Facts()


Value = tuple[Case, ...]
Ways = tuple[Facts, ...]
"""One of them holds."""

ALWAYS: Ways = (Facts(),)
DOUBT = Facts(tests=frozenset({(COMPUTED, True)}))


def of(value: Polynomial | int | str) -> Value:
    return (Case(Polynomial.of(value)),)


def counter(name: str) -> tuple[Polynomial, Facts]:
    return Polynomial.of(f"#{name}"), Facts((Loop(f"#{name}", "", NO_HEADER, (), (), 1),))


def is_counter(atom: str) -> bool:
    return atom.startswith("#")


def atoms(*values: Value) -> set[str]:
    return {atom for value in values for case in value for atom in case.value.atoms}


def is_invariant(value: Value) -> bool:
    return len(value) == 1 and not any(is_counter(a) or is_unknown(a) for a in atoms(value))


def opaque(operation: str, *operands: Value) -> Value:
    """The result of an operation that is not followed."""
    if all(map(is_invariant, operands)):
        return of(f"({operation} {', '.join(str(operand[0].value) for operand in operands)})")
    return of(DATA if DATA in atoms(*operands) else COMPUTED)


def combined(left: Value, right: Value, rule: Callable[[Polynomial, Polynomial], Value]) -> Value:
    if any(map(is_unknown, atoms(left, right))):
        return opaque("", left, right)
    pairs = itertools.product(left, right)
    return limited(
        Case(case.value, a.facts & b.facts & case.facts)
        for a, b in pairs
        for case in rule(a.value, b.value)
    )


def limited(cases: Iterable[Case]) -> Value:
    found = tuple(dict.fromkeys(cases))
    if len(found) > MAX_CASES or any(map(is_unknown, atoms(found))):
        return of(DATA if DATA in atoms(found) else COMPUTED)
    return found or of(COMPUTED)


def chosen(options: Iterable[tuple[Ways, Value]]) -> Value:
    listed = list(options)
    if len({value for _, value in listed}) == 1:
        return listed[0][1]
    return limited(
        Case(case.value, facts & case.facts)
        for ways, value in listed
        for facts in ways
        for case in value
    )


def both(first: Ways, second: Ways) -> Ways:
    if len(first) * len(second) > MAX_CASES:
        return tuple(facts & DOUBT for facts in first)
    pairs = itertools.product(first, second)
    return tuple(dict.fromkeys(a & b for a, b in pairs if not a.excludes(b)))


def either(*options: Ways) -> Ways:
    ways = tuple(dict.fromkeys(itertools.chain(*options)))
    return ways if len(ways) <= MAX_CASES else (DOUBT,)


def not_negative(value: Polynomial) -> Ways:
    if value.constant is not None:
        return ALWAYS if value.constant >= 0 else ()
    if any(len(term) > 1 and any(map(is_counter, term)) for term, _ in value.terms):
        return (DOUBT,)
    return (Facts((Loop("#", "", NO_HEADER, (Polynomial(),), (value,), 1),)),)


def outcome(test: Value, is_true: bool) -> Ways:
    """Of a condition that is not followed."""
    if is_invariant(test):
        return (Facts(tests=frozenset({(str(test[0].value), is_true)})),)
    return (Facts(tests=frozenset({(DATA if DATA in atoms(test) else COMPUTED, True)})),)


def compared(symbol: str, left: Value, right: Value) -> Ways:
    difference = combined(left, right, lambda a, b: of(a - b))
    if any(map(is_unknown, atoms(difference))):
        return outcome(difference, True)
    ways: Ways = ()
    for case in difference:
        more, less = not_negative(case.value - 1), not_negative(-case.value - 1)
        least, most = not_negative(case.value), not_negative(-case.value)
        options = {
            ">": more,
            "<": less,
            ">=": least,
            "<=": most,
            "==": both(least, most),
            "!=": (*more, *less),
        }
        ways = either(ways, both((case.facts,), options[symbol]))
    return ways


def extreme(name: str, left: Value, right: Value) -> Value:
    if is_invariant(left) and is_invariant(right):
        result, sign = opaque(name, left, right)[0].value, 1 if name == "min" else -1
        limits = (not_negative((one[0].value - result) * sign) for one in (left, right))
        return limited(Case(result, way & left[0].facts & right[0].facts) for way in both(*limits))
    first, second = ("<=", ">") if name == "min" else (">=", "<")
    return chosen([(compared(first, left, right), left), (compared(second, left, right), right)])


def divided(value: Polynomial, divisor: Polynomial, wants_rest: bool) -> Value:
    """Rounding down. The quotient is an atom of its own, which two inequalities pin down."""
    if not is_invariant(of(divisor)) or (is_invariant(of(value)) and divisor.atoms):
        return opaque("%" if wants_rest else "/", of(value), of(divisor))
    if is_invariant(of(value)):
        quotient, facts = opaque("/", of(value), of(divisor))[0].value, Facts()
    else:
        quotient, facts = counter(f"({value}) / ({divisor})")
    rest = value - quotient * divisor
    ways = both(both((facts,), not_negative(rest)), not_negative(divisor - 1 - rest))
    return limited(Case(rest if wants_rest else quotient, facts) for facts in ways)


def by_sign(value: Polynomial, usual: Value, if_negative: Value) -> Value:
    """Arguments are seldom negative, so what follows only if they are is a doubt, and no proof."""
    is_sum = all(factor > 0 for _, factor in value.terms)
    only_trips = all(is_counter(atom) and not atom.startswith(QUOTIENT) for atom in value.atoms)
    if is_sum and (only_trips or is_invariant(of(value))):
        return usual
    negative = not_negative(-value - 1)
    if not all(map(is_counter, value.atoms)):
        negative = both(negative, (DOUBT,))
    return chosen([(not_negative(value), usual), (negative, if_negative)])
