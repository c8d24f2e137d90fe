"""The loop of a search: ask, time, tell, through each stage of a plan and within one budget."""

from cti import units
from cti.errors import UnavailableError
from cti.repository import models
from cti.tuning.plan import Plan, Stage
from cti.tuning.recipe import Recipe
from cti.tuning.search import Searcher
from cti.workflows.experiment import NO_REFERENCE, Experiment
from cti.workflows.progress import Progress


class Searching:
    def __init__(
        self,
        experiment: Experiment,
        plan: Plan,
        row: models.Search,
        budget: int,
        threads: bool,
        progress: Progress,
    ) -> None:
        self._experiment, self._plan, self._row = experiment, plan, row
        self._budget, self._threads, self._progress = budget, threads, progress
        self._earlier = {trial.recipe: trial for trial in row.trials.select_related("device")}
        self._recipes: list[Recipe] = []
        self._by_code: dict[str, models.Trial] = {}
        self._fastest: float | None = None
        self.found: dict[str, models.Trial] = {}
        """By recipe, in the order tried. The baseline is first: it is the reference."""

    def run(self, searcher: Searcher) -> None:
        self._evaluate(Recipe(), may_drop=False)
        if self._experiment.runner.oracle is None:
            if self._budget > 1 and self._experiment.subject.codelet.parameters:
                self._progress.say(NO_REFERENCE)
            return
        for stage in self._plan.stages(self.fastest_first):
            self._explore(stage, searcher)
            if len(self.found) == self._budget:
                return

    def fastest_first(self) -> list[Recipe]:
        working = (recipe for recipe in self._recipes if self.found[recipe.key].ok)
        return sorted(working, key=lambda recipe: self.found[recipe.key].seconds or 0)

    def _explore(self, stage: Stage, searcher: Searcher) -> None:
        space, cookbook = stage.space, self._experiment.cookbook
        end = len(self.found) + stage.allowance(self._budget - len(self.found))
        search = searcher.start(space, self._row.seed)
        told = set()
        for known, recipe in enumerate(space.recipes or [Recipe()]):
            if recipe.key in self.found:
                search.tell(known, self.found[recipe.key].seconds)
                told.add(known)
        while len(self.found) < end:
            position = search.ask() if 0 in told else 0
            if position is None or position in told:
                return
            recipe = space.recipe(position, cookbook)
            search.tell(position, self._evaluate(recipe, may_drop=space.recipes is not None))
            told.add(position)

    def _evaluate(self, recipe: Recipe, *, may_drop: bool) -> float | None:
        """Whether a variation applies, and to what effect, shows only once it is applied."""
        try:
            candidate = self._experiment.cook(recipe)
        except UnavailableError:
            if not may_drop:
                raise
            self._plan.drop(recipe)
            return None
        twin = self._by_code.get(candidate.codelet.digest)
        if may_drop and (twin or (candidate.threads and not self._threads)):
            self._plan.drop(recipe)
            return twin.seconds if twin else None

        best_so_far = f"best {units.duration(self._fastest)}; " if self._fastest else ""
        self._progress.working(best_so_far + candidate.title, len(self.found), self._budget)
        trial = self._earlier.get(recipe.key)
        if trial is None:
            measurement = self._experiment.measure(candidate)
            trial = self._experiment.record(candidate, measurement, search=self._row)
            if not trial.ok:
                self._progress.say(trial.summary)
        self.found[recipe.key] = self._by_code[candidate.codelet.digest] = trial
        self._recipes.append(recipe)
        self._fastest = min(filter(None, (self._fastest, trial.seconds)), default=None)
        return trial.seconds
