"""Swapping the loops of a forward substitution, whose outer loop cannot be split.

Each `j` gathers a term from every earlier `k`, and is then finished. Swapped, each `k` is finished
and then hands its term to every later `j`.
"""

from cti.source.loops import dependences, written
from cti.source.loops.dependences import Touch
from cti.source.loops.nest import Body, Loop, Path
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.loops import fission, interchange, substitution
from cti_plugins.techniques.outcomes import RefusedError


def fits(outer: Loop, inner: Loop) -> bool:
    return (
        outer.is_counted
        and inner.is_counted
        and outer.counter_type == inner.counter_type
        and outer.header.start.split() == inner.header.start.split()
        and written.words(inner.header.limit) == {outer.header.name}
        and inner.highs[0] == Polynomial.of(outer.counter) - 1
    )


def swap(outer: Loop, place: int, path: Path) -> Body:
    inner, end, depth = outer.body[place], len(outer.body), len(path)
    assert isinstance(inner, Loop)
    if names := fission.crossing(outer, [(0, place), (place, place + 1), (place + 1, end)]):
        raise fission.needs_copies(names[0], outer)
    clash = dependences.within(
        path, outer, lambda a, b: "true" if a.position[0] < place == b.position[0] else None
    )
    if clash and (found := fission.backward(outer, path, place)):
        raise RefusedError(found)

    def overtakes(first: Touch, second: Touch) -> str | None:
        if second.position[0] != place or (clash and first.position[0] < place):
            return None
        return f"t{depth + 1} < s{depth + (first.position[0] == place)}"

    if found := dependences.carried(path, outer, overtakes):
        raise RefusedError(found)
    starts = fission.parts(outer, [(0, place)]) if clash else []
    own_steps = [
        item
        for n, item in enumerate(outer.body)
        if (n > place or (n < place and not clash)) and not fission.is_alias(item)
    ]
    return (*starts, _swapped(outer, place, fission.with_aliases(own_steps, outer.body)))


def _swapped(outer: Loop, place: int, finishing: Body) -> Loop:
    inner = outer.body[place]
    assert isinstance(inner, Loop)
    k, j = inner.header.name, outer.header.name
    if k in substitution.words(finishing):
        raise RefusedError(f"{k} counts another loop too")
    over_k = outer.header.but(name=k, declaration=inner.header.declaration, advance="")
    over_j = outer.header.but(start=f"{k} + 1")
    later = outer.around(
        fission.with_aliases(inner.body, outer.body[:place]),
        header=over_j,
        lows=(Polynomial.of(inner.counter) + 1,),
        private=inner.private,
    )
    finished = substitution.renamed_counter(finishing, (outer.counter, j), (inner.counter, k))
    return outer.around(
        (*finished, interchange.in_place_of(inner, later)),
        counter=inner.counter,
        header=over_k,
        beside=inner.beside,
    )
