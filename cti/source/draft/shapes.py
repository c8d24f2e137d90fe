"""The shape that an array's accesses need, and the values that an index array may hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cti.source.draft.accesses import Access, facts_of
from cti.source.draft.bounds import Bounds, index_arrays, variables
from cti.source.polynomial import Polynomial

MAX_HALO = 8


@dataclass(frozen=True)
class Reach:
    """The largest values of one of an array's indices."""

    direct: list[Polynomial]
    indirect: list[Polynomial]
    """Those that depend on an index array."""
    strides: set[Polynomial]
    is_complete: bool
    starts_early: bool
    """Whether it seems to get negative."""


def reaches(accesses: Sequence[Access], rank: int, bounds: Bounds) -> list[Reach]:
    found = []
    for place in range(rank):
        uses = {(a.indices[place], a.context) for a in accesses if len(a.indices) == rank}
        limits = {bounds.upper(index, facts_of(context)) for index, context in uses}
        known = sorted((limit for limit in limits if limit is not None), key=str)
        indirect = [limit for limit in known if index_arrays(limit)]
        sure = ((i, c) for i, c in uses if all(frame.counter for frame in c) and not indirect)
        lows = (bounds.lower(index, facts_of(context)) for index, context in sure)
        steps = {index.coefficient(name) for index, _ in uses for name in variables(index)}
        strides = {s if bounds.value(s) > 0 else -s for s in steps if not variables(s)}
        found.append(
            Reach(
                [limit for limit in known if not index_arrays(limit)],
                indirect,
                # A diagonal steps by n + 1 through rows of n.
                {s for s in strides if not (s.atoms and s.offset and s - s.offset in strides)},
                None not in limits,
                any(low and not index_arrays(low) and bounds.value(low) < 0 for low in lows),
            )
        )
    return found


def extent(reach: Reach, bounds: Bounds) -> Polynomial | None:
    if not reach.direct:
        return None
    needed = bounds.largest(reach.direct) + 1
    # `x[0]` beside `x[column[k]]` says nothing about the length.
    only_a_sample = needed.constant == 1 and (reach.indirect or not reach.is_complete)
    return None if only_a_sample else bounds.largest([needed, Polynomial.of(1)])


def grouped(count: Polynomial, strides: set[Polynomial], bounds: Bounds) -> list[Polynomial]:
    """`rows * columns` elements as [rows, columns], if some index steps by `columns`."""
    for stride in sorted(strides, key=lambda stride: (-bounds.value(stride), str(stride))):
        rows, rest = divmod(count - 1, stride) if bounds.value(stride) > 1 else (None, count)
        if rows is None or not rows.atoms | stride.atoms or (rest.atoms and not stride.atoms):
            continue
        if "//" in str(rows):  # Tiles are no dimension of the data.
            continue
        spill = bounds.value(rest) // bounds.value(stride)
        if (
            rows
            and bounds.value(rows) + spill >= 0
            and (rest.constant is not None or abs(spill) <= MAX_HALO)
        ):
            return [rows + spill + 1, *grouped(stride, strides - {stride}, bounds)]
    return [count]


def rounded(extent: Polynomial) -> Polynomial:
    """`n` for `n - 1`: a stencil leaves out the rim of an array that is `n` long all the same."""
    whole = extent - extent.offset
    return whole if -MAX_HALO <= extent.offset < 0 and str(whole).isidentifier() else extent


def index_limits(
    reach: Reach, room: Polynomial, bounds: Bounds
) -> Iterator[tuple[str, Polynomial]]:
    """The index arrays, each with the largest value that stays within `room` elements."""
    for limit in reach.indirect:
        arrays = index_arrays(limit)
        weights = {array: limit.coefficient(f"@{array}") for array in arrays}
        rest = limit - sum((w * Polynomial.of(f"@{a}") for a, w in weights.items()), Polynomial())
        weight = sum(weights.values(), Polynomial())
        if not index_arrays(weight) and bounds.value(weight) > 0:
            free = room - 1 - rest
            quotient, left = divmod(free, weight)
            spill = bounds.value(left) // bounds.value(weight)
            largest = (
                quotient + spill if quotient and abs(spill) <= 1 else bounds.floor(free, weight)
            )
            yield from ((array, largest) for array in arrays)
