"""Trying a search's configurations on a stored codelet, and recording each at once."""

import contextlib
import functools
from collections.abc import Callable, Sequence

from cti.codelet.space import Configuration
from cti.errors import UnavailableError
from cti.repository import models, trials
from cti.tuning import parameters
from cti.tuning.plan import RECIPE, Plan
from cti.tuning.recipe import Candidate, Recipe
from cti.tuning.searching import MOST_AHEAD
from cti.workflows.experiment import Experiment
from cti.workflows.progress import Progress


class Trying:
    def __init__(
        self,
        experiment: Experiment,
        row: models.Search,
        plan: Plan | None,
        threads: bool,
        progress: Progress,
    ) -> None:
        self._experiment, self._row, self._plan = experiment, row, plan
        self._threads, self._progress = threads, progress
        earlier = row.trials.select_related("device").order_by("id")
        self.found = {trial.recipe: trial for trial in earlier}
        """By recipe, with those from before an interruption."""
        self._cook = functools.lru_cache(MOST_AHEAD)(
            lambda key: experiment.cook(Recipe.from_key(key))
        )
        self._by_code: dict[str, models.Trial] = {}
        self.announce: Callable[[str], None] = progress.working

    def baseline(self) -> models.Trial:
        return self._trial(self._cook(trials.BASELINE))

    def evaluate(self, configuration: Configuration) -> models.Trial | None:
        """Whether a variation applies, and to what effect, shows only once it is applied."""
        recipe = _recipe(configuration)
        if self._plan is None:
            return self._trial(self._cook(recipe.key))
        twin = None
        with contextlib.suppress(UnavailableError):
            candidate = self._cook(recipe.key)
            twin = self._by_code.get(candidate.codelet.digest)
            if twin.recipe == recipe.key if twin else (self._threads or not candidate.threads):
                return self._trial(candidate)
        self._plan.drop(recipe)
        return twin

    def prepare(self, configurations: Sequence[Configuration]) -> None:
        due = []
        for recipe in map(_recipe, configurations):
            with contextlib.suppress(UnavailableError):
                due += [] if recipe.key in self.found else [self._cook(recipe.key).codelet]
        self.announce(f"compiling {len(due)} configurations")
        self._experiment.runner.prepare(due)

    def confirm(self, timed: models.Trial) -> models.Trial:
        experiment = self._experiment
        candidate = experiment.cook(Recipe.from_key(timed.recipe))
        self._progress.working(f"Confirming: {candidate.title}")
        own = trials.of(experiment.subject.revision, experiment.runner.device)
        # A race may pass any number of checks; one that it failed settles the matter.
        wrong = own.filter(trials.WRONG, recipe=timed.recipe).first()
        trial = wrong or experiment.attempt(candidate)
        self._progress.say(trial.summary)
        return trial

    def _trial(self, candidate: Candidate) -> models.Trial:
        if (key := candidate.recipe.key) not in self.found:
            self.announce(candidate.title)
            measurement = self._experiment.measure(candidate)
            self.found[key] = self._experiment.record(candidate, measurement, search=self._row)
            if not measurement.ok:
                self._progress.say(self.found[key].summary)
        self._by_code[candidate.codelet.digest] = self.found[key]
        return self.found[key]


def _recipe(configuration: Configuration) -> Recipe:
    if RECIPE in configuration:
        return Recipe.from_key(str(configuration[RECIPE]))
    return parameters.recipe(configuration)
