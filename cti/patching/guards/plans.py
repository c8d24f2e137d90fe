"""Decides what must be tested before some statements may run in their edited form."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cti.patching.guards import demands, extents, walking
from cti.patching.guards.bounds import Bounds
from cti.patching.guards.extents import Array, Extent
from cti.patching.guards.members import Members
from cti.patching.guards.places import Facts, Place, Touch
from cti.patching.guards.proofs import Proofs
from cti.patching.guards.subject import Subject
from cti.patching.guards.symbols import Symbols
from cti.source import model as m
from cti.source.polynomial import Polynomial
from cti.source.premises import APART, Premise


@dataclass
class Plan:
    symbols: Symbols
    bounds: Bounds
    touches: list[Touch]
    pairs: list[tuple[Array, Array]] = field(default_factory=list)
    """These must lie apart. A table that is paired with itself must have rows that do."""
    owners: dict[tuple[Array, Array], tuple[Place, Place]] = field(default_factory=dict)
    """Of pairs in vectors that a test cannot name. They are apart if these objects are."""
    extents: dict[Array, Extent] = field(default_factory=dict)
    modest: list[Polynomial] = field(default_factory=list)
    """These must be far from overflowing."""
    met: list[Premise] = field(default_factory=list)


def make(subject: Subject, body: m.Body, premises: Sequence[Premise]) -> Plan:
    old = subject.old
    found = walking.footprint(body, old.function, old.program, old.macro)
    symbols, bounds = found.symbols, Bounds(found.symbols)
    plan = Plan(symbols, bounds, found.touches)
    own = [premise for premise in premises if premise.kind in demands.KINDS]
    bounds.may_scan = APART in premises
    plan.pairs = list(_pairs(plan, Proofs(subject), only_sizes=APART not in premises))
    if plan.pairs:
        symbols.required[:0] = _not_empty(plan)
    elif not own:
        symbols.required.clear()
    sizes = demands.Sizes(subject, body, found.at_start)
    for premise in own:
        with contextlib.suppress(demands.ElsewhereError):
            symbols.required += demands.of(premise, sizes, symbols, bounds)
            plan.met.append(premise)
    plan.owners = {pair: both for pair in plan.pairs if (both := _owners(pair, Members(old)))}
    for array in dict.fromkeys(a for pair in plan.pairs if pair not in plan.owners for a in pair):
        plan.extents[array] = extents.of(array, symbols, bounds)
    plan.modest = _sizes(plan) if any(premise.kind == "sizes" for premise in premises) else []
    plan.touches += found.at_start.touches
    return plan


def _pairs(plan: Plan, proofs: Proofs, *, only_sizes: bool) -> Iterator[tuple[Array, Array]]:
    def is_size(touch: Touch) -> bool:
        is_float = getattr(touch.type, "is_float", False)
        return not (touch.writes or is_float) and plan.symbols.is_fixed(*touch.place.indices)

    def needs_test(one: Touch, other: Touch) -> bool:
        if not (one.writes or other.writes) or (only_sizes and not any(map(is_size, (one, other)))):
            return False
        return not (proofs.are_apart(one, other) or proofs.were_known_to_meet(one, other))

    arrays = sorted(extents.arrays(plan.touches, plan.symbols), key=lambda a: not a.is_written)
    for one, other in itertools.combinations_with_replacement(arrays, 2):
        if one is other:
            is_lost = one.place.root is None
            if one.is_written and not only_sizes and (one.is_table or is_lost):
                yield one, other
            continue
        kinds = (
            {(t.place.shape, t.type, t.writes, is_size(t)): t for t in array.touches}.values()
            for array in (one, other)
        )
        if any(needs_test(*pair) for pair in itertools.product(*kinds)):
            yield one, other


def _owners(pair: tuple[Array, Array], members: Members) -> tuple[Place, Place] | None:
    one, other = (members.vector(array.place) for array in pair)
    if one is None or other is None:
        return None
    named = members.named_part(one), members.named_part(other)
    return None if named == (one, other) else named


def _not_empty(plan: Plan) -> Facts:
    """That the deepest loops run, so that a test names only elements that exist."""
    depth = max(touch.depth for touch in plan.touches)
    deepest = (t.facts for t in plan.touches if t.depth == depth and t.is_certain)
    grounds = [plan.bounds.ground(facts) for facts in dict.fromkeys(deepest)]
    return tuple(
        fact
        for fact in dict.fromkeys(itertools.chain(*grounds))
        if len(fact.varying) == len(fact.atoms) == 1 and fact.terms[0][1] > 0
        if all(plan.symbols.proves(fact, ground) for ground in grounds)
    )


def _sizes(plan: Plan) -> list[Polynomial]:
    values = [value for t in plan.touches for value in (*t.facts, *t.place.indices)]
    names = sorted({atom for value in values for atom in value.atoms})
    for name in names:
        atom = plan.symbols.atoms[name]
        inside = (*atom.parts, *(v for value, facts in atom.cases for v in (value, *facts)))
        inside += (*plan.symbols.facts.get(name, ()),)
        names += sorted({inner for value in inside for inner in value.atoms} - set(names))
    read = (name for name in names if plan.symbols.atoms[name].form == "{place}")
    return [Polynomial.of(name) for name in sorted(read)]
