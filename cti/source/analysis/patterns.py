"""The shapes that a trace's loops have: strides, stencils, reductions, recurrences and products."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from cti.source.analysis.affine import Affine, Symbol, accumulates
from cti.source.analysis.trace import Access, Region

Stride = Literal["invariant", "unit_stride", "strided", "indirect"]


@dataclass(frozen=True)
class Step:
    """How an access moves from one iteration or work-item to the next."""

    access: Access
    kind: Stride
    bytes: float | None = None


def steps(accesses: Sequence[Access], along: Symbol) -> Iterator[Step]:
    """The fields of a record are unit-stride where together they leave no gap."""
    for group in _by_terms(accesses):
        address = group[0].address
        stride = abs(address.factor(along))
        irregular = [symbol for symbol, _ in address.terms if along in symbol.origins]
        fields = {(a.address.constant % stride, a.size_bytes) for a in group} if stride else set()
        for access in group:
            if irregular:
                yield Step(access, "indirect" if any(s.is_data for s in irregular) else "strided")
            elif not stride:
                yield Step(access, "invariant", 0)
            elif sum(size for _, size in fields) >= stride:
                yield Step(access, "unit_stride", stride)
            else:
                yield Step(access, "strided", stride)


def stencil_points(accesses: Sequence[Access], axes: Collection[Symbol]) -> int:
    """The most neighbouring cells that are read from one array."""
    points = 1
    for group in _by_terms([access for access in accesses if not access.is_write]):
        address = group[0].address
        cell = min((abs(factor) for symbol, factor in address.terms if symbol in axes), default=0)
        if cell and not address.is_data:
            offsets = [access.address.constant for access in group]
            points = max(points, len({(offset - min(offsets)) // cell for offset in offsets}))
    return points


def has_float_reduction(loop: Region) -> bool:
    return any(is_float and is_reduction for is_float, is_reduction in _cycles(loop))


def has_recurrence(loop: Region) -> bool:
    """Whether an iteration needs a result of an earlier one, other than a running total."""
    if not all(is_reduction for _, is_reduction in _cycles(loop)):
        return True
    for write, read in _feeds(loop):
        stride, gap = write.address.factor(loop.counter), write.address - read.address
        if stride and not gap.terms and gap.constant % stride == 0:
            distance = gap.constant / stride
            if 0 < distance < (loop.trips or float("inf")) / 2:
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
        is_seen = any(earlier in w.value.symbols for w in writes if w.address != home)
        return accumulates(value, earlier) and not is_seen

    for carried in loop.carried:
        yield carried.is_float, is_reduction(carried.after, carried.before)
    for write, read in _feeds(loop):
        if write.address == read.address and loop.counter not in write.address.symbols:
            ((earlier, _),) = read.value.terms
            yield write.is_float, is_reduction(write.value, earlier, write.address)


def _feeds(loop: Region) -> Iterator[tuple[Access, Access]]:
    """Each write, with each read that its value depends on."""
    reads = [access for access in loop.accesses if not access.is_write]
    for write in (access for access in loop.accesses if access.is_write):
        yield from ((write, read) for read in reads if read.value.symbols <= write.value.symbols)


def _by_terms(accesses: Sequence[Access]) -> list[list[Access]]:
    """Those that lie a constant apart."""
    groups = defaultdict(list)
    for access in accesses:
        groups[access.address.terms].append(access)
    return list(groups.values())
