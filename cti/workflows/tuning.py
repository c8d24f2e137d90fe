"""Tuning: search with cheap timings, then confirm the winner against the baseline."""

import contextlib
import itertools
import json
import secrets
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from cti import units
from cti.execution.bench import Settings
from cti.plugin import discovery
from cti.repository import home, models, trials
from cti.tuning.search import Search, Space
from cti.workflows import devices
from cti.workflows.experiment import NO_REFERENCE, USUAL, Experiment
from cti.workflows.progress import SILENT, Progress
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
    with Experiment.start(subject, device, options.settings) as experiment:
        space = Space.of(subject.codelet, device, experiment.cookbook)
        budget = options.budget or (
            len(space) if options.strategy == "exhaustive" else DEFAULT_BUDGET
        )
        budget = min(budget, len(space))
        strategy = options.strategy or ("exhaustive" if budget == len(space) else "random")
        searcher = discovery.searchers.named(strategy)

        with _search_row(experiment, options, strategy, budget) as row:
            if resumed := row.trials.count():
                progress.say(f"Resuming an interrupted search after {resumed} trials.")
            search = searcher.start(space, row.seed)
            found = _search(experiment, space, search, row, budget, progress)
            best = _confirm_best(experiment, space, found, progress)
    return Tuned(best, list(found.values()), len(space), strategy, row.seed, resumed)


@contextlib.contextmanager
def _search_row(
    experiment: Experiment, options: Options, strategy: str, budget: int
) -> Iterator[models.Search]:
    """One that the same command left unfinished, unless a process is still at it; or a new one."""
    same = {
        "revision": experiment.subject.revision,
        "device": trials.device_row(experiment.runner.device),
        "options": json.dumps([strategy, budget, options.seed, *astuple(options.settings)]),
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


def _search(
    experiment: Experiment,
    space: Space,
    search: Search,
    row: models.Search,
    budget: int,
    progress: Progress,
) -> dict[int, models.Trial]:
    """The trials by position, in the order tried. The baseline is first: it is the reference."""
    earlier = {trial.recipe: trial for trial in row.trials.select_related("device")}
    found: dict[int, models.Trial] = {}
    fastest: float | None = None
    position: int | None = 0
    while position is not None and position not in found and len(found) < budget:
        candidate = experiment.cook(space.recipe(position, experiment.cookbook))
        best_so_far = f"best {units.duration(fastest)}; " if fastest else ""
        progress.working(best_so_far + candidate.title, len(found), budget)
        trial = earlier.get(candidate.recipe.key)
        if trial is None:
            trial = experiment.record(candidate, experiment.measure(candidate), search=row)
            if not trial.ok:
                progress.say(trial.summary)
        found[position] = trial
        fastest = min(filter(None, (fastest, trial.seconds)), default=None)
        search.tell(position, trial.seconds)
        position = search.ask() if experiment.runner.oracle else None
    if experiment.runner.oracle is None and budget > 1 and experiment.subject.codelet.parameters:
        progress.say(NO_REFERENCE)
    return found


def _confirm_best(
    experiment: Experiment, space: Space, found: dict[int, models.Trial], progress: Progress
) -> models.Trial | None:
    """The fastest of many timings is partly luck, and its output has had only one check."""
    baseline = found[0]
    working = (position for position, trial in found.items() if trial.ok)
    fastest_first = sorted(working, key=lambda position: found[position].seconds or 0)
    if not baseline.ok:  # The others were checked against `expected` files.
        return found[fastest_first[0]] if fastest_first else None
    without_gain = 0
    for position in fastest_first[: fastest_first.index(0)]:
        candidate = experiment.cook(space.recipe(position, experiment.cookbook))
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
            found[position] = trial
        elif (without_gain := without_gain + 1) == FINALISTS:
            break
    return baseline
