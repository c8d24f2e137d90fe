"""What loops cost, by rules of thumb. They only have to order the choices; trials decide."""

import math
from collections.abc import Iterator, Sequence

from cti.source.loops import nest
from cti.source.loops.nest import Access, Loop, Path
from cti.source.loops.statements import MATH_CALL
from cti_plugins.techniques.loops.work import Work

ADJACENT, NEAR, FAR = 1, 2, 8
WAIT_FOR_SUM, WAIT_FOR_NEIGHBOUR = 6, 10
START_OF_A_LOOP = 100
MAX_UNROLLED = 12


def stride(access: Access, counter: str) -> int:
    """0 for an access that stays where it is."""
    if not access.varies_with(counter):
        return 0
    *slow, last = access.indices
    if last is None or counter in access.steered_by or any(i and counter in i.atoms for i in slow):
        return NEAR if _is_in_short_row(access, counter) else FAR
    step = abs(last.coefficient(counter).constant or FAR)
    return ADJACENT if step == 1 and access.path.endswith("]") else NEAR if step <= 4 else FAR


def strided(accesses: Sequence[Access], counter: str) -> list[Access]:
    return list({a.element: a for a in accesses if stride(a, counter) == FAR}.values())


def of_a_pass(leaf: Loop, loop: Loop, trips: float) -> float:
    """With `loop` innermost around the leaf's statements."""
    found = nest.accesses(leaf.body)
    traffic = sum({access.element: stride(access, loop.counter) for access in found}.values())
    wait = waiting(found, loop)
    start = START_OF_A_LOOP * (1 + (wait == ADJACENT))
    return traffic + wait + MATH_CALL * calls(leaf, loop) + start / trips


def calls(leaf: Loop, loop: Loop) -> int:
    """Those of math functions that would stay in `loop`. A compiler hoists the others."""
    return sum(loop.counter in call for _, step in nest.steps(leaf.body) for call in step.calls)


def follows(accesses: Sequence[Access], outer: Loop, leaf: Loop) -> bool:
    """Whether the leaf works on other data in each pass of the outer loop."""
    own = outer.own - leaf.own
    return any(a.varies_with(outer.counter) or (a.root in own and a.writes) for a in accesses)


def waiting(accesses: Sequence[Access], loop: Loop) -> int:
    """What it costs that an iteration needs the result of the one before."""
    cost, own = 0, loop.own
    for write in (access for access in accesses if access.writes and access.root not in own):
        if not write.varies_with(loop.counter):
            cost = max(cost, ADJACENT if write.reduction else WAIT_FOR_SUM)
        elif any(_is_neighbour(write, other, loop.counter) for other in accesses):
            cost = WAIT_FOR_NEIGHBOUR
    return cost


def is_unrolled(loop: Loop) -> bool:
    """Whether compilers unroll it whole, with all that is in it."""
    return _unrolled_passes(loop) <= MAX_UNROLLED


def is_leaf(loop: Loop) -> bool:
    """Whether it is innermost, once the compiler has unrolled."""
    return all(map(is_unrolled, loop.loops))


def leaves(loop: Loop, path: Path = ()) -> Iterator[tuple[Path, Loop]]:
    if is_leaf(loop):
        yield path, loop
    for inner in loop.loops:
        if not is_unrolled(inner):
            yield from leaves(inner, (*path, loop))


def hot_leaves(loop: Loop, work: Work) -> list[tuple[Path, Loop]]:
    """Those below it, each with the loops from `loop` down to it."""
    return [(path, leaf) for path, leaf in leaves(loop) if path and work.is_hot(leaf)]


def arithmetic(loop: Loop) -> int:
    return sum(step.arithmetic for _, step in nest.steps(loop.body))


def footprints(loop: Loop, path: Path, work: Work) -> dict[Access, float]:
    """The bytes that one run of it sweeps in each array, by the access that sweeps most."""
    found: dict[tuple[str, str], tuple[float, Access]] = {}
    for inside, step in nest.steps((loop,)):
        counts = work.trips((*path, *inside))[len(path) :]
        for access in (a for a in step.accesses if a.varies_with(loop.counter)):
            moving = {o.counter: n for o, n in zip(inside, counts, strict=True)}
            spans = [
                _span(index.atoms if index else None, access, moving) for index in access.indices
            ]
            size = access.size_bytes * math.prod(spans)
            if size > found.get((access.root, access.path), (0,))[0]:
                found[access.root, access.path] = size, access
    return {access: size for size, access in found.values()}


def _span(atoms: set[str] | None, access: Access, trips: dict[str, float]) -> float:
    """`x[i + k]` sweeps what its longer loop does, and `a[500 * i + j]` what both do."""
    counts = [
        trips[name] for name in (access.steered_by if atoms is None else atoms) if name in trips
    ]
    is_flat = any(stride(access, name) == FAR for name in atoms or () if name in trips)
    return math.prod(counts) if is_flat and len(access.indices) == 1 else max(counts, default=1)


def _unrolled_passes(loop: Loop) -> float:
    length = (
        (loop.highs[0] - loop.lows[0]).constant if len(loop.lows) == len(loop.highs) == 1 else None
    )
    if length is None:
        return math.inf
    return (length // abs(loop.step) + 1) * max(map(_unrolled_passes, loop.loops), default=1)


def _is_in_short_row(access: Access, counter: str) -> bool:
    """As in `position[j][0]`."""
    *slow, row, column = (None, *access.indices)
    is_fixed = column is not None and column.constant in range(4)
    in_slow = any(index and counter in index.atoms for index in slow)
    return is_fixed and not in_slow and row is not None and row.coefficient(counter).constant == 1


def _is_neighbour(write: Access, other: Access, counter: str) -> bool:
    if other.element[:2] != write.element[:2] or other.indices == write.indices:
        return False
    return all(
        a is not None and b is not None and (a == b or (counter in a.atoms and not (a - b).atoms))
        for a, b in zip(write.indices, other.indices, strict=True)
    )
