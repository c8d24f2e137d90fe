"""How many work-items a kernel needs, from the guards on their ids."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cti.source import model as m
from cti.source import tree
from cti.source.draft.accesses import Trace, facts_of
from cti.source.draft.bounds import Bounds, index_arrays, variables
from cti.source.draft.polynomial import Polynomial

USUAL_GROUPS = {1: (256,), 2: (16, 16), 3: (8, 8, 4)}

Extents = Sequence[Polynomial | None]


@dataclass(frozen=True)
class Usage:
    """Which work-item functions a kernel calls, in each dimension."""

    queries: tuple[set[str], ...]

    @staticmethod
    def of(functions: tuple[m.Function, ...]) -> "Usage":
        items = tree.find(functions, m.WorkItem)
        rank = max((item.dimension + 1 for item in items), default=1)
        return Usage(
            tuple({i.query for i in items if i.dimension == d} for d in range(min(rank, 3)))
        )

    def has_groups(self, dimension: int) -> bool:
        return bool(self.queries[dimension] & {"group_id", "local_id"})


def work_items(
    usage: Usage, total: Extents, local: Extents, bounds: Bounds
) -> dict[tuple[str, int], Polynomial]:
    """An extent that is not known yet sets no limit."""
    items: dict[tuple[str, int], Polynomial] = {}
    for place, (count, size) in enumerate(zip(total, local, strict=True)):
        groups = None
        if count and size:
            even = bounds.value(count) % bounds.value(size) == 0
            groups = bounds.floor(count if even else count + size - 1, size)
            count = count if even else groups * size
        group = bounds.variable(0, groups - 1 if groups else None)
        lane = bounds.variable(0, size - 1 if size else None)
        composed = size and place < len(usage.queries) and usage.has_groups(place)
        found = {
            "group_id": group,
            "local_id": lane,
            "global_id": group * size + lane
            if composed and size
            else bounds.variable(0, count - 1 if count else None),
            "global_size": count or bounds.variable(1),
            "local_size": size or bounds.variable(1),
            "num_groups": groups or bounds.variable(1),
        }
        items |= {(query, place): value for query, value in found.items()}
    return items


def group_size(
    lane: Polynomial,
    group: Polynomial,
    trace: Trace,
    shared: Callable[[str, int], Polynomial | None],
    bounds: Bounds,
) -> Polynomial | None:
    """The one that the source is written for, if its indices tell."""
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
                if index == lane and (extent := shared(access.array, place)):
                    yield extent

    found = [clue for clue in clues() if not variables(clue)]
    return min(found, key=lambda clue: (bounds.value(clue), not clue.atoms), default=None)


def count(item: Polynomial, trace: Trace, bounds: Bounds) -> Polynomial | None:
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


def row_length(item: Polynomial, trace: Trace) -> Polynomial | None:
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


def numbers_groups(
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
