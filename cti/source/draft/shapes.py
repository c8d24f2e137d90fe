"""The shape that an array's accesses need, and the values that an index array may hold."""

import contextlib
import functools
import operator
from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass

from cti.codelet import expressions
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


def untiled(count: Polynomial, bounds: Bounds, ragged: Container[str] = ()) -> Polynomial:
    """`n` for `8 * (n // 8)`, which is no smaller.

    Tiles that are rounded up count as `n` too if they divide it now, but for the `ragged` ones.
    """
    for atom in sorted(count.atoms & bounds.divisions.keys(), key=lambda a: (-len(a), a)):
        (whole, tile), weight = bounds.divisions[atom], count.coefficient(atom)
        times, rest = divmod(weight, tile)
        if not rest and atom not in weight.atoms and bounds.value(times) > 0:
            whole = bounds.ceilings[atom] if atom not in ragged and divides(atom, bounds) else whole
            count += times * whole - weight * Polynomial.of(atom)
    return count


def divides(atom: str, bounds: Bounds) -> bool:
    """Whether it is a quotient that rounds up, and has no need to at the sizes in hand."""
    count = bounds.ceilings.get(atom)
    return count is not None and bounds.value(count) % bounds.value(bounds.divisions[atom][1]) == 0


def dimensions(needed: Polynomial, reach: Reach, is_flat: bool, bounds: Bounds) -> list[Polynomial]:
    """As a person would write them."""
    count = untiled(needed, bounds, ragged=needed.atoms)
    count = count if len(count.terms) == 1 else untiled(needed, bounds)
    return list(map(rounded, grouped(count, reach.strides, bounds) if is_flat else [count]))


def conditions(
    reach: Reach, is_flat: bool, bounds: Bounds, tuned: Collection[str]
) -> Iterator[str]:
    """What other sizes must satisfy, lest a last tile run past the `dimensions`.

    A last tile that is left out matters too, if its size is `tuned`: results would differ by that.
    """
    if (needed := extent(reach, bounds)) is None:
        return
    room = functools.reduce(operator.mul, dimensions(needed, reach, is_flat, bounds))
    for atom in sorted(atom for atom in needed.atoms if divides(atom, bounds)):
        excess = untiled(needed, bounds, ragged=[atom]) - room
        if max(bounds.value(excess), bounds.nearby(excess)) > 0:
            count, tile = bounds.ceilings[atom], bounds.divisions[atom][1]
            yield f"{count.as_factor()} % {tile.as_factor()} == 0"
    for atom in sorted(needed.atoms & bounds.divisions.keys() - bounds.ceilings.keys()):
        count, tile = bounds.divisions[atom]
        is_tuned = any(name in tuned for name in expressions.parse(str(tile)).names)
        is_size = not count.offset and any(name not in tuned for name in count.atoms)
        if is_tuned and is_size and bounds.value(count) % bounds.value(tile) == 0:
            yield f"{count.as_factor()} % {tile.as_factor()} == 0"


def covering(formulas: Sequence[Polynomial], bounds: Bounds) -> Polynomial:
    """One that is as large as each, at other sizes too: `max(m, n)` unless one of them will do."""
    names = sorted({n for f in formulas for a in f.atoms for n in expressions.parse(a).names})
    grown = [
        {**bounds.scope, **{name: int(bounds.scope[name]) * times + more for name in chosen}}
        for chosen in (names, *([name] for name in names))
        for times, more in ((1, 1), (3, 0), (1000, 7))
    ]
    kept = [bounds.largest(formulas)]
    for scope in grown if len(set(formulas)) > 1 else ():
        with contextlib.suppress(expressions.ExpressionError):
            best = max([*kept, *formulas], key=functools.partial(bounds.value, scope=scope))
            kept += [best] * (best not in kept)
    return kept[0] if len(kept) == 1 else Polynomial.of(f"max({', '.join(map(str, kept))})")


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
