"""Searchers, which are asked and told and own no loop, and what they are given."""

import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from cti.codelet.expressions import Value
from cti.codelet.space import Point, Points, Space

DRAWS, ROUNDS = 64, 50


@dataclass(frozen=True)
class Experience:
    """The results of one other device, size or codelet, as points of this space."""

    points: Points
    """With -1 for a parameter that it did not have. They need not be allowed here."""
    costs: NDArray[np.float64]
    """Infinite for a failure."""

    @classmethod
    def of(
        cls, space: Space, results: Sequence[tuple[Mapping[str, Value], float | None]]
    ) -> "Experience | None":
        """Numbers that are not in a list count as the nearest, unless most results fit as is."""
        points = np.empty((len(results), len(space.names)), np.int32)
        fits = np.ones(len(results), bool)
        for axis, (name, values) in enumerate(space.values.items()):
            given = [parameters.get(name) for parameters, _ in results]
            places = {value: _nearest(value, values) for value in set(given)}
            points[:, axis] = [places[value] for value in given]
            strays = {value for value in places if value is not None and value not in values}
            fits &= [value not in strays for value in given] if strays else True
        costs = np.array([np.inf if cost is None else cost for _, cost in results])
        kept = fits | (2 * fits.sum() < len(results))
        return cls(points[kept], costs[kept]) if np.isfinite(costs[kept]).sum() > 1 else None


@dataclass(frozen=True)
class Task:
    space: Space
    seed: int
    history: Sequence[Experience] = ()


class Search(Protocol):
    """One search in progress. It may be asked again before it is told."""

    def ask(self) -> Point | None:
        """A point that it has been neither asked for nor told of; None when it has no more."""

    def tell(self, point: Point, cost: float | None) -> None:
        """A result, None for a failure. It may be one that was never asked for.

        Lower is better. A cost is a logarithm, so that a difference between two is a ratio.
        """


class Searcher(Protocol):
    def start(self, task: Task) -> Search:
        """The same task and results must give the same questions."""


class InOrder:
    """A search whose order is settled beforehand."""

    def __init__(self, points: Iterable[Point]) -> None:
        self._remaining = iter(points)
        self._told: set[Point] = set()

    def ask(self) -> Point | None:
        return next((point for point in self._remaining if point not in self._told), None)

    def tell(self, point: Point, cost: float | None) -> None:
        self._told.add(point)


class Trail:
    """The bookkeeping of a search that follows its results. A subclass gives `choose`."""

    def __init__(self, task: Task) -> None:
        self.space, self.random = task.space, np.random.default_rng(task.seed)
        self.costs: dict[Point, float] = {}
        """In the order told; infinite for a failure."""
        self.seen: set[Point] = set()
        """Asked for, or told of."""
        self.pending: set[Point] = set()
        """Asked for, and not yet told of."""
        self._ranking: list[Point] = []
        self._shuffled = shuffled(task.space, self.random)

    def choose(self) -> Point | None:
        """One that is not `seen`. With None, a random one is taken."""
        raise NotImplementedError

    def ask(self) -> Point | None:
        if (point := self.choose()) is None:
            point = next((point for point in self._shuffled if point not in self.seen), None)
        if point is not None:
            self.seen.add(point)
            self.pending.add(point)
        return point

    def tell(self, point: Point, cost: float | None) -> None:
        self.seen.add(point)
        self.pending.discard(point)
        if point in self.costs:
            self._ranking.remove(point)
        self.costs[point] = np.inf if cost is None else cost
        bisect.insort(self._ranking, point, key=self.costs.__getitem__)

    def best(self, count: int) -> list[Point]:
        """Of those told, the best first and failures last."""
        return self._ranking[:count]

    def any_unseen(self, points: Points) -> Point | None:
        rows = map(tuple, self.random.permutation(points).tolist())
        return next((point for point in rows if point not in self.seen), None)


def shuffled(space: Space, random: np.random.Generator) -> Iterator[Point]:
    """None twice. In a space too large to list, it ends when its draws find nothing new."""
    if space.listed is not None:
        yield from (tuple(row.tolist()) for row in random.permutation(space.listed))
        return
    given: set[Point] = set()
    idle = 0
    while idle < ROUNDS:
        drawn = dict.fromkeys(map(tuple, space.sample(random, DRAWS).tolist()))
        new = [point for point in drawn if point not in given]
        given.update(new)
        idle = 0 if new else idle + 1
        yield from new


def _nearest(value: Value | None, values: Sequence[Value]) -> int:
    if value in values:
        return values.index(value)
    if value is None or isinstance(value, str) or any(isinstance(v, str) for v in values):
        return -1
    return int(np.argmin(np.abs(np.arcsinh(np.array(values, float)) - np.arcsinh(float(value)))))
