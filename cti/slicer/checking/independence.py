"""Comparing what the iterations of a parallel loop touch. isl answers, for every size."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from cti.slicer.checking import values
from cti.slicer.checking.touches import Touch, Tracer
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

UNPROVEN = "cannot tell whether"
Aliases = Mapping[m.Name, tuple[m.Name, str]]
"""For arguments that point into one array: one of them, and an offset that is not known, or none."""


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


def examine(
    traced: Tracer, loop: m.For, aliases: Aliases, quote: Callable[[m.Node], str]
) -> Findings:
    """Refuses a loop whose iterations surely depend on one another."""
    found, by_root = Findings(), defaultdict(list)
    for touch in traced.touches:
        if touch.writes and touch.depth < len(traced.counters):
            reason = f"{quote(touch.node)} is written outside the innermost parallel loop"
            fix = f"Move that into a kernel of its own, or name this one kernel{max(touch.depth, 1)}D_…"
            raise refusal(touch.node.span, f"{reason}. {fix}")
        by_root[aliases.get(touch.place.root, (touch.place.root,))[0]].append(touch)
    is_vouched = any(pragma.startswith("omp") for pragma in loop.pragmas)
    for touches in by_root.values():
        worst: tuple[Verdict, Touch, Touch] | None = None
        instances = (
            _instances(touches, traced.counters, aliases) if any(t.writes for t in touches) else []
        )
        for a, b in itertools.combinations_with_replacement(instances, 2):
            first, second = sorted((a.touch, b.touch), key=lambda touch: not touch.writes)
            if not first.writes or _agree(first, second):
                continue
            verdict = _verdict(a, b, len(traced.counters))
            if first.update and second.update and first.update.operator == second.update.operator:
                if verdict >= Verdict.UNSURE:
                    found.contended += [first.update, second.update]
                    continue
            if verdict == Verdict.MEET or (verdict == Verdict.MEET_ON_DATA and not is_vouched):
                raise refusal(first.node.span, _dependence(first, second, loop, quote))
            if verdict > (worst[0] if worst else Verdict.APART):
                worst = verdict, first, second
        if worst:
            found.warnings.append(Remark(worst[1].node.span, _doubt(*worst, loop, quote)))
    return found


def _agree(first: Touch, second: Touch) -> bool:
    """Appends may come in any order, and so may stores of one value, as to a flag."""
    is_same = first.stored is not None and first.stored == second.stored
    return is_same or (first.appends and second.appends)


def _instances(touches: list[Touch], counters: list[Loop], aliases: Aliases) -> list[_Instance]:
    found = {}
    for touch in touches:
        offset = aliases.get(touch.place.root, (None, ""))[1]
        place = touch.place.moved(values.of(offset)) if offset else touch.place
        shape = tuple(step if isinstance(step, str) else "" for step in place.steps)
        indices = [step for step in place.steps if not isinstance(step, str)]
        for facts, *cases in itertools.product(touch.ways, *indices):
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


def _verdict(first: _Instance, second: _Instance, depth: int) -> Verdict:
    if any(a != b for a, b in zip(first.shape, second.shape, strict=False)) or first.facts.excludes(
        second.facts
    ):
        return Verdict.APART
    count = min(len(first.access.indices), len(second.access.indices))
    a, b = (
        dataclasses.replace(o.access, indices=o.access.indices[:count], is_exact=True)
        for o in (first, second)
    )
    is_exact = first.access.is_exact and second.access.is_exact
    is_lost = first.facts.rests_on(COMPUTED) or second.facts.rests_on(COMPUTED)
    if not any(_meetings(a, first.path, b, second.path, depth)):
        if is_exact:
            return Verdict.APART
        return Verdict.UNSURE if is_lost and _has_quotient(a, b) else Verdict.APART_IN_ROWS
    if is_lost or not all(map(_are_comparable, a.indices, b.indices)):
        return Verdict.UNSURE
    return (
        Verdict.MEET_ON_DATA
        if first.facts.rests_on(DATA) or second.facts.rests_on(DATA)
        else Verdict.MEET
    )


def _meetings(
    a: Access, here: nest.Path, b: Access, there: nest.Path, depth: int
) -> Iterator[bool]:
    for level in range(depth):
        yield dependences.meet_across(a, here, b, there, level)
        if (a, here) != (b, there):
            yield dependences.meet_across(b, there, a, here, level)


def _has_quotient(*accesses: Access) -> bool:
    atoms = (atom for one in accesses for index in one.indices if index for atom in index.atoms)
    return any(atom.startswith("#(") for atom in atoms)


def _are_comparable(first: Polynomial | None, second: Polynomial | None) -> bool:
    """Whether the solver saw all of both, and its answer holds whatever the arguments are."""
    if first is None or second is None:
        return False
    is_linear = all(len(term) < 2 or _is_fixed(term) for term, _ in (*first.terms, *second.terms))
    return is_linear and not any(
        _is_fixed(term) for term, _ in (first - second).varying if _runs_alike(first, second)
    )


def _runs_alike(first: Polynomial, second: Polynomial) -> bool:
    """Then a distance that is not known, as in `a[to + i] = a[from + i]`, may keep them apart."""
    steps = [[k for term, k in index.varying if not _is_fixed(term)] for index in (first, second)]
    return not steps[0] or not steps[1] or steps[0][0] * steps[1][0] > 0


def _dependence(write: Touch, other: Touch, loop: m.For, quote: Callable[[m.Node], str]) -> str:
    name, line = quote(write.node), other.node.span.line
    reason = f"the loop at line {loop.span.line} carries a dependence"
    if write.appends:
        return f"{reason}: line {line} uses the size of a vector that it appends to. Do that after the loop"
    if write.update and not other.update:
        fix = "Use the total after the loop; for a running total use std::exclusive_scan in the control function, and to collect items push_back"
        return f"{reason}: it accumulates into {name}, and line {line} uses the value so far. {fix}"
    is_scalar = all(isinstance(s, str) or values.is_invariant(s) for s in write.place.steps)
    if is_scalar:
        fix = "Declare it inside the loop, or update it only with one of +=, *=, min, max, &=, |= and ^="
        return f"{reason}: each iteration writes {name}, so its value depends on their order. {fix}"
    if other.writes:
        fix = "Give each iteration elements of its own, or accumulate with +="
        return f"{reason}: one iteration writes {name}, and another {quote(other.node)} (line {line}), which is the same element. {fix}"
    fix = "Write to a second array, or make that loop an inner or the control function's; for running sums use std::inclusive_scan"
    return f"{reason}: one iteration writes {name}, which another reads as {quote(other.node)} (line {line}). {fix}"


def _doubt(
    verdict: Verdict, write: Touch, other: Touch, loop: m.For, quote: Callable[[m.Node], str]
) -> str:
    name = quote(write.node)
    if verdict == Verdict.APART_IN_ROWS:
        return f"the loop at line {loop.span.line} is parallel as long as the index of {name} never runs from one row into the next."
    clash = (
        "writes too"
        if other.node == write.node and other.writes
        else f"{'writes' if other.writes else 'reads'} as {quote(other.node)}"
    )
    doubt = f"{UNPROVEN} the loop at line {loop.span.line} is parallel: one iteration may write {name} where another {clash}"
    return f"{doubt}. It is translated as the kernel's name asks; make sure that they never meet."
