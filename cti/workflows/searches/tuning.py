"""Tuning: search with cheap timings, then confirm the winner against the baseline."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from filelock import FileLock, Timeout

from cti import home
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.errors import CtiError, InputError, UnavailableError
from cti.execution.backend import Device
from cti.plugin import devices
from cti.repository import models, results, trials
from cti.repository.jobs import Lease
from cti.tuner.options import Options as Options
from cti.tuning.goals import Goal
from cti.tuning.plan import Plan
from cti.tuning.recipe import Recipe
from cti.tuning.results import Result, Tried
from cti.tuning.searching import Searching
from cti.workflows.experiment import NO_REFERENCE, Experiment
from cti.workflows.progress import SILENT, Progress
from cti.workflows.searches.trying import Trying
from cti.workflows.subject import Subject

NEIGHBOURS = 50


@dataclass(frozen=True)
class Tuned:
    best: Tried | None
    """For time, the baseline unless a gain was confirmed. None if nothing ran correctly."""
    trials: Sequence[Tried]
    space_size: int
    strategy: str
    seed: int
    goal: Goal
    ending: str
    history: int
    """How many other searches it learned from."""
    resumed: int = 0
    replayed: str | None = None
    is_counted: bool = True

    @classmethod
    def of(
        cls, done: Searching[Any], best: Tried | None, size: int, strategy: str, **more: Any
    ) -> "Tuned":
        ending = "space" if len(done.trials) >= size else done.ending or "searcher"
        learned = len(done.history)
        return cls(best, done.trials, size, strategy, done.seed, done.goal, ending, learned, **more)


def tune(
    subject: Subject,
    viewer: User,
    options: Options,
    progress: Progress = SILENT,
    manner: type[Trying] = Trying,
) -> Tuned:
    codelet = subject.codelet
    device = devices.choose(codelet, options.device)
    goal = Goal(options.objectives, codelet.manifest.sizes)
    goal.require_names({"seconds", *codelet.parameters, *devices.metrics(codelet, device)})
    size = _space_size(codelet)
    with Experiment.start(subject, device, options.settings_for(goal)) as experiment:
        _require_working_revision(experiment)
        plan = None if codelet.parameters else _plan(experiment, options)
        most = plan.most_trials if plan else size
        course = [options.most_trials(most), plan and plan.start and plan.start.key]
        with search_row(experiment, options, course) as row:
            trying = manner(experiment, row, progress, plan, options.threads)
            if resumed := len(trying.found):
                progress.say(f"Resuming an interrupted search after {resumed} trials.")
            searching, strategy = options.searching(
                most,
                goal,
                trying.evaluate,
                seed=row.seed,
                history=[] if plan else _history(experiment, viewer, options, row),
                prepare=trying.prepare,
                width=trying.width,
            )
            trying.announce = lambda title: progress.working(*counting(searching, title))
            baseline = trying.baseline()
            for warning in experiment.runner.baseline.warnings:
                progress.say(warning)
            for trial in list(trying.found.values()):
                searching.add(trial)
            if experiment.runner.oracle is not None:
                _search(searching, codelet, plan)
            elif searching.budget > 1 and codelet.parameters:
                progress.say(NO_REFERENCE)
            trying.close()
            best = searching.winner(baseline, trying.confirm)
    size, is_counted = (plan.size, True) if plan else (size, codelet.space.is_counted)
    return Tuned.of(searching, best, size, strategy, resumed=resumed, is_counted=is_counted)


def program_changes(subject: Subject, tuned: Tuned) -> list[str]:
    """What to change in the program that a kernel was captured from, to keep the winner."""
    best, own = tuned.best, subject.codelet
    if not (own.manifest.origin and isinstance(best, models.Trial)) or best.is_baseline:
        return []
    from cti.extraction.gpu import changes

    return changes.sentences(own, subject.cookbook.recall(own, best.recipe).codelet)


def counting(searching: Searching[Any], doing: str) -> tuple[str, int, int]:
    """A line of progress, with the best so far."""
    best = f"best {searching.goal.shown(searching.best)}; " if searching.best else ""
    return best + doing, len(searching.trials), searching.budget


def _require_working_revision(experiment: Experiment) -> None:
    """Before it is stored, and takes the place of one that may work."""
    subject, runner = experiment.subject, experiment.runner
    if subject.earlier is None or runner.baseline.ok:
        return
    old, new = subject.earlier.manifest, subject.codelet.manifest
    if runner.oracle is None or (old.sizes, old.launch) != (new.sizes, new.launch):
        raise CtiError(
            f"With these options the baseline fails ({runner.baseline.status}), so {subject.name} "
            f"stays as it was. {runner.baseline.message}"
        )


def _search(searching: Searching[Any], codelet: Codelet, plan: Plan | None) -> None:
    if plan is None:
        searching.run(codelet.space, codelet.manifest.tuning.groups)
        return

    def best_first() -> list[Recipe]:
        return [Recipe.from_key(trial.recipe) for trial in searching.goal.ranked(searching.trials)]

    for stage in plan.stages(best_first):
        searching.explore(stage.space, stage.allowance(searching.budget - len(searching.trials)))


def _space_size(codelet: Codelet) -> int:
    try:
        return codelet.space.size
    except ExpressionError as error:
        raise InputError(f"{codelet.name}: codelet.toml: [tuning]: {error}") from None


def _plan(experiment: Experiment, options: Options) -> Plan:
    subject, device = experiment.subject, experiment.runner.device
    own = trials.of(subject.revision, device)
    gains = trials.gains(own, cold=options.settings.cold, threads=options.threads)
    confirmed = []
    for trial in gains:
        with contextlib.suppress(UnavailableError):
            confirmed.append(subject.cookbook.recall(subject.codelet, trial.recipe).recipe)
    return Plan(subject.codelet, device, subject.cookbook, confirmed, threads=options.threads)


def _history(
    experiment: Experiment, viewer: User, options: Options, row: models.Search
) -> list[list[Result]]:
    """A seed is given to repeat a search, which must then not learn from its earlier self."""
    if not options.uses_history:
        return []
    subject = experiment.subject

    def nearest_first() -> Sequence[int]:
        from cti.workflows.hints import mining  # Most searches start without it.

        return mining.nearest_ids(subject.row, viewer, NEIGHBOURS)

    hidden = [] if options.seed is None else [trials.device_row(experiment.runner.device).id]
    return results.history(
        viewer,
        subject.revision,
        hidden_own=hidden,
        hidden_search=row,
        nearest_first=nearest_first,
    )


@contextlib.contextmanager
def search_row(
    experiment: Experiment, options: Options, course: Sequence[object]
) -> Iterator[models.Search]:
    subject = experiment.subject
    with open_search(
        subject.revision, experiment.runner.device, options, course, subject.lease
    ) as row:
        yield row


@contextlib.contextmanager
def open_search(
    revision: models.Revision,
    device: Device,
    options: Options,
    course: Sequence[object],
    lease: Lease | None = None,
) -> Iterator[models.Search]:
    """One that the same command left unfinished, unless a process is still at it; or a new one."""
    same = {
        "revision": revision,
        "device": trials.device_row(device),
        "options": json.dumps([*course, *options.course]),
    }
    seed = options.drawn_seed()
    if lease:  # The lease is its lock, and a retry takes it up.
        first = f"job {lease.job.options.get('first_job', lease.job.id)}"
        yield models.Search.objects.get_or_create(
            **same | {"options": first}, defaults={"seed": seed}
        )[0]
        return
    new = (models.Search.objects.create(**same, seed=seed) for _ in itertools.count())
    for row in itertools.chain(models.Search.objects.filter(**same, finished=False), new):
        lock = FileLock(home.folder() / "searches" / f"{row.id}.lock")
        with contextlib.suppress(Timeout):
            lock.acquire(blocking=False)
            break
    try:
        yield row
        row.finished = True
        row.save()
        Path(lock.lock_file).unlink(missing_ok=True)
    finally:
        lock.release()
