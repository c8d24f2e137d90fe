"""Comparing what the iterations of a parallel loop touch. isl answers, for every size."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from cti.slicer.checking import explaining, instances
from cti.slicer.checking.instances import Aliases, Instance, is_fixed
from cti.slicer.checking.places import Touch
from cti.slicer.checking.touches import Tracer
from cti.slicer.checking.updates import Update
from cti.slicer.checking.values import COMPUTED, DATA
from cti.slicer.refusal import refusal
from cti.source import model as m
from cti.source.classes.description import Remark
from cti.source.polynomial import Polynomial

MAX_QUESTIONS = 150
"""About one array. Each takes the solver a few milliseconds."""


class Verdict(IntEnum):
    APART = 0
    APART_IN_ROWS = 1
    """As long as no index runs from one row into the next."""
    UNSURE = 2
    MEET_ON_DATA = 3
    """They meet, if conditions on data let both happen."""
    MEET = 4


@dataclass
class Findings:
    contended: dict[int, Update] = field(default_factory=dict)
    """The updates that several iterations may make to one place, by their `id`."""
    warnings: list[Remark] = field(default_factory=list)

    def has_settled(self, first: Touch, second: Touch) -> bool:
        """Whether both are contended already, and so may meet as they like."""
        is_known = id(first.update) in self.contended and id(second.update) in self.contended
        return is_known and bool(_commuting(first, second))


def examine(traced: Tracer, loop: m.For, aliases: Aliases, quote: explaining.Quote) -> Findings:
    """Refuses a loop whose iterations surely depend on one another."""
    found, by_root = Findings(), defaultdict(list)
    for touch in traced.touches:
        if touch.writes and touch.depth < len(traced.counters):
            raise refusal(touch.node.span, explaining.between_loops(touch, quote))
        by_root[aliases.get(touch.place.root, (touch.place.root,))[0]].append(touch)
    is_vouched = any(pragma.startswith("omp") for pragma in loop.pragmas)
    for touches in (touches for touches in by_root.values() if any(t.writes for t in touches)):
        doubts: dict[Verdict, Remark] = {}
        cases = instances.of(touches, traced.counters, aliases)
        for verdict, write, other in _pairs(cases, len(traced.counters), found):
            if verdict >= Verdict.UNSURE and (both := _commuting(write, other)):
                found.contended.update({id(update): update for update in both})
            elif verdict == Verdict.MEET or (verdict == Verdict.MEET_ON_DATA and not is_vouched):
                raise refusal(write.node.span, explaining.dependence(write, other, loop, quote))
            elif verdict == Verdict.APART_IN_ROWS:
                doubts[verdict] = Remark(write.node.span, explaining.assumption(write, loop, quote))
            elif verdict != Verdict.APART:
                doubts[verdict] = Remark(
                    write.node.span, explaining.doubt(write, other, loop, quote)
                )
        found.warnings += [doubts[max(doubts)]] if doubts else []
    return found


def _pairs(
    cases: list[Instance], depth: int, found: Findings
) -> Iterator[tuple[Verdict, Touch, Touch]]:
    """Each with the write first. Those that are apart may be left out."""
    questions = itertools.count()
    for a, b in instances.neighbours(cases, depth):
        write, other = sorted((a.touch, b.touch), key=lambda touch: not touch.writes)
        if write.writes and not found.has_settled(write, other):
            verdict = _verdict(a, b, depth, may_ask=False)
            if verdict is None and next(questions) < MAX_QUESTIONS:
                verdict = _verdict(a, b, depth, may_ask=True)
            if verdict is None:
                yield Verdict.UNSURE, write, other
                yield from _unexamined([one.touch for one in cases])
                return
            yield verdict, write, other
    # Those that are not neighbours may still owe that to their rows. One example is enough.
    writes = (one for one in reversed(cases) if one.touch.writes)
    for a, b in itertools.product(writes, (one for one in cases if not one.access.is_exact)):
        is_open = not found.has_settled(a.touch, b.touch)
        if is_open and _verdict(a, b, depth, may_ask=False) == Verdict.APART_IN_ROWS:
            yield Verdict.APART_IN_ROWS, a.touch, b.touch
            return


def _unexamined(touches: list[Touch]) -> Iterator[tuple[Verdict, Touch, Touch]]:
    """With the questions used up, any write may meet any kind of touch."""
    kinds = {(t.writes, t.appends, t.update and t.update.operator): t for t in touches}
    for write, other in itertools.product((t for t in touches if t.writes), kinds.values()):
        if not _agree(write, other):
            yield Verdict.UNSURE, write, other


def _commuting(first: Touch, second: Touch) -> tuple[Update, ...]:
    """Their updates, if they have the same operator."""
    a, b = first.update, second.update
    return (a, b) if a and b and a.operator == b.operator else ()


def _agree(first: Touch, second: Touch) -> bool:
    """Appends may come in any order, and so may stores of one value, as to a flag."""
    is_same = first.stored is not None and first.stored == second.stored
    return is_same or (first.appends and second.appends)


def _verdict(first: Instance, second: Instance, depth: int, may_ask: bool) -> Verdict | None:
    """None if it takes a question to the solver, with all conditions, that it may not ask."""
    differ = any(a != b for a, b in zip(first.shape, second.shape, strict=False))
    if differ or first.facts.contradicts(second.facts) or _agree(first.touch, second.touch):
        return Verdict.APART
    is_lost = first.facts.rests_on(COMPUTED) or second.facts.rests_on(COMPUTED)
    if instances.may_meet(first, second, depth):
        if not may_ask:
            return None
        if instances.meet(first, second, depth):
            limits = {atom for loop in first.path for bound in loop.highs for atom in bound.atoms}
            pairs = zip(first.access.indices, second.access.indices, strict=False)
            if is_lost or not all(_are_comparable(*pair, limits) for pair in pairs):
                return Verdict.UNSURE
            on_data = first.facts.rests_on(DATA) or second.facts.rests_on(DATA)
            return Verdict.MEET_ON_DATA if on_data else Verdict.MEET
    if first.access.is_exact and second.access.is_exact:
        return Verdict.APART
    has_quotient = first.has_quotient or second.has_quotient
    return Verdict.UNSURE if is_lost and has_quotient else Verdict.APART_IN_ROWS


def _are_comparable(first: Polynomial | None, second: Polynomial | None, limits: set[str]) -> bool:
    """Whether the solver saw all of both, and its answer holds whatever the arguments are.

    A distance that is not known may keep them apart, as in `a[to + i] = a[from + i]`, unless they
    run toward each other from the loop's own limits.
    """
    if first is None or second is None:
        return False
    if any(len(term) > 1 and not is_fixed(term) for term, _ in (*first.terms, *second.terms)):
        return False
    distance = {atom for term, _ in (first - second).varying if is_fixed(term) for atom in term}
    steps = [sum(k for t, k in index.varying if not is_fixed(t)) for index in (first, second)]
    return not distance or (steps[0] * steps[1] < 0 and distance <= limits)
