"""Tuning: search with cheap timings, then confirm the winner against the baseline."""

import contextlib
import itertools
import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from cti.execution.bench import Settings
from cti.plugin import discovery
from cti.repository import home, models, trials
from cti.tuning.plan import Plan
from cti.tuning.recipe import Recipe
from cti.workflows import devices
from cti.workflows.experiment import USUAL, Experiment
from cti.workflows.progress import SILENT, Progress
from cti.workflows.searching import Searching
from cti.workflows.subject import Subject

DEFAULT_BUDGET = 200
FINALISTS = 3


@dataclass(frozen=True)
class Options:
    device: str | None = None
    strategy: str | None = None
    """By default exhaustive if the space fits the budget, and otherwise random."""
    budget: int | None = None
    seed: int | None = None
    settings: Settings = USUAL
    threads: bool = False


@dataclass(frozen=True)
class Tuned:
    best: models.Trial | None
    """The baseline unless a gain was confirmed; None if nothing ran correctly."""
    trials: list[models.Trial]
    space_size: int
    strategy: str
    seed: int
    resumed: int


def tune(subject: Subject, options: Options, progress: Progress = SILENT) -> Tuned:
    device = devices.choose(subject.codelet, options.device)
    if options.strategy:
        discovery.searchers.named(options.strategy)
    with Experiment.start(subject, device, options.settings) as experiment:
        confirmed = _confirmed(experiment, options)
        plan = Plan(subject.codelet, device, subject.cookbook, confirmed, threads=options.threads)
        most = plan.most_trials
        budget = options.budget or (most if options.strategy == "exhaustive" else DEFAULT_BUDGET)
        budget = min(budget, most)
        strategy = options.strategy or ("exhaustive" if budget == most else "random")
        searcher = discovery.searchers.named(strategy)

        course = [strategy, budget, options.threads, plan.start and plan.start.key]
        with _search_row(experiment, options, course) as row:
            if resumed := row.trials.count():
                progress.say(f"Resuming an interrupted search after {resumed} trials.")
            searching = Searching(experiment, plan, row, budget, options.threads, progress)
            searching.run(searcher)
            best = _confirm_best(experiment, searching, progress)
    return Tuned(best, list(searching.found.values()), plan.size, strategy, row.seed, resumed)


def _confirmed(experiment: Experiment, options: Options) -> list[Recipe]:
    if experiment.subject.codelet.parameters:
        return []
    own = trials.of(experiment.subject.revision, experiment.runner.device)
    gains = trials.gains(own, cold=options.settings.cold, threads=options.threads)
    return [Recipe.from_key(trial.recipe) for trial in gains]


@contextlib.contextmanager
def _search_row(
    experiment: Experiment, options: Options, course: Sequence[object]
) -> Iterator[models.Search]:
    """One that the same command left unfinished, unless a process is still at it; or a new one."""
    same = {
        "revision": experiment.subject.revision,
        "device": trials.device_row(experiment.runner.device),
        "options": json.dumps([*course, options.seed, *astuple(options.settings)]),
    }
    seed = secrets.randbelow(10**6) if options.seed is None else options.seed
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


def _confirm_best(
    experiment: Experiment, searching: Searching, progress: Progress
) -> models.Trial | None:
    """The fastest of many timings is partly luck, and its output has had only one check."""
    found, fastest_first = searching.found, searching.fastest_first()
    baseline = found[trials.BASELINE]
    if not baseline.ok:  # The others were checked against `expected` files.
        return found[fastest_first[0].key] if fastest_first else None
    without_gain = 0
    for recipe in fastest_first[: fastest_first.index(Recipe())]:
        candidate = experiment.cook(recipe)
        progress.working(f"Confirming: {candidate.title}")
        wrong = trials.of(experiment.subject.revision, experiment.runner.device).filter(
            trials.WRONG
        )
        # A race may pass any number of checks; one that it failed settles the matter.
        trial = wrong.filter(recipe=candidate.recipe.key).first() or experiment.attempt(candidate)
        progress.say(trial.summary)
        if trial.is_gain:
            return trial
        if not trial.ok:
            found[recipe.key] = trial
        elif (without_gain := without_gain + 1) == FINALISTS:
            break
    return baseline
