"""Genetic search."""

import numpy as np

from cti.plugin.api import Point, Search, Task, Trail

POPULATION, LITTER, MUTATION = 16, 32, 0.15


class Genetic:
    """Crosses and mutates the best configurations so far."""

    def start(self, task: Task) -> Search:
        return _Breeding(task)


class _Breeding(Trail):
    def choose(self) -> Point | None:
        if len(self.costs) < POPULATION:
            return None
        fittest = np.array(self.best(POPULATION))
        winners = self.random.integers(POPULATION, size=(2, 2, LITTER)).min(axis=0)
        mothers, fathers = fittest[winners]
        children = np.where(self.random.random(mothers.shape) < 0.5, mothers, fathers)
        mutates = self.random.random(mothers.shape) < MUTATION
        children = np.where(mutates, self.space.sample(self.random, LITTER), children)
        return self.any_unseen(self.space.allowed(children))
