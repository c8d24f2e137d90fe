"""Recording the starters' history: every recipe that applies, on every device that is here."""

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from django.utils.text import slugify

from cti import host
from cti.errors import InputError, UnavailableError, did_you_mean
from cti.execution.backend import Device
from cti.execution.measurement import Measurement, TrialError
from cti.repository import models, recording, trials
from cti.tuning.recipe import Candidate
from cti.workflows import devices, profiling, starters
from cti.workflows.experiment import USUAL, BaselineError, Experiment
from cti.workflows.progress import Progress
from cti.workflows.subject import Subject

SAVE_EVERY_SECONDS = 120


@dataclass(frozen=True)
class Task:
    """One starter on one device."""

    subject: Subject
    device: Device
    offered: Mapping[str, Candidate]
    """By the recipe's key."""
    untried: Sequence[Candidate]
    unbuilt: dict[str, Measurement] = field(default_factory=dict)
    """The failures of builds, by the recipe's key. A compiler that hangs is waited for once."""


def record(names: Sequence[str], wanted: Sequence[str], progress: Progress) -> int:
    """Returns the number of new trials. What is stored already is skipped, so it resumes."""
    rows = starters.load()
    subjects = [Subject.stored(row) for row in _named(rows, names)]
    tasks = _prepare(subjects, wanted, progress)
    found = models.Profile.objects.filter(revision__current_of__in=rows)
    ordered = found.order_by("revision__codelet__name", "profiler")
    starters.save_history("profiles", map(recording.profile_line, ordered))

    count, saved = 0, time.monotonic()
    try:
        for done, task in enumerate(tasks):
            progress.working(f"Timing {task.subject.name}", done, len(tasks))
            count += _try_all(task, progress)
            if time.monotonic() > saved + SAVE_EVERY_SECONDS:
                _save_trials(rows, tasks)
                saved = time.monotonic()
    finally:
        _save_trials(rows, tasks)
    return count


def _named(rows: Sequence[models.Codelet], names: Sequence[str]) -> list[models.Codelet]:
    known = {row.name: row for row in rows}
    for name in names:
        if name not in known:
            advice = did_you_mean(name, known) or " `cti list` shows them."
            raise InputError(f'No starter is named "{name}".{advice}')
    return [known[name] for name in dict.fromkeys(names or known)]


def _prepare(subjects: Sequence[Subject], wanted: Sequence[str], progress: Progress) -> list[Task]:
    """Profiles, rewrites and builds on all CPUs. It is over before anything is timed."""
    tasks: list[Task] = []
    pool = ThreadPoolExecutor(host.cpu_count())
    try:
        listings = [
            [(d, pool.submit(s.cookbook.candidates, s.codelet, d)) for d in _devices(s, wanted)]
            for s in subjects
        ]
        for done, (subject, listing) in enumerate(zip(subjects, listings, strict=True)):
            progress.working(f"Profiling {subject.name}", done, len(subjects))
            for problem in profiling.ensure_profiled(subject):
                progress.say(f"{subject.name}: {problem}")
            tasks += [_task(subject, device, found.result()) for device, found in listing]
        builds = [pool.submit(_build, task, one) for task in tasks for one in task.untried]
        for done, build in enumerate(builds):
            progress.working("Building", done, len(builds))
            build.result()
    finally:
        pool.shutdown(cancel_futures=True)
    return tasks


def _devices(subject: Subject, wanted: Sequence[str]) -> list[Device]:
    with contextlib.suppress(UnavailableError):
        found = devices.able_to_run(subject.codelet)
        return [device for device in found if not wanted or any(map(device.answers_to, wanted))]
    return []


def _task(subject: Subject, device: Device, candidates: Sequence[Candidate]) -> Task:
    tried = {t.recipe for t in trials.verdicts(trials.of(subject.revision, device), cold=False)}
    offered = {candidate.recipe.key: candidate for candidate in candidates}
    return Task(subject, device, offered, [c for key, c in offered.items() if key not in tried])


def _build(task: Task, candidate: Candidate) -> None:
    backend = devices.backend_for(candidate.codelet, task.device.runtime)
    try:
        backend.build(candidate.codelet, task.device, USUAL.timeout_seconds)
    except TrialError as error:
        task.unbuilt[candidate.recipe.key] = error.measurement({})


def _try_all(task: Task, progress: Progress) -> int:
    if not task.untried:
        return 0
    with Experiment.start(task.subject, task.device) as experiment:
        try:
            experiment.require_baseline()
        except BaselineError as error:
            progress.say(str(error))
            return 0
        for candidate in task.untried:
            measurement = task.unbuilt.get(candidate.recipe.key) or experiment.measure(candidate)
            trial = experiment.confirm(candidate, measurement)
            progress.say(f"{task.subject.name}: {trial.summary}")
    return len(task.untried)


def _save_trials(rows: Sequence[models.Codelet], tasks: Sequence[Task]) -> None:
    for device in dict.fromkeys(task.device for task in tasks):
        offers = {task.subject.row.id: task.offered for task in tasks if task.device == device}
        found = (trial for row in rows for trial in _current(row, device, offers.get(row.id)))
        name = slugify(f"{device.runtime} {device.name}")
        starters.save_history(name, map(recording.trial_line, found))


def _current(
    row: models.Codelet, device: Device, offered: Mapping[str, Candidate] | None
) -> Iterator[models.Trial]:
    """The last baseline, and the verdicts on what is offered, described as it is today."""
    stored = trials.of(row.revision, device).filter(cold=False)
    if baseline := stored.filter(recipe=trials.BASELINE).last():
        yield baseline
    for trial in trials.verdicts(stored):
        if offered is None:
            yield trial
        elif candidate := offered.get(trial.recipe):
            trial.title, trial.traits = candidate.title, candidate.traits
            yield trial
