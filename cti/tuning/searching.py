"""The loop of every search that can wait for its results: ask, try, tell, until a goal is met."""

import itertools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from cti import host
from cti.codelet.expressions import Value
from cti.codelet.space import Configuration, Space
from cti.tuning.goals import Goal, Stop
from cti.tuning.results import Tried
from cti.tuning.search import Experience, InOrder, Search, Searcher, Task

T = TypeVar("T", bound=Tried)

DEFAULT_BUDGET = 200
FINALISTS = 3
MAX_AHEAD, AHEAD_FOR_A_CPU, TRIALS_FOR_ONE_MORE_AHEAD = 64, 8, 6
WEIGHTS = (1.0, 0.0, 0.5, 0.8, 0.2)
"""Of the first of two objectives, in turn."""


def usual_strategy(stop: Stop, covers_space: bool, has_history: bool) -> str:
    """Where all will be tried and nothing is known, the order matters less than compiling ahead."""
    return "exhaustive" if covers_space and not (stop.is_early or has_history) else "model"


@dataclass
class Searching(Generic[T]):
    searcher: Searcher
    seed: int
    goal: Goal
    stop: Stop
    budget: int
    evaluate: Callable[[Configuration], T | None]
    """It may give a trial that is known already, or None if there is nothing to try after all."""
    prepare: Callable[[Sequence[Configuration]], None] | None = None
    """Compiles several at once."""
    history: Sequence[Sequence[Tried]] = ()
    """The trials of each other device, size or codelet."""
    width: Callable[[], int] = lambda: 1
    """How many machines share a batch."""
    trials: list[T] = field(default_factory=list)
    """In the order tried."""
    ending: str | None = None
    """The field of `stop` that was met."""
    best: T | None = None
    _known: set[int] = field(default_factory=set)
    _best_at: int = 0
    _started: float = field(default_factory=time.monotonic)

    def add(self, trial: T) -> None:
        if id(trial) in self._known:
            return
        self._known.add(id(trial))
        self.trials.append(trial)
        if next(iter(self.goal.ranked(filter(None, (self.best, trial)))), None) is trial:
            self.best, self._best_at = trial, len(self.trials)
        met = {
            "until": self.stop.until is not None and self.goal.reaches(trial, self.stop.until),
            "budget": len(self.trials) >= self.budget,
            "patience": len(self.trials) - self._best_at >= (self.stop.patience or math.inf),
            "seconds": time.monotonic() - self._started >= (self.stop.seconds or math.inf),
        }
        self.ending = self.ending or next(filter(met.get, met), None)

    def run(self, space: Space, groups: Sequence[Sequence[str]] = ()) -> None:
        """Each group is tuned apart, with the others at their best; shared parameters first."""
        if not groups:
            self.explore(space, self.budget - len(self.trials))
            return
        shared = [name for name in space.names if not any(name in group for group in groups)]
        turns = [*filter(None, [shared]), *groups]
        for done in range(len(turns)):
            held = self.best.parameters if self.best else space.configuration(space.first)
            parts = [space.varying(own, held) for own in turns[done:]]
            share = math.log1p(parts[0].size) / sum(math.log1p(part.size) for part in parts)
            left, later = self.budget - len(self.trials), sum(part.size for part in parts[1:])
            self.explore(parts[0], max(math.ceil(share * left), left - later))

    def explore(self, space: Space, count: int) -> None:
        end = len(self.trials) + count
        weights = WEIGHTS if len(self.goal.objectives) > 1 else WEIGHTS[:1]
        for done, weight in enumerate(weights):
            share = math.ceil((end - len(self.trials)) / (len(weights) - done))
            if share > 0 and not self.ending:
                self._pursue(space, weight, len(self.trials) + share)

    def winner(self, baseline: T, confirm: Callable[[T], T], *, paired: bool = False) -> T | None:
        """The best of many timings is partly luck, and its output has had only one check.

        `paired` tells that `confirm` compares the objective, whatever it is, and not the time.
        """
        self.goal.require_value(self.trials)
        without_gain = 0
        for trial in self.goal.ranked(self.trials):
            if trial is baseline or baseline.seconds is None:
                return trial
            confirmed = confirm(trial)
            if confirmed.seconds is None:
                self.trials[self.trials.index(trial)] = confirmed
            elif confirmed.is_gain or not (self.goal.is_time or (paired and confirmed.speedup)):
                return confirmed
            elif (without_gain := without_gain + 1) == FINALISTS:
                break
        return baseline if baseline.seconds is not None else None

    def _pursue(self, space: Space, weight: float, end: int) -> None:
        def costs(trials: Sequence[Tried]) -> list[tuple[Mapping[str, Value], float | None]]:
            return [(trial.parameters, self.goal.cost(trial, weight)) for trial in trials]

        history = (Experience.of(space, costs(trials)) for trials in self.history)
        search = self.searcher.start(Task(space, self.seed, list(filter(None, history))))
        told = {point: cost for one, cost in costs(self.trials) if (point := space.point(one))}
        for point, cost in told.items():
            search.tell(point, cost)
        while not self.ending and len(self.trials) < end:
            count = min(self._ahead(search) * self.width(), end - len(self.trials))
            asked = dict.fromkeys(itertools.islice(iter(search.ask, None), count))
            if not (points := [point for point in asked if point not in told]):
                return
            if self.prepare and len(points) > 1:
                self.prepare([*map(space.configuration, points)])
            for point in itertools.takewhile(lambda _: not self.ending, points):
                if (trial := self.evaluate(space.configuration(point))) is not None:
                    self.add(trial)
                told[point] = None if trial is None else self.goal.cost(trial, weight)
                search.tell(point, told[point])

    def _ahead(self, search: Search) -> int:
        """A search that follows its results learns nothing within a batch, so those start small."""
        if self.prepare is None:
            return 1
        if isinstance(search, InOrder):
            return min(AHEAD_FOR_A_CPU * host.cpu_count(), MAX_AHEAD)
        return min(1 + len(self.trials) // TRIALS_FOR_ONE_MORE_AHEAD, host.cpu_count(), MAX_AHEAD)
