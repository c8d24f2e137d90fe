"""Splitting a loop into several over the same range."""

import itertools
from collections.abc import Collection, Sequence

from cti.source.loops import dependences, nest
from cti.source.loops.dependences import Dependence
from cti.source.loops.nest import Body, Item, Loop, Path, Step
from cti.source.loops.scope import written_name
from cti_plugins.techniques.loops.substitution import header_words, words, written_names
from cti_plugins.techniques.outcomes import RefusedError

Ranges = Sequence[tuple[int, int]]
"""Of places in a loop's body."""


def isolating(loop: Loop, path: Path, places: Collection[int]) -> Ranges:
    """Ranges in which as many of these items stand alone as dependences allow."""
    cuts, obstacle = set(), None
    for place in places:
        if found := backward(loop, path, place) or backward(loop, path, place + 1):
            obstacle = found
        else:
            cuts |= {place, place + 1}
    if not cuts:
        raise RefusedError(obstacle)
    return list(itertools.pairwise(sorted({0, *cuts, len(loop.body)})))


def backward(loop: Loop, path: Path, cut: int) -> Dependence | None:
    """What stops all that comes before `cut` from running first, for every iteration."""
    if cut in (0, len(loop.body)):
        return None
    return dependences.carried(
        path, loop, lambda a, b: "true" if b.position[0] < cut <= a.position[0] else None
    )


def crossing(loop: Loop, ranges: Ranges) -> list[str]:
    """The loop's own variables that would have to get from one part to another."""
    aliases = nest.declared(tuple(filter(is_alias, loop.body)))
    parts = [loop.body[start:end] for start, end in ranges]
    named = [{a.root for a in nest.accesses(part)} | nest.declared(part) for part in parts]
    return sorted(n for n in loop.own - aliases if sum(n in names for names in named) > 1)


def needs_copies(name: str, loop: Loop) -> RefusedError:
    """An array that stands for a scalar goes by the scalar's name."""
    typed = (access.typed for access in nest.accesses(loop.body) if access.root == name)
    shown = next(filter(str.isidentifier, typed), written_name(name))
    return RefusedError(f"{shown} would need a copy for each iteration")


def parts(loop: Loop, ranges: Ranges) -> list[Loop]:
    """Nothing may cross between them."""
    found: list[Loop] = []
    for start, end in ranges:
        if body := part(loop, start, end):
            found.append(loop.around(body, above=(), beside="") if found else loop.around(body))
    return found


def part(loop: Loop, start: int, end: int) -> Body:
    body = with_aliases([i for i in loop.body[start:end] if not is_alias(i)], loop.body[:end])
    elsewhere = written_names(nest.declared(loop.body)) - written_names(nest.declared(body))
    if lost := words(body) & elsewhere:
        raise RefusedError(f"{min(lost)} would be cut off from its declaration")
    return body


def without_ranges(loop: Loop) -> tuple[Body, Loop]:
    """Takes out the declarations that its inner ranges need, if they are the same in each pass."""
    moving, fixed = {loop.header.name}, []
    for item in loop.body:
        if (
            is_alias(item)
            and not words([item]) & moving
            and not any(a.path for a in nest.accesses((item,)))
        ):
            fixed.append(item)
        else:
            moving |= written_names(nest.declared((item,)))
    ranges = Step(" ".join(word for inner in loop.loops for word in header_words(inner)))
    *needed, _ = with_aliases([ranges], fixed)
    return tuple(needed), loop.around(item for item in loop.body if item not in needed)


def with_aliases(items: Sequence[Item], before: Sequence[Item]) -> Body:
    """With the declarations that they need, of those that may be repeated."""
    for alias in reversed(list(filter(is_alias, before))):
        if words(items) & written_names(nest.declared((alias,))):
            items = [alias, *items]
    return tuple(items)


def is_alias(item: Item) -> bool:
    return isinstance(item, Step) and item.is_alias
