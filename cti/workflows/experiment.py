"""The runner with a memory: whatever it measures is recorded."""

import contextlib
from collections.abc import Iterator

from cti.errors import CtiError
from cti.execution import runner
from cti.execution.backend import Device
from cti.execution.bench import Settings
from cti.execution.comparison import Comparison
from cti.execution.measurement import Measurement
from cti.plugin import devices
from cti.repository import models, trials
from cti.tuning.recipe import Candidate, Recipe
from cti.workflows.subject import Subject

USUAL = Settings()
NO_REFERENCE = (
    "The baseline fails, so no other configuration can be checked. "
    'Put values that work first in their lists, or give the outputs "expected" files.'
)


class Experiment:
    def __init__(self, subject: Subject, started: runner.Runner) -> None:
        self.subject, self.runner = subject, started
        self.cookbook = subject.cookbook

    @classmethod
    @contextlib.contextmanager
    def start(
        cls, subject: Subject, device: Device, settings: Settings = USUAL
    ) -> Iterator["Experiment"]:
        backend = devices.backend_for(subject.codelet, device.runtime)
        with runner.start(subject.codelet, backend, device, settings) as started:
            yield cls(subject, started)

    def cook(self, recipe: Recipe) -> Candidate:
        return self.cookbook.cook(self.subject.codelet, recipe)

    def measure(self, candidate: Candidate) -> Measurement:
        if candidate.recipe.steps:
            return self.runner.measure(candidate.codelet)
        return self.runner.baseline

    def require_baseline(self) -> models.Trial:
        trial = self.record(self.cook(Recipe()), self.runner.baseline)
        if not (baseline := self.runner.baseline).ok:
            raise BaselineError(self.subject.name, baseline.status, baseline.message)
        return trial

    def attempt(self, candidate: Candidate) -> models.Trial:
        """Runs a recipe, checks it in every way, and compares it with the baseline."""
        return self.confirm(candidate, self.measure(candidate))

    def confirm(self, candidate: Candidate, measurement: Measurement) -> models.Trial:
        return self.record(candidate, *self.runner.confirm(candidate.codelet, measurement))

    def record(
        self,
        candidate: Candidate,
        measurement: Measurement,
        comparison: Comparison | None = None,
        search: models.Search | None = None,
    ) -> models.Trial:
        return trials.record(
            self.subject.revision,
            self.runner.device,
            candidate,
            measurement,
            comparison,
            cold=self.runner.settings.cold,
            search=search,
            lease=self.subject.lease,
        )


def threaded_note(gain: models.Trial) -> str:
    return f"A recipe that starts threads measured {gain.comparison}. --threads includes it."


class BaselineError(CtiError):
    def __init__(self, name: str, status: str, message: str) -> None:
        super().__init__(
            f"{name}: the baseline fails ({status}), so there is nothing to compare with. {message}"
        )
