"""Moving a loop inward, where it walks memory better: fission, then interchange."""

import dataclasses
import itertools
from collections.abc import Sequence

from cti.source.loops import dependences, nest, written
from cti.source.loops.dependences import Dependence
from cti.source.loops.nest import Body, Item, Loop, Path, Step
from cti.source.loops.scope import written_name
from cti_plugins.techniques.loops import costs, expansion, interchange
from cti_plugins.techniques.loops.work import RefusedError, Work, lines, trips

WORTHWHILE = 0.7
FEWEST_TRIPS = 12


def reorder(item: Item, path: Path, work: Work) -> Body:
    """Like an insertion sort: each loop, from the inside out, sinks to the bottom if that pays."""
    if not isinstance(item, Loop):
        return (item,)
    loop = item.around(new for inner in item.body for new in reorder(inner, (*path, item), work))
    better = [leaf for _, leaf in nest.innermost(loop) if _is_better(loop, leaf, work)]
    if not better or trips((*path, loop), work.values)[-1] < FEWEST_TRIPS:
        return (loop,)
    wanted = set().union(*map(lines, better))
    try:
        sunk = _sink(loop, path, wanted, work)
    except RefusedError as error:
        work.could_not(f"move the {loop.header.name} loop inward", loop, error)
        return (loop,)
    work.moved_lines |= wanted
    work.did("swap", loop, _reason(loop, better[0]))
    return sunk


def _is_better(outer: Loop, leaf: Loop, work: Work) -> bool:
    if leaf is outer or not work.is_hot(leaf) or costs.is_short(leaf):
        return False
    found = nest.accesses(leaf.body)
    now, then = (
        costs.traffic(found, loop.counter)
        + costs.waiting(found, loop.counter, _private(loop), work.may_reorder_sums)
        for loop in (leaf, outer)
    )
    moves = any(access.varies_with(outer.counter) for access in found)
    is_slow = any(costs.stride(access, leaf.counter) == costs.FAR for access in found) or (
        costs.waiting(found, leaf.counter, _private(leaf), work.may_reorder_sums) > costs.ADJACENT
    )
    return moves and is_slow and then < WORTHWHILE * now


def _reason(outer: Loop, leaf: Loop) -> str:
    inner, new = leaf.header.name, outer.header.name
    for access in nest.accesses(leaf.body):
        if costs.stride(access, leaf.counter) == costs.FAR > costs.stride(access, outer.counter):
            shown = access.text or written_name(access.root)
            return (
                f"The {inner} loop at line {leaf.lines[0]} jumps through `{shown}`; "
                f"with the {new} loop inside it, memory is read in order."
            )
    return (
        f"Each pass of the {inner} loop at line {leaf.lines[0]} waits for the one before; "
        f"with the {new} loop inside it, the passes are independent."
    )


def _sink(loop: Loop, path: Path, wanted: set[int], work: Work) -> Body:
    if not _targets(loop, wanted):
        return (loop,)
    loop = expansion.store_directly(loop, wanted)
    cuts, obstacle = set(), None
    for place in _targets(loop, wanted):
        if found := _backward(loop, path, place) or _backward(loop, path, place + 1):
            obstacle = found
        else:
            cuts |= {place, place + 1}
    if not cuts:
        raise RefusedError(obstacle)
    ends = list(itertools.pairwise(sorted({0, *cuts, len(loop.body)})))
    crossing = _crossing(loop, [loop.body[start:end] for start, end in ends])
    if not crossing:
        return _swap_parts(loop, ends, path, wanted, work)
    blocks, limit, strip = expansion.expand(loop, crossing, work.names)
    return (blocks.around((*limit, *_swap_parts(strip, ends, (*path, blocks), wanted, work))),)


def _swap_parts(
    loop: Loop, ends: Sequence[tuple[int, int]], path: Path, wanted: set[int], work: Work
) -> Body:
    result: list[Item] = []
    refusals, swapped = [], False
    for start, end in ends:
        items = [item for item in loop.body[start:end] if not _is_idle(item)]
        if not items:
            continue
        part = loop.around(_with_aliases(items, loop.body[:end]))
        elsewhere = nest.declared(loop.body) - nest.declared(part.body)
        if lost := _words(part.body) & set(map(written_name, elsewhere)):
            raise RefusedError(f"{min(lost)} would be cut off from its declaration")
        if result:
            part = dataclasses.replace(part, above=(), beside="")
        if len(items) == 1 and _targets(part, wanted):
            try:
                outer = interchange.swap(part, path)
                part = outer.around(_sink(outer.loops[0], (*path, outer), wanted, work))
                swapped = True
            except RefusedError as error:
                refusals.append(error)
        result.append(part)
    if not swapped:
        raise refusals[0]
    return tuple(result)


def _targets(loop: Loop, wanted: set[int]) -> list[int]:
    return [
        n for n, item in enumerate(loop.body) if isinstance(item, Loop) and lines(item) & wanted
    ]


def _backward(loop: Loop, path: Path, cut: int) -> Dependence | None:
    """What stops all that comes before `cut` from running first, for every iteration."""
    return dependences.carried(
        path, loop, lambda a, b: "true" if b.position[0] < cut <= a.position[0] else None
    )


def _crossing(loop: Loop, parts: Sequence[Body]) -> list[str]:
    """The loop's own variables that would have to get from one part to another."""
    aliases = {name for item in loop.body if _is_idle(item) for name in nest.declared((item,))}
    named = [{a.root for a in nest.accesses(part)} | nest.declared(part) for part in parts]
    return sorted(n for n in _private(loop) - aliases if sum(n in names for names in named) > 1)


def _private(loop: Loop) -> set[str]:
    return nest.declared(loop.body) | loop.private


def _is_idle(item: Item) -> bool:
    """Whether it is needed only where what it declares is used."""
    return isinstance(item, Step) and item.is_alias


def _with_aliases(items: list[Item], before: Body) -> list[Item]:
    for alias in reversed([item for item in before if _is_idle(item)]):
        if _words(items) & set(map(written_name, nest.declared((alias,)))):
            items = [alias, *items]
    return items


def _words(items: Sequence[Item]) -> set[str]:
    found: set[str] = set()
    for path, step in nest.steps(tuple(items)):
        found |= written.words(
            " ".join([step.text, *(f"{p.header.start} {p.header.test}" for p in path)])
        )
    return found
