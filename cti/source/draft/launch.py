"""A kernel's launch, from the guards on its ids and the indices that they make."""

import math
import re
from collections.abc import Iterator, Mapping

from cti.source import build, tree
from cti.source import model as m
from cti.source.draft import guesses
from cti.source.draft.accesses import Access, Trace, facts_of
from cti.source.draft.bounds import Bounds, index_arrays, variables
from cti.source.draft.inference import Inference
from cti.source.draft.work_items import Usage
from cti.source.polynomial import Polynomial

USUAL_GROUPS = {1: (256,), 2: (16, 16), 3: (8, 8, 4)}
GROUP_NAMES = "(block|local|(work_?)?group|wg)_?(size|dim)"
ONE = Polynomial.of(1)
MIN_GROUP = 8
"""A loop with a smaller constant step does not step over a group."""


def solve(found: Inference) -> None:
    rank = len(found.total or found.local or found.usage.queries)
    places = range(min(rank, len(found.usage.queries)))
    grouped = list(filter(found.usage.has_groups, places))
    named = [_named_group(found, place, "block_size") for place in range(min(rank, 3))]
    if not found.local and (grouped or any(named) or found.source.language == "cuda"):
        usual = [1] * len(named) if any(named) else USUAL_GROUPS[min(rank, 3)]
        found.local = [size or Polynomial.of(n) for size, n in zip(named, usual, strict=True)]
        for place in grouped:
            queries = found.usage.queries[place]
            if not queries & {"local_id", "global_id"}:
                found.local[place] = ONE
            elif size := named[place] or _group_size(found, place) or _named_group(found, place):
                found.local[place] = size
            elif not queries & {"local_size", "global_id"}:
                found.unknown_group = True
        found.retrace()
    if not found.total:
        found.total = [_count(found, place) if place in places else ONE for place in range(rank)]
        _count_unguarded(found, [place for place in places if found.total[place] is None])
        found.retrace()


def written(extent: Polynomial | None) -> int | str:
    if extent is None:
        return 1
    return str(extent) if extent.constant is None else extent.constant


def _named_group(found: Inference, place: int, stem: str = GROUP_NAMES) -> Polynomial | None:
    """The parameter that sets it by convention, as Kernel Tuner's `block_size_x` does."""
    is_line = len(found.usage.queries) == 1 and stem == GROUP_NAMES
    pattern = f"{stem}(_?{'xyz'[place]}){'?' * is_line}"
    names = (name for name in found.options.parameters if re.fullmatch(pattern, name, re.I))
    return next(map(Polynomial.of, names), None)


def _count_unguarded(found: Inference, places: list[int]) -> None:
    """An id runs along a row if an index shows its length, and else along a size left over."""
    items = found.outside.work_items
    for place in places:
        if length := _row_length(items["global_id", place], found):
            found.total[place] = _items_for(length, _span(found, place), found, place)
    places = [place for place in places if found.total[place] is None]
    sizes = found.idle_sizes
    if len(every := [*found.size_of.values(), *found.spare_sizes]) == 1:
        sizes = every * len(places)
    if len(sizes) == len(places):
        for place, size in zip(places, sizes, strict=True):
            group = (found.local[place] if found.local else None) or ONE
            counts_groups = _numbers_groups(found.usage, place, items, found.trace)
            found.total[place] = (
                group * Polynomial.of(size)
                if counts_groups
                else _items_for(Polynomial.of(size), _span(found, place), found, place)
            )


def _group(found: Inference, place: int) -> Polynomial:
    """The work-items that count as one step of the id's first variable."""
    size = found.local[place] if found.local and found.usage.has_groups(place) else None
    return size or ONE


def _span(found: Inference, place: int) -> Polynomial:
    """How many results such a group makes along a dimension."""
    own = variables(found.outside.work_items["global_id", place])
    for index in (index for access in _results(found.trace) for index in access.indices):
        if (unit := index.coefficient(own[-1])) and not variables(unit):
            span, rest = divmod(index.coefficient(own[0]), unit)
            if span and not rest and not variables(span):
                tuned = [atom for atom in unit.terms[0][0] if _is_tuned(atom, found)]
                return math.prod(map(Polynomial.of, tuned), start=span)
    return _group(found, place)


def _items_for(count: Polynomial, span: Polynomial, found: Inference, place: int) -> Polynomial:
    """The launch is rounded up to whole groups anyway, so `n` will do for `4 * ceil(n / 4)`."""
    each, rest = divmod(span, group := _group(found, place))
    return found.bounds.ceiling(count, span) * group if rest else found.bounds.ceiling(count, each)


def _is_tuned(atom: str, found: Inference) -> bool:
    return guesses.names([Polynomial.of(atom)]) <= found.options.parameters.keys()


def _results(trace: Trace) -> list[Access]:
    return [a for a in trace.accesses if a.writes and not a.array.startswith("shared ")]


def _count(found: Inference, place: int) -> Polynomial | None:
    queries, size = found.usage.queries[place], found.local[place] if found.local else None
    items, bounds = found.outside.work_items, found.bounds
    if not queries:
        return ONE
    if "global_id" in queries or size is None:
        count = _guarded_count(items["global_id", place], found.trace, bounds)
    elif "group_id" not in queries:
        return size
    elif count := _guarded_count(items["group_id", place], found.trace, bounds):
        count = _in_groups(count, found, place)
    return count and bounds.ceiling(count, _sweeps(found, place))


def _in_groups(groups: Polynomial, found: Inference, place: int) -> Polynomial:
    """The work-items in so many groups."""
    for atom in groups.atoms & found.bounds.divisions.keys():
        if groups - 1 == Polynomial.of(atom):
            last, span = found.bounds.divisions[atom]
            return _items_for(last + 1, span, found, place)
    return groups * _group(found, place)


def _sweeps(found: Inference, place: int) -> Polynomial:
    """`tile` for `x[i + k * get_global_size(0)]` in a loop over `k < tile`."""
    items = found.outside.work_items
    grids = items["global_size", place], items["num_groups", place] * items["local_size", place]
    for access in _results(found.trace):
        for loop in (frame.counter for frame in access.context if frame.counter):
            steps = (index.coefficient(*loop.variable.atoms) for index in access.indices)
            is_counted = not loop.first and loop.step == ONE and not variables(loop.last)
            if is_counted and any(step in grids for step in steps):
                return loop.last + 1
    return ONE


def _shared_extent(found: Inference, array: str, place: int) -> Polynomial | None:
    for declaration in tree.find(found.reached, m.Declare):
        of = declaration.variable.type
        if array == f"shared {declaration.variable.name}" and isinstance(of, m.Array):
            extent = (
                build.whole(of.dimensions[place].extent) if place < len(of.dimensions) else None
            )
            written = found.source.text(declaration.variable.span).split("[")[1:]
            words = re.findall(r"\w+", "".join(written[place : place + 1]))
            named = (w for w in words if list(found.options.parameters.get(w, ()))[:1] == [extent])
            return Polynomial.of(next(named, extent or 0)) or None
    return None


def _group_size(found: Inference, dimension: int) -> Polynomial | None:
    """The one that the source is written for, if its indices tell."""
    trace, bounds, items = found.trace, found.bounds, found.outside.work_items
    lane, group = items["local_id", dimension], items["group_id", dimension]
    (own,), (block,) = variables(lane), variables(group)

    def is_part(step: Polynomial, span: Polynomial) -> bool:
        if variables(step) or bounds.value(step) < (1 if step.atoms else 2):
            return False
        divided = (bounds.divisions.get(atom, (None,))[0] for atom in step.atoms)
        return any(part and not divmod(span, part)[1] for part in (step, *divided))

    def clues() -> Iterator[Polynomial]:
        for access in trace.accesses:
            counters = [frame.counter for frame in access.context if frame.counter]
            yield from (c.step for c in counters if c.first == lane and c.step.constant != 1)
            passes = {
                variables(c.variable)[0]: c.first + c.step * c.variable
                for c in counters
                if c.step.constant not in range(MIN_GROUP) and not variables(c.step)
            }
            for written in (*access.indices, *facts_of(access.context)):
                formula = written.substituted(passes)
                if {own, block} <= formula.atoms and bounds.value(unit := formula.coefficient(own)):
                    span, left = divmod(formula.coefficient(block), unit)
                    steps = (divmod(formula.coefficient(name), unit) for name in variables(formula))
                    yield from (
                        s for s, rest in steps if not rest and not left and is_part(s, span)
                    )
            for place, index in enumerate(access.indices):
                if index == lane and (extent := _shared_extent(found, access.array, place)):
                    yield extent

    fixed = [clue for clue in clues() if not variables(clue)]
    # Where a tile is 1 at first, only its other values tell `size * tile` from `size`.
    return min(
        fixed,
        key=lambda clue: (bounds.value(clue), not clue.atoms, bounds.nearby(clue)),
        default=None,
    )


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


def _row_length(item: Polynomial, found: Inference) -> Polynomial | None:
    """`n` for the id `j` of `c[i * n + j]`. Results count first, then what is read."""
    own = variables(item)
    for access in sorted(found.trace.accesses, key=lambda access: not access.writes):
        for index in access.indices:
            unit = index.coefficient(own[-1])
            unit = unit.substituted(
                {a: ONE for a in unit.atoms if a[0] != "#" and _is_tuned(a, found)}
            )
            for other in variables(index) if unit and not variables(unit) else ():
                length, rest = divmod(index.coefficient(other), unit)
                if other in own or rest or not length or variables(length):
                    continue
                if sizes := tuple(a for a in length.terms[0][0] if not _is_tuned(a, found)):
                    return Polynomial(((sizes, 1),))
    return None


def _numbers_groups(
    usage: Usage, place: int, items: Mapping[tuple[str, int], Polynomial], trace: Trace
) -> bool:
    """Whether a whole group makes each result, so that a count of results is one of groups."""
    lane = items["local_id", place].atoms
    return "global_id" not in usage.queries[place] and not any(
        lane & index.atoms for access in _results(trace) for index in access.indices
    )
