"""Trying a search's configurations on a whole program, and recording each at once."""

import contextlib
import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cti.errors import InputError
from cti.execution.backend import Device
from cti.execution.comparison import Comparison
from cti.execution.measurement import Measurement, Status, TrialError
from cti.program.varying.bench import CHECKS, Bench
from cti.program.varying.knobs import Knobs, Values
from cti.repository import models, trials
from cti.tuning import parameters
from cti.tuning.goals import TIME, Goal, Objective
from cti.tuning.recipe import Recipe
from cti.tuning.results import spelled
from cti.tuning.technique import Traits
from cti.workflows.progress import Progress

PROGRAM, OBJECTIVE, CHECK = STATE = "program", "objective", "check"
"""In a trial's provenance: the program as it ran, its search's aim, and how outputs were judged."""


@dataclass(frozen=True)
class _Configuration:
    recipe: Recipe
    title: str
    parameters: Values
    traits: Traits = field(default_factory=dict)
    exact: bool = False


class Trying:
    def __init__(
        self,
        bench: Bench,
        knobs: Knobs,
        goal: Goal,
        row: models.Search,
        device: Device,
        progress: Progress,
    ) -> None:
        self._bench, self._knobs, self._device = bench, knobs, device
        self.goal, self.row, self.progress = goal, row, progress
        earlier = row.trials.select_related("device").order_by("id")
        self.found = {parameters.recipe(trial.parameters).key: trial for trial in earlier}

    def baseline(self) -> models.Trial:
        """If the lists' first values fail, the program as it stands takes their place."""
        bench = self._bench
        if (trial := self.evaluate(bench.baseline)).ok or bench.baseline == bench.reference:
            return trial
        bench.baseline = bench.reference
        return self.evaluate(bench.reference)

    def evaluate(self, values: Values) -> models.Trial:
        if (key := parameters.recipe(values).key) not in self.found:
            self.found[key] = self._record(values, self._bench.measure(values), search=self.row)
            if not self.found[key].ok:
                self.progress.say(self.found[key].summary)
        return self.found[key]

    def confirm(self, timed: models.Trial) -> models.Trial:
        self.progress.working(f"Confirming: {timed.title}")
        try:
            pairs = self._bench.compare(self._bench.baseline, timed.parameters)
            measured = Measurement(Status.OK, timed.samples, checks=CHECKS, metrics=timed.metrics)
        except TrialError as error:
            pairs, measured = None, error.measurement({})
        trial = self._record(timed.parameters, measured, pairs)
        self.progress.say(trial.summary)
        return trial

    def _record(
        self,
        values: Values,
        measurement: Measurement,
        pairs: Comparison | None = None,
        search: models.Search | None = None,
    ) -> models.Trial:
        values = {name: values[name] for name in self._knobs.all if name in values}
        tried = _Configuration(parameters.recipe(values), f"Set {spelled(values)}", values)
        if measurement.ok and repr(values) == repr(self._bench.baseline):
            tried = _Configuration(Recipe(), f"Baseline: {spelled(values) or 'as it is'}", values)
        aim = self.goal.objectives[0]
        provenance = {
            PROGRAM: self._knobs.digest,
            OBJECTIVE: json.dumps([aim.expression.text, aim.is_maximized]),
            CHECK: self._bench.check_digest,
        }
        measurement = dataclasses.replace(measurement, provenance=provenance)
        return trials.record(
            self.row.revision, self._device, tried, measurement, pairs, cold=False, search=search
        )


def goal_of(trial: models.Trial, sizes: Mapping[str, int]) -> Goal:
    """That of the search which a trial was part of."""
    with contextlib.suppress(KeyError, ValueError, TypeError, AttributeError, InputError):
        text, is_maximized = json.loads(trial.provenance[OBJECTIVE])
        return Goal([objective(text, [*trial.metrics], is_maximized=bool(is_maximized))], sizes)
    return Goal((TIME,), sizes)


def objective(text: str, metrics: Sequence[str], *, is_maximized: bool = False) -> Objective:
    """A metric's name means that metric, even if it is "time"."""
    read = Objective.named if text in metrics else Objective.parse
    return read(text, is_maximized=is_maximized)
