"""Splitting a loop at the one pass that writes what all the others only read."""

from cti.source.loops import dependences, nest
from cti.source.loops.nest import Body, Loop, Path
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.loops import substitution
from cti_plugins.techniques.loops.work import Work, each_loop, lines


def split(body: Body, path: Path, work: Work) -> Body:
    def innermost(loop: Loop) -> Body:
        if loop.loops:
            return (loop.around(split(loop.body, (*path, loop), work)),)
        if not (loop.is_counted and work.is_hot(loop)):
            return (loop,)
        for pivot in _pivots(loop, path):
            before, at, after = _parts(loop, pivot)
            if dependences.carried(path, loop) and not any(
                dependences.carried(path, part) for part in (before, after)
            ):
                j, k = loop.header.name, pivot.header.name
                work.moved_lines |= lines(loop)
                reason = f"Only the pass with {j} = {k} writes what the others read"
                work.did("split", loop, f"{reason}; on either side of it, they are independent.")
                return (before, *at, after)
        return (loop,)

    return each_loop(body, innermost)


def _pivots(loop: Loop, path: Path) -> list[Loop]:
    """The outer loops whose counter lies in the range, and picks an element that is read."""
    found = nest.accesses(loop.body)
    stored = {a.root for a in found if a.writes and a.varies_with(loop.counter)}
    elements = (a for a in found if a.indices and a.root in stored)  # Not a struct's sizes.
    fixed = {a.indices[-1] for a in elements if not a.varies_with(loop.counter)}
    return [
        outer
        for outer in path
        if (value := Polynomial.of(outer.counter)) in fixed
        and outer.counter_type == loop.counter_type
        and dependences.never_negative(value - loop.lows[0], path)
        and dependences.never_negative(loop.highs[0] - value, path)
    ]


def _parts(loop: Loop, pivot: Loop) -> tuple[Loop, Body, Loop]:
    header, k, value = loop.header, pivot.header.name, Polynomial.of(pivot.counter)
    bare = loop.around(substitution.without_comments(loop.body), above=(), beside="")
    at = substitution.renamed_counter(bare.body, (loop.counter, header.name), (pivot.counter, k))
    if nest.declared(at):  # A loop gives its variables a scope.
        once = header.but(start=k, relation="<=", limit=k, offset=0)
        at = (bare.but(header=once, lows=(value,), highs=(value,)),)
    return (
        loop.but(header=header.but(relation="<", limit=k, offset=0), highs=(value - 1,)),
        at,
        bare.but(header=header.but(start=f"{k} + 1"), lows=(value + 1,)),
    )
