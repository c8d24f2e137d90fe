"""One plan of moves, carried out on each of a codelet's busy nests."""

import dataclasses
import functools
import math
from collections.abc import Iterator

from cti.source.edits import Edit
from cti.source.loops import finding, nest
from cti.source.loops.finding import Found
from cti.source.loops.nest import Body, Item, Nest, Path, Step
from cti.source.premises import Premise
from cti_plugins.techniques.editing.names import Names
from cti_plugins.techniques.loops import (
    costs,
    fusion,
    jamming,
    packing,
    pivots,
    polishing,
    reordering,
    skewing,
    threads,
    tiling,
)
from cti_plugins.techniques.loops.dialects import Dialect, c, fortran
from cti_plugins.techniques.loops.plan import Plan
from cti_plugins.techniques.loops.work import Work, lines
from cti_plugins.techniques.outcomes import Note, Outcome, RefusedError
from cti_plugins.techniques.results import Subject

HOT_SHARE = 0.02
"""Of the busiest innermost loop's work. Loops with less are left as they are."""
DIALECTS: dict[str, Dialect] = {"c": c.C(), "c++": c.C(), "fortran": fortran.Fortran()}


@functools.lru_cache(maxsize=8)
def nests_of(subject: Subject) -> Found:
    """Every plan starts from the same."""
    return finding.find(subject.codelet)


def rewrite(found: Found, plan: Plan) -> Outcome:
    dialect, refusals = DIALECTS[found.language], list(found.passed_over)
    edits: list[Edit] = []
    moves: list[Note] = []
    assumes: list[str] = []
    premises: list[Premise] = []
    for function, one, work in _hot_nests(found, plan, dialect):
        body = _rewritten(one, work)
        try:
            if work.moves:
                edits += dialect.edits(one, body, found.texts[work.file])
                moves += [
                    dataclasses.replace(m, reason=dialect.readable(m.reason)) for m in work.moves
                ]
                assumes += [*one.assumes, *work.assumes]
                own = (*one.premises, *work.premises)
                premises += (dataclasses.replace(premise, function=function) for premise in own)
        except RefusedError as error:
            work.could_not("write the new loops", nest.loops_of(one.body)[0], error)
        refusals += map(dialect.readable, work.refusals)
    return Outcome(list(dict.fromkeys(edits)), moves, assumes, premises, refusals)


def _hot_nests(found: Found, plan: Plan, dialect: Dialect) -> Iterator[tuple[str, Nest, Work]]:
    every = (one for nests in found.nests.values() for one in nests)
    most = max((weight for one in every for weight, _ in _weights(one)), default=0)
    for function, nests in found.nests.items():
        names = Names(found.names)
        for one in nests:
            busy = (lines for weight, lines in _weights(one) if weight >= HOT_SHARE * most)
            if hot := frozenset().union(*busy):
                yield function, one, Work(plan, dialect, one, hot, names)


def _rewritten(one: Nest, work: Work) -> Body:
    body = one.body if work.plan.sums else _in_order(one.body)
    if one.threads == "outermost":
        return (threads.in_strips(nest.loops_of(body)[0], one.outside, work, _improved),)
    if work.plan.pack:
        body = packing.pack(body, one.outside, work)
    if work.plan.threads and one.threads == "none":
        return threads.share(body, one.outside, work, _improved)
    return _improved(body, one.outside, work)


def _improved(body: Body, path: Path, work: Work) -> Body:
    """The order in which an expert would go about it."""
    swapping = (reordering.reorder,) if work.plan.swap else ()
    blocking = (skewing.in_time, fusion.fuse, tiling.tile) if work.plan.block else ()
    for move in (*swapping, pivots.split, *blocking, jamming.jam, polishing.polish):
        body = move(body, path, work)
    return body


def _in_order(body: Body) -> Body:
    """With floating-point updates that may not be reordered. The text is untouched."""

    def marked(item: Item) -> Item:
        if not isinstance(item, Step):
            return dataclasses.replace(item, body=_in_order(item.body))
        found = (dataclasses.replace(a, reduction="") if a.is_float else a for a in item.accesses)
        return dataclasses.replace(item, accesses=tuple(found))

    return tuple(map(marked, body))


def _weights(one: Nest) -> Iterator[tuple[float, set[int]]]:
    for loop in nest.loops_of(one.body):
        for inside, leaf in costs.leaves(loop):
            found = nest.accesses(leaf.body)
            a_pass = (
                4 + costs.arithmetic(leaf) + costs.FAR * len(costs.strided(found, leaf.counter))
            )
            passes = math.prod(nest.trips((*one.outside, *inside, leaf), one.estimates))
            yield one.runs * passes * a_pass, lines(leaf)
