"""Choosing the next point: by history at first, and then by its expected improvement."""

import itertools

import numpy as np
from numpy.typing import NDArray
from scipy import special
from threadpoolctl import ThreadpoolController

from cti.plugin.api import Point, Points, Task, Trail
from cti_plugins.searchers.model.likeness import Floats, Likeness
from cti_plugins.searchers.model.memory import Memory
from cti_plugins.searchers.model.regression import Regression

AT_RANDOM, BY_HISTORY = 5, 3
TRUSTED, DOUBTED = 12, 32
"""After so many trials history has every second turn, and then every fourth."""
MAX_WEIGHED, FRESH, KEPT = 8000, 1000, 1500
MAX_LEARNED = 240
FAILED = 0.2
"""A failure counts as this quantile of what worked."""


class Choosing(Trail):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._likeness = Likeness(task.space)
        self._memory = Memory(task.history, self._likeness)
        self._informed, self._naive = Regression(self._likeness), Regression(self._likeness)
        self._threads = ThreadpoolController()
        listed = task.space.listed
        self._is_whole = listed is not None and len(listed) <= MAX_WEIGHED
        self._favourites = (
            [] if self._is_whole else [*map(task.space.allowed, self._memory.favourites())]
        )
        start = listed if listed is not None and self._is_whole else self._some(MAX_WEIGHED // 2)
        self._weigh(start)
        self._promising = self._points[:KEPT]

    def choose(self) -> Point | None:
        # A library's idle threads spin, and would disturb the timing that follows.
        with self._threads.limit(limits=1):
            works = any(map(self._may_work, self.best(1)))
            if self._memory and (len(self.seen) < BY_HISTORY or not works):
                return self._top(self._coverage()) if len(self.seen) < TRUSTED else None
            if not works or len(self.costs) < (2 if self._memory else AT_RANDOM):
                return None
            if not self._is_whole:
                self._renew()
            count = len(self.seen) + 1
            period = 1 if count <= TRUSTED else 2 if count <= DOUBTED else 4
            is_informed = bool(self._memory) and count % period == 0
            if is_informed and count % max(4, 2 * period) == 0:
                # An earlier search's favourite: a model smooths such single points away.
                return self._top(self._merits[:, self._most_alike()])
            scores = self._improvement(informed=is_informed)
            if not self._is_whole:
                self._promising = self._points[np.argsort(-scores)[:KEPT]]
            return self._top(scores)

    def _coverage(self) -> Floats:
        """How much better the earlier searches would have done, had they tried it as well."""
        tried = self._memory.merits(self._rows([p for p in self.seen if self._may_work(p)]))
        gains = np.maximum(self._merits - tried.max(axis=0, initial=0), 0)
        return np.asarray(gains.mean(axis=1) + 1e-3 * self._merits.mean(axis=1))

    def _most_alike(self) -> int:
        """One of the earlier searches: the better it has foretold the results, the likelier."""
        told = list(dict.fromkeys([*reversed(self._latest(MAX_LEARNED)), *self.best(1)]))
        costs = np.array([self.costs[point] for point in told])
        errors = self._memory.merits(self._rows(told)) - np.exp(costs.min() - costs)[:, None]
        odds = (errors.var(axis=0) + 1e-6) ** -2.0
        return int(self.random.choice(len(odds), p=odds / odds.sum()))

    def _latest(self, count: int) -> list[Point]:
        return [*itertools.islice(reversed(self.costs), count)]

    def _may_work(self, point: Point) -> bool:
        return bool(np.isfinite(self.costs.get(point, 0)))

    def _improvement(self, *, informed: bool) -> Floats:
        """Points that are still being tried count as average, so that a batch spreads out."""
        half = MAX_LEARNED // 2
        told = list(dict.fromkeys([*self.best(half), *self._latest(half)]))
        costs = np.array([self.costs[point] for point in told])
        values = np.exp(costs.min() - costs)
        values[np.isinf(costs)] = np.quantile(values[np.isfinite(costs)], FAILED)
        values = (values - values.mean()) / (values.std() + 1e-9)
        pending = sorted(self.pending)
        points, values = self._rows([*told, *pending]), np.append(values, [0.0] * len(pending))
        if informed:
            clues, all_clues = _clues(self._memory.merits(points)), _clues(self._merits)
        else:
            clues, all_clues = (
                np.zeros((len(own), 0), np.float32) for own in (points, self._points)
            )
        regression = self._informed if informed else self._naive
        lead, all_lead = (c[:, :1].sum(axis=1) for c in (clues, all_clues))
        regression.fit(self._likeness.codes(points), clues, values - lead)
        mean, deviation = regression.predict(self._codes, all_clues)
        ahead = (mean + all_lead - values.max()) / deviation
        bell = np.exp(-(ahead**2) / 2) / np.sqrt(2 * np.pi)
        return np.asarray(deviation * (ahead * special.ndtr(ahead) + bell))

    def _top(self, scores: Floats) -> Point | None:
        best: NDArray[np.intp] = np.argsort(-scores)[: len(self.seen) + 1]
        rows = (tuple(row.tolist()) for row in self._points[best])
        return next((point for point in rows if point not in self.seen), None)

    def _renew(self) -> None:
        """Where not all points can be weighed: the promising ones, their neighbours, and others."""
        centres = [*self.best(3), *map(tuple, self._promising[:3].tolist())]
        near = np.vstack([self.space.neighbours(centre) for centre in centres])
        some_near = self.random.permutation(near)[:FRESH]
        self._weigh(np.vstack([self._promising, some_near, self._some(FRESH)]))

    def _weigh(self, points: Points) -> None:
        distinct = np.unique(np.vstack([points, *self._favourites]), axis=0)
        self._points = self.random.permutation(distinct)
        self._codes = self._likeness.codes(self._points)
        self._known_merits: Floats | None = None

    @property
    def _merits(self) -> Floats:
        """Of the points that are weighed. Most turns do without history, and so without these."""
        if self._known_merits is None:
            self._known_merits = self._memory.merits(self._points)
        return self._known_merits

    def _some(self, count: int) -> Points:
        return self.space.sample(self.random, count)

    def _rows(self, points: list[Point]) -> Points:
        return np.array(points, np.int32).reshape(len(points), len(self.space.names))


def _clues(merits: Floats) -> Floats:
    """The earlier searches' mean opinion, and how each departs from that."""
    mean = merits.mean(axis=1, keepdims=True)
    return np.hstack([4 * mean, 4 * (merits - mean)])
