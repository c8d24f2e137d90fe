"""Recording the starters' history: every recipe that applies, on every device that is here."""

import time
from collections.abc import Iterator, Sequence

from django.utils.text import slugify

from cti.errors import InputError, did_you_mean
from cti.execution.backend import Device
from cti.repository import models, recording, trials
from cti.workflows.codelets import starters
from cti.workflows.hints import sweeping
from cti.workflows.hints.sweeping import Sweep
from cti.workflows.profiles import profiling
from cti.workflows.progress import Progress
from cti.workflows.subject import Subject

SAVE_EVERY_SECONDS = 120


def record(names: Sequence[str], wanted: Sequence[str], progress: Progress) -> int:
    """Returns the number of new trials. What is stored already is skipped, so it resumes."""
    rows = starters.load()
    chosen = _named(rows, names)
    profiling.ensure_all_profiled(chosen, progress)
    found = models.Profile.objects.filter(revision__current_of__in=rows, device=None, attachment="")
    ordered = found.order_by("revision__codelet__name", "profiler")
    starters.save_history("profiles", map(recording.profile_line, ordered))

    pairs = [
        (subject, device)
        for subject in map(Subject.stored, chosen)
        for device in sweeping.devices_here(subject)
        if not wanted or any(map(device.answers_to, wanted))
    ]
    sweeps = sweeping.plan(pairs, progress)
    count, saved = 0, time.monotonic()
    try:
        for _ in sweeping.run(sweeps, progress):
            count += 1
            if time.monotonic() > saved + SAVE_EVERY_SECONDS:
                _save_trials(rows, sweeps)
                saved = time.monotonic()
    finally:
        _save_trials(rows, sweeps)
    return count


def _named(rows: Sequence[models.Codelet], names: Sequence[str]) -> list[models.Codelet]:
    known = {row.name: row for row in rows}
    for name in names:
        if name not in known:
            advice = did_you_mean(name, known) or " `cti list` shows them."
            raise InputError(f'No starter is named "{name}".{advice}')
    return [known[name] for name in dict.fromkeys(names or known)]


def _save_trials(rows: Sequence[models.Codelet], sweeps: Sequence[Sweep]) -> None:
    for device in dict.fromkeys(sweep.device for sweep in sweeps):
        here = {sweep.subject.row.id: sweep for sweep in sweeps if sweep.device == device}
        found = (trial for row in rows for trial in _current(row, device, here.get(row.id)))
        name = slugify(f"{device.runtime} {device.name}")
        starters.save_history(name, map(recording.trial_line, found))


def _current(row: models.Codelet, device: Device, sweep: Sweep | None) -> Iterator[models.Trial]:
    """The last baseline, and the verdicts on what is offered, described as it is today."""
    stored = trials.of(row.revision, device).filter(cold=False)
    if baseline := stored.filter(recipe=trials.BASELINE).last():
        yield baseline
    offered = {candidate.recipe.key: candidate for candidate in sweep.offered} if sweep else {}
    for trial in trials.verdicts(stored):
        if candidate := offered.get(trial.recipe):
            trial.title, trial.traits = candidate.title, candidate.traits
        if candidate or not sweep:
            yield trial
