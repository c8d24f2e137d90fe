"""Which statements touch the same memory in which iterations. isl answers, for every size."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import islpy

from cti.source.loops import nest
from cti.source.loops.nest import Access, Loop, Path, Step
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
            f"{t.access.text or t.access.root}"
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


def runs_before(depth: int, loop: Loop, earlier: str, later: str) -> str:
    return f"{earlier}{depth} {'<' if loop.step > 0 else '>'} {later}{depth}"


def never_negative(value: Polynomial, path: Path, given: dict[str, int] | None = None) -> bool:
    """Whether that holds in every iteration: for every size, or for the `given` ones."""
    system = _System()
    names = system.enter(path, "s")
    if (written := system.linear(value, names)) is None:
        return False
    fixed = (f"{p} = {given[a]}" for a, p in system.sizes.items() if given and a in given)
    return not system.has_solution([f"{written} < 0", *fixed])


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
    if _stay_apart(first, second, {loop.counter for loop in (*here[shared:], *there[shared:])}):
        return False
    system = _System()
    source, target = system.enter(here, "s"), system.enter(there, "t")
    same = [f"s{depth} = t{depth}" for depth in range(shared)]
    if first.root == second.root and first.is_exact and second.is_exact:
        for one, other in zip(first.indices, second.indices, strict=True):
            left, right = system.linear(one, source), system.linear(other, target)
            if left is not None and right is not None:
                same.append(f"{left} = {right}")
    return system.has_solution([*same, *extra])


def _stay_apart(first: Access, second: Access, moving: set[str]) -> bool:
    """The commonest answer, without isl: in some dimension they stand a constant apart."""
    if not (first.root == second.root and first.is_exact and second.is_exact):
        return False
    return any(
        one is not None and other is not None and not one.atoms & moving and (one - other).constant
        for one, other in zip(first.indices, second.indices, strict=True)
    )


class _System:
    """Linear constraints. What is not linear is left out, which can only add solutions."""

    def __init__(self) -> None:
        self.sizes: dict[str, str] = {}
        self._counters: list[str] = []
        self._constraints: list[str] = []

    def enter(self, path: Path, letter: str) -> dict[str, str]:
        names: dict[str, str] = {}
        for depth, loop in enumerate(path):
            counter = f"{letter}{depth}"
            for bounds, relation in ((loop.lows, ">="), (loop.highs, "<=")):
                known = filter(None, (self.linear(bound, names) for bound in bounds))
                self._constraints += [f"{counter} {relation} {bound}" for bound in known]
            names[loop.counter] = counter
            self._counters.append(counter)
        return names

    def linear(self, value: Polynomial | None, counters: dict[str, str]) -> str | None:
        if value is None:
            return None
        terms = [str(value.offset)]
        for atoms, factor in value.terms:
            if len(atoms) > 1 and not counters.keys().isdisjoint(atoms):
                return None
            if atom := "*".join(atoms):
                name = counters.get(atom) or self.sizes.setdefault(atom, f"p{len(self.sizes)}")
                terms.append(f"{'-' if factor < 0 else '+'} {abs(factor)}{name}")
        return " ".join(terms)

    def has_solution(self, extra: Iterable[str]) -> bool:
        variables = ", ".join([*self.sizes.values(), *self._counters])
        constraints = " and ".join(f"({c})" for c in (*self._constraints, *extra, "true"))
        return _is_satisfiable(f"{{ [{variables}] : {constraints} }}")


@functools.lru_cache(maxsize=10_000)
def _is_satisfiable(written: str) -> bool:
    return not islpy.Set(written).is_empty()
