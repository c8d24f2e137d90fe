"""The last touches to each innermost loop: registers, accumulators, and leave to vectorize."""

import dataclasses

from cti.source.loops import dependences, nest
from cti.source.loops.nest import Block, Body, Directive, Loop, Path, Step
from cti_plugins.techniques.loops import accumulators, costs, registers, simd
from cti_plugins.techniques.loops.work import Work, each_loop, lines

FEWEST_TRIPS = 5


def polish(body: Body, path: Path, work: Work) -> Body:
    def innermost(loop: Loop) -> Body:
        if not costs.is_leaf(loop) or nest.is_final(loop):
            return (loop.around(polish(loop.body, (*path, loop), work)),)
        if (
            not work.is_hot(loop)
            or costs.is_unrolled(loop)
            or work.trips((*path, loop))[-1] < FEWEST_TRIPS
        ):
            return (loop,)
        if any(one.is_minor for one in (*path, loop)):
            return (loop if loop.is_minor else simd.vectorized(loop, path),)
        return _polished(loop, body, path, work)

    return each_loop(body, innermost)


def _polished(original: Loop, neighbours: Body, path: Path, work: Work) -> Body:
    is_moved = not work.moved_lines.isdisjoint(lines(original))
    promoted = registers.outside(original, path, work)
    loop = original.around(promoted.body, above=() if promoted.loads else original.above)
    if is_moved:
        loop = registers.within(loop, path, work)
    loop = simd.vectorized(loop, path)
    stored = nest.accesses(promoted.stores)
    if stored and not (loop.directive or work.plan.sums) and any(a.is_float for a in stored):
        loop = _in_order(loop)
    parts = None if is_moved or loop.directive else accumulators.split(loop, path, work)
    needs_leave = loop.directive and (loop.directive.reductions or simd.is_beyond_compilers(loop))
    skipped = [a for a in nest.accesses(promoted.loads) if a.is_conditional]
    if not (is_moved or stored or parts or needs_leave or skipped):
        return (original,)

    if skipped and not is_moved:
        reason = "was loaded under a condition, which keeps gcc from vectorizing."
        work.did("hoist", original, f"`{skipped[0].text}` {reason}")
    if stored and not is_moved:
        reason = "went through memory in every pass; now it stays in a register."
        work.did("promote", original, f"`{stored[0].text}` {reason}")
    if loop.directive and loop.directive.kind == "simd" and not is_moved:
        work.did(
            "vectorize", original, "Its passes are independent, which the compiler cannot prove."
        )
    items = (*promoted.loads, *(parts or [loop]), *promoted.stores)
    if not promoted.loads:
        return items
    beside = nest.accesses(tuple(item for item in neighbours if isinstance(item, Step)))
    certain = {
        access.element
        for access in beside
        if not access.is_conditional and (access.writes or not stored)
    }
    if all(access.element in certain for access in nest.accesses(promoted.loads)):
        return (dataclasses.replace(items[0], above=original.above), *items[1:])
    return _guarded(items, original, path, work)


def _in_order(loop: Loop) -> Loop:
    """gcc would vectorize a sum in a register in order, slowly, and no longer fuse its products."""
    header = loop.header
    if header.offset or not header.relation or loop.loops:
        return loop
    return loop.but(directive=Directive("in order"))


def _guarded(items: Body, loop: Loop, path: Path, work: Work) -> Body:
    """An element is read before the loop only if the loop would have read it."""
    header = loop.header
    is_strip = len(loop.lows) > 1 and header.start in {outer.counter for outer in path}
    is_known = loop.has_exact_range and len(loop.lows) == len(loop.highs) == 1
    length = loop.highs[0] - loop.lows[0] if is_known else None
    if not (is_strip or (length is not None and dependences.never_negative(length, path))):
        if length is None or not length.atoms <= work.nest.values.keys():
            return (Block(header.first_test, items, above=loop.above),)
        work.needs_a_pass(path, loop)
    return (dataclasses.replace(items[0], above=loop.above), *items[1:])
