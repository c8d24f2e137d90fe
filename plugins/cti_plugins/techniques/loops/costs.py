"""What an iteration would cost with a given loop innermost. It only has to order the choices."""

from collections.abc import Collection, Sequence

from cti.source.loops.nest import Access, Loop
from cti.source.polynomial import Polynomial

ADJACENT, NEAR, FAR = 1, 2, 8
WAIT_FOR_SUM, WAIT_FOR_NEIGHBOUR = 6, 10


def stride(access: Access, counter: str) -> int:
    """0 for an access that stays where it is."""
    if not access.varies_with(counter):
        return 0
    *slow, last = access.indices
    if last is None or counter in access.steered_by or any(i and counter in i.atoms for i in slow):
        return FAR
    step = abs(last.coefficient(counter).constant or FAR)
    return ADJACENT if step == 1 and access.path.endswith("]") else NEAR if step <= 4 else FAR


def traffic(accesses: Sequence[Access], counter: str) -> int:
    return sum({access.element: stride(access, counter) for access in accesses}.values())


def waiting(
    accesses: Sequence[Access], counter: str, private: Collection[str], may_reorder_sums: bool
) -> int:
    """What it costs that an iteration needs the result of the one before."""
    cost = 0
    for write in (access for access in accesses if access.writes and access.root not in private):
        if not write.varies_with(counter):
            is_free = write.reduction and (may_reorder_sums or not write.is_float)
            cost = max(cost, ADJACENT if is_free else WAIT_FOR_SUM)
        elif any(_is_neighbour(write, other, counter) for other in accesses):
            cost = WAIT_FOR_NEIGHBOUR
    return cost


def is_short(loop: Loop) -> bool:
    """Whether compilers unroll it whole."""
    length = loop.highs[0] - loop.lows[0] if loop.is_counted else Polynomial.of("unknown")
    return length.constant is not None and length.constant < 9


def _is_neighbour(write: Access, other: Access, counter: str) -> bool:
    if other.element[:2] != write.element[:2] or other.indices == write.indices:
        return False
    return all(
        a is not None and b is not None and (a == b or (counter in a.atoms and not (a - b).atoms))
        for a, b in zip(write.indices, other.indices, strict=True)
    )
