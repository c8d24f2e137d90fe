"""Trying a search's configurations on a stored codelet, and recording each at once."""

import contextlib
import functools
from collections.abc import Callable, Sequence

from cti.codelet.space import Configuration
from cti.errors import UnavailableError
from cti.repository import models, trials
from cti.repository.models.fields import checksum
from cti.tuning import parameters
from cti.tuning.plan import RECIPE, Plan
from cti.tuning.recipe import Candidate, Recipe
from cti.tuning.searching import MAX_AHEAD
from cti.workflows.experiment import Experiment
from cti.workflows.progress import Progress


class Trying:
    def __init__(
        self,
        experiment: Experiment,
        row: models.Search,
        progress: Progress,
        plan: Plan | None = None,
        threads: bool = False,
    ) -> None:
        self.experiment, self.row, self.progress = experiment, row, progress
        self._plan, self._threads = plan, threads
        earlier = row.trials.select_related("device").order_by("id")
        self.found = {trial.recipe: trial for trial in earlier}
        """By recipe, with those from before an interruption."""
        self.cook = functools.lru_cache(MAX_AHEAD)(
            lambda key: experiment.cook(Recipe.from_key(key))
        )
        self._by_code: dict[str, models.Trial] = {}
        self.announce: Callable[[str], None] = progress.working

    def width(self) -> int:
        """How many machines time its configurations."""
        return 1

    def close(self) -> None:
        """After the last configuration, and before the winner is confirmed."""

    def baseline(self) -> models.Trial:
        return self.trial(self.cook(trials.BASELINE))

    def evaluate(self, configuration: Configuration) -> models.Trial | None:
        """Whether a variation applies, and to what effect, shows only once it is applied."""
        recipe = recipe_of(configuration)
        if self._plan is None:
            return self.trial(self.cook(recipe.key))
        twin = None
        with contextlib.suppress(UnavailableError):
            candidate = self.cook(recipe.key)
            twin = self._by_code.get(candidate.codelet.digest)
            if twin.recipe == recipe.key if twin else (self._threads or not candidate.threads):
                return self.trial(candidate)
        self._plan.drop(recipe)
        return twin

    def prepare(self, configurations: Sequence[Configuration]) -> None:
        due = [candidate.codelet for candidate in self.untried(configurations)]
        self.announce(f"compiling {len(due)} configurations")
        self.experiment.runner.prepare(due)

    def untried(self, configurations: Sequence[Configuration]) -> list[Candidate]:
        """Those that `evaluate` would have to time."""
        due: dict[str, Candidate] = {}
        for key in (recipe_of(one).key for one in configurations):
            with contextlib.suppress(UnavailableError):
                if key not in self.found and (self._threads or not self.cook(key).threads):
                    due.setdefault(self.cook(key).codelet.digest, self.cook(key))
        return [candidate for code, candidate in due.items() if code not in self._by_code]

    def confirm(self, timed: models.Trial) -> models.Trial:
        experiment = self.experiment
        candidate = experiment.cook(Recipe.from_key(timed.recipe))
        self.progress.working(f"Confirming: {candidate.title}")
        own = trials.of(experiment.subject.revision, experiment.runner.device)
        # A race may pass any number of checks; one that it failed settles the matter.
        wrong = own.filter(trials.WRONG, recipe=timed.recipe).first()
        trial = wrong or experiment.attempt(candidate)
        self.progress.say(trial.summary)
        return trial

    def look_up(self, key: str) -> None:
        """Another worker may have timed it."""
        same = self.experiment.subject.revision.trials.filter(recipe_checksum=checksum(key))
        if key not in self.found and (trial := same.filter(search=self.row).first()):
            self.found[key] = trial

    def trial(self, candidate: Candidate) -> models.Trial:
        if (key := candidate.recipe.key) not in self.found:
            self.announce(candidate.title)
            measurement = self.experiment.measure(candidate)
            self.found[key] = self.experiment.record(candidate, measurement, search=self.row)
            if not measurement.ok:
                self.progress.say(self.found[key].summary)
        self._by_code[candidate.codelet.digest] = self.found[key]
        return self.found[key]


def recipe_of(configuration: Configuration) -> Recipe:
    if RECIPE in configuration:
        return Recipe.from_key(str(configuration[RECIPE]))
    return parameters.recipe(configuration)
