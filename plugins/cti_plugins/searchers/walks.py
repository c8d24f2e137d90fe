"""Searches that go from a configuration to one that differs in a single parameter."""

import math

from cti.plugin.api import Point, Search, Task, Trail

HOT, COOLING, COOLING_TRIALS = 0.3, 0.97, 150


class Local:
    """Moves to the first neighbour that is better, and starts afresh where there is none."""

    def start(self, task: Task) -> Search:
        return _Walk(task, 0.0)


class Annealing:
    """Also moves to worse neighbours, less and less often, and then heats up again."""

    def start(self, task: Task) -> Search:
        return _Walk(task, HOT)


class _Walk(Trail):
    def __init__(self, task: Task, heat: float) -> None:
        super().__init__(task)
        self._heat = heat
        self._here: Point | None = None

    def choose(self) -> Point | None:
        chosen = None if self._here is None else self.any_unseen(self.space.neighbours(self._here))
        self._here = None if chosen is None else self._here
        return chosen

    def tell(self, point: Point, cost: float | None) -> None:
        super().tell(point, cost)
        temperature = self._heat * COOLING ** (len(self.costs) % COOLING_TRIALS)
        to_beat = math.inf if self._here is None else self.costs[self._here]
        if self.costs[point] < to_beat + temperature * self.random.exponential():
            self._here = point
