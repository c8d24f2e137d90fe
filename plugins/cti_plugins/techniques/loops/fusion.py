"""Joining neighbouring loops that sweep the same data, so that it is fetched once."""

import dataclasses

from cti.source.loops import dependences, nest
from cti.source.loops.nest import Body, Item, Loop, Path
from cti.source.loops.scope import written_name
from cti_plugins.techniques.loops import costs, fission, substitution
from cti_plugins.techniques.loops.work import Work, each_loop, lines
from cti_plugins.techniques.outcomes import RefusedError

MAX_STATEMENTS = 16


def fuse(body: Body, path: Path, work: Work) -> Body:
    joined: list[Item] = []
    for item in body:
        last = joined[-1] if joined else None
        if (
            isinstance(last, Loop)
            and isinstance(item, Loop)
            and (shared := _shared(last, item, path, work))
        ):
            try:
                joined[-1] = both = _fused(last, item, path)
                work.moved_lines |= lines(both)
                reason = (
                    f"The loops at lines {last.lines[0]} and {item.lines[0]} both sweep `{shared}`"
                )
                work.did("fuse", both, f"{reason}; joined, they fetch it once.")
                continue
            except RefusedError as error:
                work.could_not("join this loop to the one before", item, error)
        joined.append(item)
    return each_loop(
        tuple(joined), lambda loop: (loop.around(fuse(loop.body, (*path, loop), work)),)
    )


def _shared(first: Loop, second: Loop, path: Path, work: Work) -> str | None:
    """An array that both sweep, and that is out of the cache when the second begins."""
    ranges = [
        (o.lows, o.highs, o.step, o.counter_type, substitution.header_words(o))
        for o in (first, second)
    ]
    is_leaf = costs.is_leaf(first)
    if not (
        ranges[0] == ranges[1]
        and all(o.is_counted and work.is_hot(o) and not nest.is_final(o) for o in (first, second))
        and is_leaf == costs.is_leaf(second)
        and sum(1 for _ in nest.steps((first, second))) <= MAX_STATEMENTS
    ):
        return None
    swept = [costs.footprints(loop, path, work) for loop in (first, second)]
    if sum(swept[0].values()) < work.plan.tile_kib * 1024 * (0.25 if is_leaf else 4):
        return None
    if is_leaf and any(
        costs.waiting(nest.accesses(o.body), o) > costs.ADJACENT for o in (first, second)
    ):
        return None  # It would keep the other from being vectorized.
    for one, size in swept[0].items():
        for other in swept[1]:
            same_way = costs.stride(one, first.counter) == costs.stride(other, second.counter)
            if (
                one.element[:2] == other.element[:2]
                and same_way
                and 8 * size > sum(swept[0].values())
            ):
                return written_name(one.root)
    return None


def _fused(first: Loop, second: Loop, path: Path) -> Loop:
    declared = [substitution.written_names(nest.declared(loop.body)) for loop in (first, second)]
    if twice := declared[0] & declared[1]:
        raise RefusedError(f"each has its own {min(twice)}")
    old, new = (second.counter, second.header.name), (first.counter, first.header.name)
    if old[1] != new[1] and new[1] in substitution.words(second.body):
        raise RefusedError(f"{new[1]} has a meaning in both")
    used = [{access.root for access in nest.accesses(loop.body)} for loop in (first, second)]
    shared = (used[0] - first.private) | (used[1] - second.private)
    later = substitution.renamed_counter(second.body, old, new)
    both = first.around(
        (*first.body, *_under(second.above, later)),
        private=(first.private | second.private) - shared,
        lines=(first.lines[0], second.lines[1]),
        beside=first.beside + second.beside,
    )
    if found := fission.backward(both, path, len(first.body)):
        raise RefusedError(found)
    if costs.is_leaf(both) and (found := dependences.carried(path, both)):
        raise RefusedError(f"it could not be vectorized, as {found}")
    return both


def _under(comments: tuple[str, ...], body: Body) -> Body:
    return (dataclasses.replace(body[0], above=(*comments, *body[0].above)), *body[1:])
