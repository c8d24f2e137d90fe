"""Recording the starters' history: every recipe that applies, on every device that is here."""

import contextlib
from collections.abc import Sequence

from django.utils.text import slugify

from cti.errors import UnavailableError
from cti.execution.backend import Device
from cti.plugin import discovery
from cti.repository import models, recording, trials
from cti.tuning.recipe import Cookbook, Recipe
from cti.workflows import devices, profiling, starters
from cti.workflows.experiment import Experiment
from cti.workflows.progress import Progress
from cti.workflows.subject import Subject


def record(wanted: Sequence[str], progress: Progress) -> int:
    """Returns the number of new trials. What is stored already is skipped, so it resumes."""
    rows = starters.load()
    count = 0
    for done, row in enumerate(rows):
        subject = Subject.stored(row)
        progress.working(row.name, done, len(rows))
        profiling.ensure_profiled(subject)
        with contextlib.suppress(UnavailableError):
            for device in devices.able_to_run(subject.codelet):
                if not wanted or any(map(device.answers_to, wanted)):
                    count += _try_everything(subject, device, progress)
                    _save_trials(rows, device)
    found = models.Profile.objects.filter(revision__current_of__in=rows)
    ordered = found.order_by("revision__codelet__name", "profiler")
    starters.save_history("profiles", map(recording.profile_line, ordered))
    return count


def _try_everything(subject: Subject, device: Device, progress: Progress) -> int:
    tried = {trial.recipe for trial in trials.verdicts(trials.of(subject.revision, device))}
    candidates = Cookbook(discovery.techniques.working).candidates(subject.codelet, device)
    untried = [candidate for candidate in candidates if candidate.recipe.key not in tried]
    if untried:
        with Experiment.start(subject, device) as experiment:
            if not (
                baseline := experiment.record(experiment.cook(Recipe()), experiment.runner.baseline)
            ).ok:
                progress.say(f"{subject.name}: {baseline.summary}")
                return 0
            for candidate in untried:
                progress.say(f"{subject.name}: {experiment.attempt(candidate).summary}")
    return len(untried)


def _save_trials(rows: Sequence[models.Codelet], device: Device) -> None:
    found = (t for row in rows for t in trials.of(row.revision, device).filter(cold=False))
    name = slugify(f"{device.runtime} {device.name}")
    starters.save_history(name, map(recording.trial_line, found))
