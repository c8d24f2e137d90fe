"""Comparing what the iterations of a parallel loop touch. isl answers, for every size."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from cti.slicer.checking import explaining, values
from cti.slicer.checking.places import Touch
from cti.slicer.checking.touches import Tracer
from cti.slicer.checking.updates import Update
from cti.slicer.checking.values import COMPUTED, DATA, Facts
from cti.slicer.refusal import refusal
from cti.source import model as m
from cti.source.classes.description import Remark
from cti.source.loops import dependences, nest
from cti.source.loops.indexing import is_unknown
from cti.source.loops.nest import Access, Loop
from cti.source.loops.rows import Rows
from cti.source.polynomial import Polynomial

MAX_QUESTIONS = 150
"""About one array. Each takes the solver a few milliseconds."""
Aliases = Mapping[m.Name, tuple[m.Name, str]]
"""For arguments that point into one array: one of them, and any offset from it."""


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
    contended: list[Update] = field(default_factory=list)
    """The updates that several iterations may make to one place."""
    warnings: list[Remark] = field(default_factory=list)


@dataclass(frozen=True)
class _Instance:
    """One case of a touch."""

    touch: Touch
    shape: tuple[str, ...]
    access: Access
    facts: Facts
    path: nest.Path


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
        for verdict, write, other in _pairs(touches, traced.counters, aliases):
            first, second = write.update, other.update
            if verdict >= Verdict.UNSURE and first and second and first.operator == second.operator:
                found.contended += [first, second]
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
    touches: list[Touch], counters: list[Loop], aliases: Aliases
) -> Iterator[tuple[Verdict, Touch, Touch]]:
    instances, questions = _instances(touches, counters, aliases), itertools.count()
    for a, b in itertools.combinations_with_replacement(instances, 2):
        write, other = sorted((a.touch, b.touch), key=lambda touch: not touch.writes)
        if write.writes and not _agree(write, other):
            verdict = _verdict(a, b, len(counters), may_ask=False)
            if verdict is None and next(questions) < MAX_QUESTIONS:
                verdict = _verdict(a, b, len(counters), may_ask=True)
            yield Verdict.UNSURE if verdict is None else verdict, write, other


def _agree(first: Touch, second: Touch) -> bool:
    """Appends may come in any order, and so may stores of one value, as to a flag."""
    is_same = first.stored is not None and first.stored == second.stored
    return is_same or (first.appends and second.appends)


def _instances(touches: list[Touch], counters: list[Loop], aliases: Aliases) -> list[_Instance]:
    found: dict[object, _Instance] = {}
    for touch in touches:
        offset = aliases.get(touch.place.root, (None, ""))[1]
        place = touch.place.moved(values.of(offset)) if offset else touch.place
        shape = tuple(step if isinstance(step, str) else "" for step in place.steps)
        indices = [step for step in place.steps if not isinstance(step, str)]
        for way, cases in itertools.product(touch.ways, itertools.product(*indices)):
            facts = way
            for case in cases:
                facts &= case.facts
            access = Access(
                "data", "data", indices=tuple(c.value for c in cases), writes=touch.writes
            )
            path = tuple(dict.fromkeys((*counters, *facts.loops)))
            key = (
                shape,
                access,
                facts,
                touch.stored,
                touch.appends,
                touch.update and id(touch.update.statement),
            )
            found.setdefault(key, _Instance(touch, shape, access, facts, path))
    return _in_rows(list(found.values()))


def _in_rows(instances: list[_Instance]) -> list[_Instance]:
    """`a[y * width + x]` as `a[y][x]`, without an offset that all have in common."""
    firsts = [one.access.indices[0] for one in instances if one.access.indices]
    fixed = [{t for t in index.varying if _is_fixed(t[0])} for index in firsts if index is not None]
    common = Polynomial(tuple(set.intersection(*fixed))) if fixed else Polynomial()
    chains = []
    for one in instances:
        indices = [i if k or i is None else i - common for k, i in enumerate(one.access.indices)]
        item: nest.Item = nest.Step("", (dataclasses.replace(one.access, indices=tuple(indices)),))
        for loop in reversed(one.path):
            item = dataclasses.replace(loop, body=(item,))
        chains.append(item)
    rows = Rows(tuple(chains), {})
    split = (nest.accesses((rows.split(chain, ()),))[0] for chain in chains)
    return [
        dataclasses.replace(one, access=access)
        for one, access in zip(instances, split, strict=True)
    ]


def _is_fixed(term: tuple[str, ...]) -> bool:
    return not any(values.is_counter(atom) or is_unknown(atom) for atom in term)


def _verdict(first: _Instance, second: _Instance, depth: int, may_ask: bool) -> Verdict | None:
    """None if it takes a question to the solver, with all conditions, that it may not ask."""
    differ = any(a != b for a, b in zip(first.shape, second.shape, strict=False))
    if differ or first.facts.contradicts(second.facts):
        return Verdict.APART
    count = min(len(first.access.indices), len(second.access.indices))
    a, b = (
        dataclasses.replace(one.access, indices=one.access.indices[:count], is_exact=True)
        for one in (first, second)
    )
    is_lost = first.facts.rests_on(COMPUTED) or second.facts.rests_on(COMPUTED)
    here, there = (tuple(loop for loop in one.path if not loop.highs) for one in (first, second))
    if any(_meetings(a, here, b, there, depth)):
        if not may_ask:
            return None
        if any(_meetings(a, first.path, b, second.path, depth)):
            limits = {atom for loop in first.path for bound in loop.highs for atom in bound.atoms}
            pairs = zip(a.indices, b.indices, strict=True)
            if is_lost or not all(_are_comparable(*pair, limits) for pair in pairs):
                return Verdict.UNSURE
            on_data = first.facts.rests_on(DATA) or second.facts.rests_on(DATA)
            return Verdict.MEET_ON_DATA if on_data else Verdict.MEET
    if first.access.is_exact and second.access.is_exact:
        return Verdict.APART
    return Verdict.UNSURE if is_lost and _has_quotient(a, b) else Verdict.APART_IN_ROWS


def _meetings(
    a: Access, here: nest.Path, b: Access, there: nest.Path, depth: int
) -> Iterator[bool]:
    for level in range(depth):
        yield dependences.meet_across(a, here, b, there, level)
        if (a, here) != (b, there):
            yield dependences.meet_across(b, there, a, here, level)


def _has_quotient(*accesses: Access) -> bool:
    atoms = (atom for one in accesses for index in one.indices if index for atom in index.atoms)
    return any(atom.startswith(values.QUOTIENT) for atom in atoms)


def _are_comparable(first: Polynomial | None, second: Polynomial | None, limits: set[str]) -> bool:
    """Whether the solver saw all of both, and its answer holds whatever the arguments are.

    A distance that is not known may keep them apart, as in `a[to + i] = a[from + i]`, unless they
    run toward each other from the loop's own limits.
    """
    if first is None or second is None:
        return False
    if any(len(term) > 1 and not _is_fixed(term) for term, _ in (*first.terms, *second.terms)):
        return False
    distance = {atom for term, _ in (first - second).varying if _is_fixed(term) for atom in term}
    steps = [sum(k for t, k in index.varying if not _is_fixed(t)) for index in (first, second)]
    return not distance or (steps[0] * steps[1] < 0 and distance <= limits)
