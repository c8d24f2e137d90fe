"""From what an interior assumes, to its range and the test that it exists."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cti.source import build
from cti.source import model as m
from cti.source.loops.scope import OutOfReachError
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.boundaries.assumptions import Assumptions
from cti_plugins.techniques.boundaries.expressions import Expressions
from cti_plugins.techniques.boundaries.site import Site
from cti_plugins.techniques.boundaries.terms import Atoms, is_unsigned


@dataclass(frozen=True)
class Range:
    start: Polynomial
    stop: Polynomial
    """Exclusive, like `ends`."""
    begins: Sequence[Polynomial]
    """The interior begins at the largest of these, and ends at the smallest of `ends`."""
    ends: Sequence[Polynomial]
    guards: Sequence[Polynomial]
    """If none is negative, that lies within the loop's range. Otherwise there is no interior."""


def of_interior(site: Site, assumptions: Assumptions) -> Range:
    atoms, counter = assumptions.atoms, site.loop.variable.name
    facts = _facts(site, atoms)
    own = Assumptions(atoms, counter, on_diagonal=False)
    start, stop = _ends(site, own)
    if start is None or stop is None:
        raise OutOfReachError("its range is not a sum of sizes and counters")
    begins, ends, guards = [start], [stop], []
    guards += [start] * (is_unsigned(site.loop.variable.type) or is_unsigned(site.loop.stop.type))
    for claim in dict.fromkeys(assumed.claim for assumed in (*assumptions.made, *own.made)):
        factor = claim.coefficient(counter).constant or 0
        rest = claim - Polynomial.of(counter) * factor
        if factor > 0:
            begins.append(-rest if factor == 1 else atoms.quotient(-rest + factor - 1, factor))
        elif factor < 0:
            ends.append(rest + 1 if factor == -1 else atoms.quotient(rest - factor, -factor))
            guards += [rest - factor] * (factor < -1)  # C rounds a negative quotient up.
        else:
            guards.append(rest)
    if assumptions.diagonal is not None:
        begins, ends = [assumptions.diagonal], [assumptions.diagonal + 1]
        guards += [begins[0] - start, stop - ends[0]]
    begins = _largest(begins, atoms, guards)
    ends = [-end for end in _largest([-end for end in ends], atoms, guards)]
    guards += [end - begin for begin in begins for end in ends]
    return Range(start, stop, begins, ends, _needed(guards, facts, atoms))


def _ends(site: Site, assumptions: Assumptions) -> tuple[Polynomial | None, Polynomial | None]:
    """Its start, and one step of 1 past its last value."""
    loop, read = site.loop, Expressions(site, assumptions)
    start, stop = (read.value(end, _is_typed(site, end)).number for end in (loop.start, loop.stop))
    beyond = loop.inclusive * (-1 if (build.whole(loop.step) or 0) < 0 else 1)
    return start, None if stop is None else stop + beyond


def _is_typed(site: Site, end: m.Expression) -> bool:
    ends_its_part = site.text.code.startswith(";", site.text.following(end.span.end))
    return ends_its_part and site.source(end) != "" and not _is_made(end)


def _is_made(end: m.Expression) -> bool:
    """The parser turns `i + 1 < n` into `i < n - 1`, with the span of `n`."""
    return isinstance(end, m.Binary) and end.span == end.left.span != end.right.span


def _facts(site: Site, atoms: Atoms) -> list[Polynomial]:
    """The ranges of the loops around it."""
    facts = []
    for outer in site.around:
        if not isinstance(outer, m.For) or not (step := build.whole(outer.step)):
            continue
        aside = Assumptions(atoms, outer.variable.name, on_diagonal=False)
        start, stop = _ends(dataclasses.replace(site, loop=outer), aside)
        is_sound = not aside.made and site.scope.is_local(outer.variable.name)
        if is_sound and start is not None and stop is not None:
            counter, sign = Polynomial.of(outer.variable.name), 1 if step > 0 else -1
            known = [(counter - start) * sign, (stop - counter) * sign - 1]
            facts += [f for f in known if not any("." in a or "->" in a for a in f.atoms)]
    return facts


def _largest(
    values: Iterable[Polynomial], atoms: Atoms, guards: list[Polynomial]
) -> list[Polynomial]:
    """One that is usually the larger of two is taken to be, and a guard makes sure of it."""
    kept = list(dict.fromkeys(values))
    for value in list(kept):
        larger = (other for other in kept if other != value and atoms.is_usual(other - value))
        if (other := next(larger, None)) is not None:
            guards.append(other - value)
            kept.remove(value)
    if len(kept) > 2:
        raise OutOfReachError("too many conditions bound its interior")
    return kept


def _needed(
    guards: Iterable[Polynomial], facts: Sequence[Polynomial], atoms: Atoms
) -> list[Polynomial]:
    kept = list(dict.fromkeys(guards))
    for guard in reversed(list(kept)):
        others = [other for other in kept if other != guard]
        if atoms.implies([*facts, *others], guard):
            kept = others
    return kept
