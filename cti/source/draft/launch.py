"""A kernel's launch, from the guards on its ids and the indices that they make."""

import re
from collections.abc import Iterator, Mapping

from cti.source import build, tree
from cti.source import model as m
from cti.source.draft import guesses
from cti.source.draft.accesses import Trace, facts_of
from cti.source.draft.bounds import Bounds, index_arrays, variables
from cti.source.draft.inference import Inference
from cti.source.draft.work_items import Usage
from cti.source.polynomial import Polynomial

USUAL_GROUPS = {1: (256,), 2: (16, 16), 3: (8, 8, 4)}


def solve(found: Inference) -> None:
    rank = len(found.total or found.local or found.usage.queries)
    places = range(min(rank, len(found.usage.queries)))
    grouped = list(filter(found.usage.has_groups, places))
    if not found.local and (grouped or found.source.language == "cuda"):
        found.local = list(map(Polynomial.of, USUAL_GROUPS[min(rank, 3)]))
        for place in grouped:
            queries = found.usage.queries[place]
            if not queries & {"local_id", "global_id"}:
                found.local[place] = Polynomial.of(1)
            elif size := _group_size(found, place):
                found.local[place] = size
            elif not queries & {"local_size", "global_id"}:
                found.unknown_group = True
        found.retrace()
    if not found.total:
        found.total = [
            _count(found, place) if place in places else Polynomial.of(1) for place in range(rank)
        ]
        _count_unguarded(found, [place for place in places if found.total[place] is None])
        found.retrace()


def _count_unguarded(found: Inference, places: list[int]) -> None:
    """An id runs along a row if an index shows its length, and else along a size left over."""
    items = found.outside.work_items
    for place in places:
        found.total[place] = _row_length(items["global_id", place], found.trace)
    places = [place for place in places if found.total[place] is None]
    sizes = found.idle_sizes
    if len(every := [*found.size_of.values(), *found.spare_sizes]) == 1:
        sizes = every * len(places)
    if len(sizes) == len(places):
        for place, size in zip(places, sizes, strict=True):
            group = (found.local[place] if found.local else None) or Polynomial.of(1)
            counts_groups = _numbers_groups(found.usage, place, items, found.trace)
            found.total[place] = Polynomial.of(size) * (group if counts_groups else 1)


def _count(found: Inference, place: int) -> Polynomial | None:
    queries, size = found.usage.queries[place], found.local[place] if found.local else None
    if "global_id" in queries or size is None:
        return (
            _guarded_count(found.outside.work_items["global_id", place], found.trace, found.bounds)
            if queries
            else Polynomial.of(1)
        )
    if "group_id" not in queries:
        return size
    groups = _guarded_count(found.outside.work_items["group_id", place], found.trace, found.bounds)
    if not groups:
        return None
    # The count is rounded up to whole groups anyway, so `n` will do for `4 * ((n - 1) // 4 + 1)`.
    sizes = map(Polynomial.of, sorted(guesses.names([groups])))
    return next((n for n in sizes if found.bounds.floor(n - 1, size) + 1 == groups), groups * size)


def _shared_extent(found: Inference, array: str, place: int) -> Polynomial | None:
    for declaration in tree.find(found.reached, m.Declare):
        of = declaration.variable.type
        if array == f"shared {declaration.variable.name}" and isinstance(of, m.Array):
            extent = (
                build.whole(of.dimensions[place].extent) if place < len(of.dimensions) else None
            )
            words = re.findall(r"\w+", found.source.text(declaration.variable.span))
            named = (w for w in words if list(found.options.parameters.get(w, ()))[:1] == [extent])
            return Polynomial.of(next(named, extent or 0)) or None
    return None


def _group_size(found: Inference, dimension: int) -> Polynomial | None:
    """The one that the source is written for, if its indices tell."""
    trace, bounds, items = found.trace, found.bounds, found.outside.work_items
    lane, group = items["local_id", dimension], items["group_id", dimension]
    (own,), (block,) = variables(lane), variables(group)

    def clues() -> Iterator[Polynomial]:
        for access in trace.accesses:
            for counter in (frame.counter for frame in access.context if frame.counter):
                if counter.first == lane and counter.step.constant != 1:
                    yield counter.step
            for formula in (*access.indices, *facts_of(access.context)):
                if {own, block} <= formula.atoms and bounds.value(unit := formula.coefficient(own)):
                    steps = (divmod(formula.coefficient(name), unit) for name in variables(formula))
                    yield from (
                        step
                        for step, rest in steps
                        if not rest
                        and bounds.value(step) > 1
                        and not divmod(formula.coefficient(block), unit * step)[1]
                    )
            for place, index in enumerate(access.indices):
                if index == lane and (extent := _shared_extent(found, access.array, place)):
                    yield extent

    fixed = [clue for clue in clues() if not variables(clue)]
    return min(fixed, key=lambda clue: (bounds.value(clue), not clue.atoms), default=None)


def _guarded_count(item: Polynomial, trace: Trace, bounds: Bounds) -> Polynomial | None:
    """How many values of an id do any work. Results count first, then what is read."""
    for writes in (True, False):
        contexts = {
            a.context
            for a in trace.accesses
            if a.writes == writes and not a.array.startswith("shared ")
        }
        limits = [bounds.upper(item, facts_of(context)) for context in contexts]
        # `if (i == 0)` picks one work-item for a chore, and is no guard.
        if useful := [limit for limit in limits if limit and not index_arrays(limit)]:
            return bounds.largest(useful) + 1
    return None


def _row_length(item: Polynomial, trace: Trace) -> Polynomial | None:
    """`n` for the id `j` of `c[i * n + j]`. Results count first, then what is read."""
    own = variables(item)
    for access in sorted(trace.accesses, key=lambda access: not access.writes):
        for index in access.indices:
            unit = index.coefficient(own[-1])
            for other in variables(index) if unit and not variables(unit) else ():
                length, rest = divmod(index.coefficient(other), unit)
                if other not in own and not rest and length.atoms and not variables(length):
                    return Polynomial(tuple((monomial, 1) for monomial, _ in length.terms[:1]))
    return None


def _numbers_groups(
    usage: Usage, place: int, items: Mapping[tuple[str, int], Polynomial], trace: Trace
) -> bool:
    """Whether a whole group makes each result, so that a count of results is one of groups."""
    lane = items["local_id", place].atoms
    return "global_id" not in usage.queries[place] and not any(
        lane & index.atoms
        for access in trace.accesses
        if access.writes and not access.array.startswith("shared ")
        for index in access.indices
    )
