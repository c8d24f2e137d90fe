"""Unroll-and-jam: several iterations of an outer loop share one pass of the loops inside it."""

import contextlib
import functools
import math
from collections.abc import Iterator

from cti.source.loops import dependences, nest
from cti.source.loops.dependences import Touch
from cti.source.loops.nest import Block, Body, Loop, Path, Step
from cti.source.loops.scope import written_name
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.loops import costs, fission, skewing, substitution
from cti_plugins.techniques.loops.copies import Copies
from cti_plugins.techniques.loops.ragged import Group
from cti_plugins.techniques.loops.work import Work, each_loop, lines
from cti_plugins.techniques.outcomes import RefusedError

MAX_IN_INNERMOST, MAX_IN_ALL = 32, 96
"""Statements, after copying. More would spill registers, and tire a reader."""


def jam(body: Body, path: Path, work: Work, depth: int = 0) -> Body:
    """From the outside in, so that the outer loops' reuse is taken first."""
    count = (work.plan.jam, work.plan.inner_jam, 1)[depth]

    def outermost(loop: Loop) -> Body:
        if loop.is_minor:
            return (loop,)
        if _is_fit(loop, count, path, work) and _benefit(loop, count, work):
            try:
                jammed, reason = _jammed(loop, count, path, work)
                work.moved_lines |= lines(loop)
                work.did("jam", loop, reason)
                inside = jam(jammed.body, (*path, jammed), work, depth + 1)
                return jammed.around(inside), _remainder(loop)
            except RefusedError as error:
                with contextlib.suppress(RefusedError):
                    if _is_a_recurrence(loop):
                        return (skewing.side_by_side(loop, 2 * count, path, work),)
                work.could_not(f"unroll and jam the {loop.header.name} loop", loop, error)
        return (loop.around(jam(loop.body, (*path, loop), work, depth)),)

    return each_loop(body, outermost)


def _is_fit(loop: Loop, count: int, path: Path, work: Work) -> bool:
    leaves = [leaf for _, leaf in costs.hot_leaves(loop, work)]
    whole = sum(_size(step) for _, step in nest.steps(loop.body))
    unrolled = [
        sum(_size(step) * math.prod(work.trips(inside)) for inside, step in nest.steps(leaf.body))
        for leaf in leaves
    ]
    return bool(
        count > 1
        and leaves
        and count * whole <= MAX_IN_ALL
        and count * max(unrolled) <= MAX_IN_INNERMOST
        and abs(loop.step) == 1
        and loop.header.relation
        and work.trips((*path, loop))[-1] >= count + 1
        and not nest.is_final(loop)
    )


def _size(step: Step) -> int:
    stores = sum(access.writes for access in step.accesses)
    return 0 if step.is_alias else max(stores, step.text.count("\n") + 1, len(step.text) // 60)


def _benefit(loop: Loop, count: int, work: Work) -> str | None:
    passes = f"{count} passes of the {loop.header.name} loop"
    for _, leaf in costs.hot_leaves(loop, work):
        found = nest.accesses(leaf.body)
        if not costs.follows(found, loop, leaf):
            continue
        if costs.calls(leaf, loop) < costs.calls(leaf, leaf):
            return f"{passes} share their calls of math functions."
        is_heavy = costs.arithmetic(leaf) >= skewing.HEAVY
        if costs.waiting(found, leaf) > costs.ADJACENT * is_heavy:
            waiting = f"Each pass of the {leaf.header.name} loop waits for the one before"
            return f"{waiting}, so {passes} run side by side."
        for access in (a for a in found if a.varies_with(leaf.counter)):
            is_shared = not access.varies_with(loop.counter) and access.root not in loop.own
            if is_shared and not is_heavy:
                return f"{passes} share one trip through `{written_name(access.root)}`."
            if costs.stride(access, leaf.counter) == costs.FAR > costs.stride(access, loop.counter):
                return f"{passes} share the cache lines of `{written_name(access.root)}`."
    return None


def _is_a_recurrence(loop: Loop) -> bool:
    inner, *others = (item for item in loop.body if not fission.is_alias(item))
    return (
        isinstance(inner, Loop)
        and not (others or inner.loops)
        and costs.waiting(nest.accesses(inner.body), inner) == costs.WAIT_FOR_NEIGHBOUR
    )


def _jammed(loop: Loop, count: int, path: Path, work: Work) -> tuple[Loop, str]:
    copies = Copies(loop, count, work)
    group = Group(loop, copies)
    outside = (*path, group.groups)
    split = group.split(loop.body, (*outside, group.passes))
    obstacle: object = "the ranges of its inner loops differ from pass to pass"
    for body in _arrangements(
        group.passes.around(split), outside, copies, is_ragged=split != loop.body
    ):
        if not (reason := _benefit(loop.around(copies.shared(body)), count, work)):
            continue
        overtakes = functools.partial(_overtakes, body=body, copies=copies, depth=len(outside))
        found = dependences.carried(outside, group.passes.around(body), overtakes)
        if not found:
            name, header = loop.header.name, loop.header
            written_out = substitution.renamed_counter(
                copies.interleaved(body), (group.base, group.base), (loop.counter, name)
            )
            if loop.step > 0:
                header = header.but(offset=header.offset + count - 1, advance="")
            else:
                header = header.but(limit=spelling.plus(header.limit, count - 1), advance="")
            return group.groups.around(written_out, counter=loop.counter, header=header), reason
        obstacle = found
    raise RefusedError(obstacle)


def _arrangements(passes: Loop, path: Path, copies: Copies, *, is_ragged: bool) -> Iterator[Body]:
    """All inner loops shared; then with each pass doing more and more of its end alone."""
    yield (body := passes.body)
    places = [place for place, item in enumerate(body) if copies.is_shared(item)]
    if not (is_ragged and places):
        return
    corners = [
        n for n in range(places[0], places[-1]) if n not in places and isinstance(body[n], Loop)
    ]
    others = [n for n in range(len(body)) if n not in corners]

    def is_overtaken(first: Touch, second: Touch) -> str | None:
        one, other = first.position[0], second.position[0]
        return "true" if one in corners and other in others and one < other <= places[-1] else None

    if corners and not dependences.within(path, passes, is_overtaken):
        order = sorted(range(len(body)), key=lambda n: n in corners or n > places[-1])
        yield tuple(body[n] for n in order)
    for place in reversed(places[:-1]):
        yield (*body[: place + 1], Block("", body[place + 1 :]))


def _overtakes(first: Touch, second: Touch, body: Body, copies: Copies, depth: int) -> str | None:
    """When `second`, of a later copy, would run before `first`."""
    ways: list[str] = []
    same: list[str] = []
    for level, (here, there) in enumerate(zip(first.position, second.position, strict=False), 1):
        inner = body[here]
        if here != there or not copies.is_shared(inner):
            if there < here and any(map(copies.is_shared, body[there : here + 1])):
                ways.append(" and ".join([*same, "true"]))
            break
        assert isinstance(inner, Loop)
        ways.append(" and ".join([*same, dependences.runs_before(depth + level, inner, "t", "s")]))
        same.append(f"s{depth + level} = t{depth + level}")
        body = inner.body
    return " or ".join(f"({way})" for way in ways) or None


def _remainder(loop: Loop) -> Loop:
    (bare,) = substitution.without_comments(
        (loop.but(header=loop.header.but(declaration="", start="")),)
    )
    assert isinstance(bare, Loop)
    return bare.but(has_exact_range=False, is_minor=True)
