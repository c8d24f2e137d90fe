"""The kinds of job: how each is queued, and what a worker does for it."""

from collections.abc import Callable, Sequence
from typing import cast

from django.contrib.auth.models import User

from cti import units
from cti.errors import CtiError, InputError, UnavailableError
from cti.repository import models, trials
from cti.repository import variants as stored_variants
from cti.tuning.goals import Stop
from cti.tuning.variant import Variant
from cti.workflows import hinting, mining, profiling, running, tuning, variants
from cti.workflows.experiment import BaselineError
from cti.workflows.progress import Progress
from cti.workflows.subject import Subject

MOST_TRIES = 50
MOST_BUDGET = 100_000
HINTS_LOGGED = 3


def analyse(owner: User, row: models.Codelet, assumptions: Sequence[str] = ()) -> models.Job:
    return _queue(owner, row, "analyse", "Run, profile and rank hints", assumptions)


def try_recipe(owner: User, row: models.Codelet, key: str, threads: bool = False) -> models.Job:
    offered = hinting.stored_hints(
        Subject.stored(row), owner, hinting.Options(threads=threads)
    ).hints
    hint = next((hint for hint in offered if hint.candidate.recipe.key == key), None)
    if hint is None:
        raise InputError(f"That recipe is not among the hints of {row.name}. Reload them.")
    return _queue(owner, row, "try", f"Try: {hint.candidate.title}", recipe=key, threads=threads)


def try_top(owner: User, row: models.Codelet, count: int, threads: bool = False) -> models.Job:
    _check_range("count", count, MOST_TRIES)
    title = "Try the top hint" if count == 1 else f"Try the top {count} hints"
    return _queue(owner, row, "try-top", title, count=count, threads=threads)


def tune(owner: User, row: models.Codelet, budget: int, threads: bool = False) -> models.Job:
    _check_range("budget", budget, MOST_BUDGET)
    return _queue(
        owner, row, "tune", f"Tune with a budget of {budget:,}", budget=budget, threads=threads
    )


def try_variant(owner: User, subject: Subject, variant: Variant) -> models.Job:
    variants.store(subject, owner, variant)
    title = f"Check and time a variant: {variant.summary}"
    return _queue(owner, subject.row, "variant", title, digest=variant.digest)


def profile_all(owner: User) -> models.Job:
    return _queue(owner, None, "profile-all", "Profile the codelets that have no features")


def perform(job: models.Job, progress: Progress) -> str:
    """Returns the outcome in a sentence, or raises CtiError. Each kind may be repeated."""
    if job.codelet is None:
        mining.profile_the_rest(job.owner, progress)
        return "Profiled every codelet that a profiler can read."
    subject = Subject.stored(job.codelet)
    try:
        return KINDS[job.kind](job, subject, progress)
    except BaselineError:
        _quote(trials.of(subject.revision).filter(recipe=trials.BASELINE).last(), progress)
        raise


def _queue(
    owner: User,
    row: models.Codelet | None,
    kind: str,
    title: str,
    assumptions: Sequence[str] = (),
    **options: object,
) -> models.Job:
    return models.Job.objects.create(
        owner=owner,
        codelet=row,
        kind=kind,
        title=title,
        assumptions=list(assumptions),
        options=options,
    )


def _check_range(name: str, value: int, most: int) -> None:
    if not 1 <= value <= most:
        raise InputError(f"The {name} is {value}. Give a number from 1 to {most:,}.")


def _analyse(job: models.Job, subject: Subject, progress: Progress) -> str:
    # A codelet that cannot run still has features, and they are what finds its neighbours.
    progress.working(f"Profiling {subject.name}")
    problems = profiling.ensure_profiled(subject)
    found = profiling.characterization(subject.revision, None, problems)
    known = sum(value is not None for value in found.features.values())
    _say_all([f"Profiled {subject.name}: {known} features.", *found.notes], progress)
    try:
        trial = running.run(subject, progress=progress)
    except UnavailableError as error:
        raise CtiError(f"It is stored and profiled, but {error}") from None
    if not trial.ok:
        raise BaselineError(subject.name, trial)
    _say_all([f"{trial.summary} on {trial.device}.", *trial.warnings], progress)
    ranked = hinting.hints(subject, job.owner, 0, hinting.DEFAULTS, progress)
    top = enumerate(ranked.hints[:HINTS_LOGGED], start=1)
    _say_all([*(f"Hint {n}: {hint.candidate.title}" for n, hint in top), *ranked.notes], progress)
    count = f"{len(ranked.hints)} hint{'s' * (len(ranked.hints) != 1)}"
    return f"One call takes {units.duration(trial.seconds)}. CTI has {count} for it."


def _try(job: models.Job, subject: Subject, progress: Progress) -> str:
    trial = hinting.try_recipe(subject, job.options["recipe"], progress, threads=_threads(job))
    return _outcome(trial, progress)


def _variant(job: models.Job, subject: Subject, progress: Progress) -> str:
    variant = stored_variants.find(subject.revision, job.options["digest"])
    trial = variants.attempt(subject, variant, progress=progress).trial
    assert trial is not None
    progress.say(trial.summary)
    return _outcome(trial, progress)


def _threads(job: models.Job) -> bool:
    return bool(job.options.get("threads"))


def _outcome(trial: models.Trial, progress: Progress) -> str:
    _quote(trial, progress)
    if trial.is_gain:
        return f"A confirmed gain: {trial.comparison}."
    return f"No confirmed gain: {trial.comparison or trial.status}."


def _try_top(job: models.Job, subject: Subject, progress: Progress) -> str:
    # An earlier attempt's trials count, so that the job tries no more than it was asked to.
    earlier = trials.verdicts(trials.of(subject.revision).filter(created__gte=job.created))
    count = (
        max(job.options["count"] - len(earlier), 0) if job.attempts > 1 else job.options["count"]
    )
    ranked = hinting.hints(
        subject, job.owner, count, hinting.Options(threads=_threads(job)), progress
    )
    _say_all(ranked.notes, progress)
    return _verdict(ranked.hints[0].trial if ranked.hints else None)


def _tune(job: models.Job, subject: Subject, progress: Progress) -> str:
    options = tuning.Options(stop=Stop(job.options["budget"]), threads=_threads(job))
    tuned = tuning.tune(subject, job.owner, options, progress)
    best, baseline = cast("tuple[models.Trial | None, models.Trial]", (tuned.best, tuned.trials[0]))
    if best is None:
        raise BaselineError(subject.name, baseline)
    progress.say(f"Tried {len(tuned.trials):,} of {tuned.space_size:,} configurations.")
    return _verdict(best)


def _verdict(best: models.Trial | None) -> str:
    if best is None or not best.is_gain:
        return "No recipe has a confirmed gain over the baseline."
    return f"The best confirmed gain is {best.comparison}: {best.title}."


def _quote(trial: models.Trial | None, progress: Progress) -> None:
    """The compiler's or the kernel's own words about a failure."""
    if trial and trial.log:
        progress.say(trial.log)


def _say_all(lines: Sequence[str], progress: Progress) -> None:
    for line in lines:
        progress.say(line)


KINDS: dict[str, Callable[[models.Job, Subject, Progress], str]] = {
    "analyse": _analyse,
    "try": _try,
    "try-top": _try_top,
    "tune": _tune,
    "variant": _variant,
}
