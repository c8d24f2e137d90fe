"""Which statements touch the same memory in which iterations. isl answers, for every size."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cti.source.loops import linear, nest
from cti.source.loops.nest import Access, Loop, Path, Step
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial


@dataclass(frozen=True)
class Touch:
    """An access in its place under a loop."""

    access: Access
    step: Step
    inside: Path
    position: tuple[int, ...]
    """Its place in each body on the way down."""


@dataclass(frozen=True)
class Dependence:
    first: Touch
    second: Touch

    def __str__(self) -> str:
        first, second = (
            f"line {t.step.line} {'writes' if t.access.writes else 'reads'} "
            f"{t.access.typed or t.access.text or written_name(t.access.root)}"
            for t in (self.first, self.second)
        )
        return f"{first}, and in a later iteration {second}, which may be the same value"


Condition = Callable[[Touch, Touch], str | None]
"""What else must hold of a pair, in isl's syntax; None if the pair does not matter.

The first one's counters are s0, s1, … from the outermost loop on, and the second one's t0, t1, …
"""


def carried(path: Path, loop: Loop, condition: Condition = lambda *_: "true") -> Dependence | None:
    """A dependence from an iteration of `loop` to a later one, in one pass of those around it."""
    later = runs_before(len(path), loop, "s", "t")
    return _first(path, loop, loop.own, later, condition)


def within(path: Path, loop: Loop, condition: Condition) -> Dependence | None:
    """One inside an iteration of `loop`. The condition must see to the order of the two."""
    return _first(path, loop, set(), f"s{len(path)} = t{len(path)}", condition)


def between_threads(path: Path, loop: Loop) -> Dependence | tuple[tuple[str, str], ...]:
    """What keeps its iterations from running at once; or else its scalar sums, with operators."""
    scalars = defaultdict(list)
    for access in nest.accesses(loop.body):
        if not access.path and access.root not in loop.own:
            scalars[access.root].append(access)
    sums = {
        name: uses[0].reduction
        for name, uses in scalars.items()
        if uses[0].type and uses[0].reduction and len({use.reduction for use in uses}) == 1
    }
    later = runs_before(len(path), loop, "s", "t")
    found = _first(path, loop, loop.own | sums.keys(), later, lambda *_: "true", may_commute=False)
    return found or tuple(sums.items())


def can_meet(access: Access, other: Touch, path: Path, shared: int) -> bool:
    """Whether they can under `path`, while its first `shared` loops stand still."""
    return access.may_overlap(other.access) and _meet(
        access, other.access, path, (*path, *other.inside), shared, []
    )


def meet_across(first: Access, here: Path, second: Access, there: Path, depth: int) -> bool:
    """Whether the second can touch, in a later iteration of loop `depth`, what the first did."""
    return _meet(first, second, here, there, depth, [runs_before(depth, here[depth], "s", "t")])


def runs_before(depth: int, loop: Loop, earlier: str, later: str) -> str:
    return f"{earlier}{depth} {'<' if loop.step > 0 else '>'} {later}{depth}"


def never_negative(value: Polynomial, path: Path, given: dict[str, int] | None = None) -> bool:
    """Whether that holds in every iteration: for every size, or for the `given` ones."""
    ranges = linear.ranges(path)
    if (written := linear.expression(value, linear.counters(path), "s")) is None:
        return False
    fixed = (f"{linear.size(atom)} = {number}" for atom, number in (given or {}).items())
    return not linear.has_solution((linear.domain(ranges, "s"), f"{written} < 0", *fixed))


def touches(body: nest.Body, inside: Path = (), position: tuple[int, ...] = ()) -> Iterator[Touch]:
    for place, item in enumerate(body):
        if isinstance(item, Step):
            yield from (Touch(a, item, inside, (*position, place)) for a in item.accesses)
        else:
            deeper = (*inside, item) if isinstance(item, Loop) else inside
            yield from touches(item.body, deeper, (*position, place))


def _first(
    path: Path,
    loop: Loop,
    ignored: set[str],
    order: str,
    condition: Condition,
    may_commute: bool = True,
) -> Dependence | None:
    regions = defaultdict(list)
    for touch in touches(loop.body):
        if touch.access.root not in ignored:
            regions[touch.access.region].append(touch)
    for found in (found for found in regions.values() if any(t.access.writes for t in found)):
        for first, second in itertools.product(found, repeat=2):
            if may_commute and _commute(first.access, second.access):
                continue
            if _conflict(first.access, second.access) and (extra := condition(first, second)):
                here, there = ((*path, loop, *touch.inside) for touch in (first, second))
                if _meet(first.access, second.access, here, there, len(path), [order, extra]):
                    return Dependence(first, second)
    return None


def _conflict(first: Access, second: Access) -> bool:
    return (first.writes or second.writes) and first.may_overlap(second)


def _commute(first: Access, second: Access) -> bool:
    return first.reduction == second.reduction != "" and first.number == second.number


def _meet(
    first: Access, second: Access, here: Path, there: Path, shared: int, extra: list[str]
) -> bool:
    source, target = linear.counters(here), linear.counters(there)
    same = [f"s{depth} = t{depth}" for depth in range(shared)]
    if first.root == second.root and first.is_exact and second.is_exact:
        moving = {*source[shared:], *target[shared:]}
        for one, other in zip(first.indices, second.indices, strict=True):
            if one is None or other is None:
                continue
            if (
                one.offset != other.offset
                and one.varying == other.varying
                and moving.isdisjoint(one.atoms)
            ):
                return False  # The commonest answer, without isl.
            left, right = linear.expression(one, source, "s"), linear.expression(other, target, "t")
            if left is not None and right is not None:
                same.append(f"{left} = {right}")
    domains = linear.domain(linear.ranges(here), "s"), linear.domain(linear.ranges(there), "t")
    return linear.has_solution((*domains, *same, *extra))
