"""Sharing a loop among threads. Each takes strips, within which the other moves are made."""

import math
from collections.abc import Callable

from cti.source.loops import dependences, nest
from cti.source.loops.dependences import Dependence
from cti.source.loops.nest import Body, Directive, Loop, Path
from cti_plugins.techniques.loops import costs, reordering, strips, substitution
from cti_plugins.techniques.loops.work import Work, each_loop

Improve = Callable[[Body, Path, Work], Body]

FEWEST_PASSES = 20_000
"""Of the innermost loops. Starting threads for fewer does not pay."""
ROWS, COLUMNS, ELEMENTS = 16, 128, 2048
"""A strip of an outer loop, of one that is going to be innermost, and of one that is."""


def share(body: Body, path: Path, work: Work, improve: Improve) -> Body:
    def outermost(loop: Loop) -> Body:
        if not work.is_hot(loop) or _passes(loop, path, work) < FEWEST_PASSES:
            return improve((loop,), path, work)
        sums = dependences.between_threads(path, loop)
        is_plain = loop.goes_up and not loop.header.offset and work.trips((*path, loop))[-1] >= 8
        if isinstance(sums, Dependence) or not is_plain:
            why = sums if isinstance(sums, Dependence) else "it is short, or does not count up"
            work.could_not(f"share the {loop.header.name} loop among threads", loop, why)
            if not any(
                _passes(inner, (*path, loop), work) >= FEWEST_PASSES for inner in loop.loops
            ):
                return improve((loop,), path, work)
            return (loop.around(share(loop.body, (*path, loop), work, improve)),)
        work.did("threads", loop, f"The passes of the {loop.header.name} loop are independent.")
        shared = in_strips(loop, path, work, improve)
        inner = (item for item in nest.items(loop.body) if isinstance(item, Loop))
        is_uneven = any(loop.header.name in substitution.header_words(one) for one in inner)
        return (shared.but(directive=Directive("parallel", private(shared), sums, is_uneven)),)

    return each_loop(body, outermost)


def in_strips(loop: Loop, path: Path, work: Work, improve: Improve) -> Loop:
    """The loop improved, and still one loop that counts."""
    inside = reordering.reorder(loop.body, (*path, loop), work.scratch())
    is_outer = not reordering.leaves_it_would_suit(loop.around(inside), path, work)
    size = ELEMENTS if costs.is_leaf(loop) else ROWS if is_outer else COLUMNS
    if loop.goes_up and work.trips((*path, loop))[-1] >= 2 * size:
        cut = strips.cut(loop, size, work)
        declaration = loop.header.declaration or loop.counter_type  # Each thread needs its own.
        strip = cut.strip.but(header=cut.strip.header.but(declaration=declaration))
        match improve((strip,), (*path, cut.blocks), work):
            case (Loop() as same,) if same.header == strip.header and not same.directive:
                return loop.around(same.body)
            case improved:
                return cut.around(improved)
    return loop.around(improve(loop.body, (*path, loop), work))


def private(loop: Loop) -> tuple[str, ...]:
    """The variables that each iteration needs for itself, and does not declare."""
    inner = [item for item in nest.items(loop.body) if isinstance(item, Loop)]
    declared = nest.declared(loop.body)
    counters = {
        one.header.name
        for one in inner
        if one.header.start and not (one.header.declaration or one.counter in declared)
    }
    used = {access.root for access in nest.accesses(loop.body)}
    scalars = loop.private.union(*(one.private for one in inner)) & used
    undeclared = substitution.written_names(scalars) - substitution.written_names(declared)
    return tuple(sorted(counters | undeclared))


def _passes(loop: Loop, path: Path, work: Work) -> float:
    return sum(
        math.prod(work.trips((*path, *inside, leaf))[len(path) :])
        * max(costs.arithmetic(leaf) / 4, 1)
        for inside, leaf in costs.leaves(loop)
    )
