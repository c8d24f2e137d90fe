"""The shapes that a trace's loops have: strides, stencils, reductions, recurrences and products."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from cti.source.analysis.affine import Affine, Symbol, accumulates, ancestry, dependents
from cti.source.analysis.trace import MAX_CYCLES, Access, Region

Stride = Literal["invariant", "unit_stride", "strided", "indirect"]


@dataclass(frozen=True)
class Step:
    """How an access moves from one iteration or work-item to the next."""

    access: Access
    kind: Stride
    bytes: float | None = None


def steps(accesses: Sequence[Access], along: Symbol) -> Iterator[Step]:
    """The fields of a record are unit-stride where together they leave no gap."""
    moving = dependents((access.address for access in accesses), along) - {along}
    for group in _by_terms(accesses).values():
        address = group[0].address
        stride = abs(address.factor(along))
        irregular = [symbol for symbol, _ in address.terms if symbol in moving]
        fields = {(a.address.constant % stride, a.size_bytes) for a in group} if stride else set()
        is_dense = sum(size for _, size in fields) >= stride
        for access in group:
            if irregular:
                yield Step(access, "indirect" if any(s.is_data for s in irregular) else "strided")
            elif not stride:
                yield Step(access, "invariant", 0)
            else:
                yield Step(access, "unit_stride" if is_dense else "strided", stride)


def stencil_points(accesses: Sequence[Access], axes: Collection[Symbol]) -> int:
    """The most neighbouring cells that are read from one array."""
    points = 1
    for group in _by_terms([access for access in accesses if not access.is_write]).values():
        address = group[0].address
        cell = min((abs(factor) for symbol, factor in address.terms if symbol in axes), default=0)
        if cell and not address.is_data:
            first = min(access.address.constant for access in group)
            points = max(points, len({(a.address.constant - first) // cell for a in group}))
    return points


def has_float_reduction(loop: Region) -> bool:
    return any(is_float and is_reduction for is_float, is_reduction in _cycles(loop))


def has_recurrence(loop: Region) -> bool:
    """Whether an iteration needs a result of an earlier one, other than a running total."""
    if not all(is_reduction for _, is_reduction in _cycles(loop)):
        return True
    for write, read in _feeds(loop):
        stride = write.address.factor(loop.counter)
        gap = write.address.constant - read.address.constant
        if stride and gap % stride == 0 and 0 < gap / stride < (loop.trips or math.inf) / 2:
            return True
    return False


def is_matrix_product(loop: Region, axes: Collection[Symbol]) -> bool:
    """Whether two operands share an axis that the result lacks, and each has one of its own."""

    def axes_of(access: Access) -> set[Symbol]:
        return {symbol for symbol, _ in access.address.terms if symbol in axes}

    kinds = {operation.kind for operation in loop.operations}
    if not ({"multiply", "add"} <= kinds or "integer" in kinds):
        return False
    written = {axis for access in loop.accesses if access.is_write for axis in axes_of(access)}
    reads = {frozenset(axes_of(access)) for access in loop.accesses if not access.is_write}
    return any(a & b - written and a - b and b - a for a, b in itertools.combinations(reads, 2))


def _cycles(loop: Region) -> Iterator[tuple[bool, bool]]:
    """For each value that depends on itself: whether it is a float, and whether a reduction."""
    writes = [access for access in loop.accesses if access.is_write]

    def is_reduction(value: Affine, earlier: Symbol, home: Affine | None = None) -> bool:
        stored_elsewhere = (write.value for write in writes if write.address != home)
        return accumulates(value, earlier) and earlier not in ancestry(stored_elsewhere, earlier)

    for carried in loop.carried:
        yield carried.is_float, is_reduction(carried.after, carried.before)
    for write, read in _feeds(loop):
        if write.address == read.address and not write.address.depends_on(loop.counter):
            yield write.is_float, is_reduction(write.value, _loaded(read), write.address)


def _feeds(loop: Region) -> Iterator[tuple[Access, Access]]:
    """Each write, with each read a constant away from it that its value depends on."""
    reads = _by_terms([access for access in loop.accesses if not access.is_write])
    updates = [a for a in loop.accesses if a.is_write and a.address.terms in reads]
    for write in updates[:MAX_CYCLES]:
        near = reads[write.address.terms]
        sources = ancestry([write.value], since=_loaded(near[0]))
        yield from ((write, read) for read in near if _loaded(read) in sources)


def _loaded(read: Access) -> Symbol:
    ((symbol, _),) = read.value.terms
    return symbol


def _by_terms(accesses: Sequence[Access]) -> dict[object, list[Access]]:
    """Those that lie a constant apart, in their order."""
    groups: dict[object, list[Access]] = {}
    for access in accesses:
        groups.setdefault(access.address.terms, []).append(access)
    return groups
