"""What a worker does for each kind of job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

from cti import units
from cti.errors import CtiError, UnavailableError
from cti.execution.backend import Device
from cti.plugin import devices
from cti.repository import codelets, models, trials
from cti.repository import variants as stored_variants
from cti.repository.jobs import Lease
from cti.repository.workers import Offer
from cti.tuning.goals import Stop
from cti.workflows import running, subject
from cti.workflows.experiment import BaselineError, Experiment
from cti.workflows.hints import advising, hinting, mining, variants
from cti.workflows.jobs import spreading
from cti.workflows.profiles import profiling
from cti.workflows.progress import Progress
from cti.workflows.searches import gaps, portability, tuning
from cti.workflows.subject import Subject

HINTS_LOGGED = 3


@dataclass(frozen=True)
class Work:
    lease: Lease
    subject: Subject
    offers: Sequence[Offer]
    progress: Progress

    @property
    def job(self) -> models.Job:
        return self.lease.job

    @property
    def threads(self) -> bool:
        return bool(self.job.options.get("threads"))

    @property
    def device(self) -> Device:
        able, offered = devices.able_to_run(self.subject.codelet), [o.device for o in self.offers]
        for device in able:
            if device in offered and self.job.device in ("", device.key):
                return device
        wanted = self.job.device or f"a device that can run {self.subject.name}"
        raise UnavailableError(f"No worker offers {wanted}.")

    def say(self, *lines: str) -> None:
        for line in lines:
            self.progress.say(line)

    def quote(self, trial: models.Trial | None) -> None:
        """The compiler's or the kernel's own words about a failure."""
        if trial and trial.log:
            self.say(trial.log)


def perform(lease: Lease, offers: Sequence[Offer], progress: Progress) -> str:
    """Returns the outcome in a sentence, or raises CtiError. Each kind may be repeated."""
    job = lease.job
    if job.codelet is None:
        mining.profile_the_rest(job.owner, progress)
        return "Profiled every codelet that a profiler can read."
    job.codelet.current = codelets.visible_revisions(job.owner).filter(jobs=job).first()
    if job.codelet.current is None:
        raise CtiError(f"{job.codelet.name} is no longer shared with you.")
    with subject.opened(job.codelet, lease) as about:
        work = Work(lease, about, offers, progress)
        try:
            outcome = KINDS[job.kind](work)
            if job.trials.filter(compared__is_gain=True).exists():
                profiling.show_the_best(about, work.device, progress)
            return outcome
        except BaselineError:
            work.quote(job.trials.filter(trials.OF_THE_BASELINE).last())
            raise


def _profile(work: Work) -> str:
    name = work.subject.name
    work.progress.working(f"Profiling {name}")
    problems = profiling.ensure_profiled(work.subject)
    found = profiling.characterization(work.subject.revision, None, problems)
    known = sum(value is not None for value in found.features.values())
    work.say(*found.notes)
    return f"Profiled {name}: {known} feature{'s' * (known != 1)}."


def _run(work: Work) -> str:
    return _ran(work, running.run(work.subject, work.device, progress=work.progress))


def _ran(work: Work, trial: models.Trial) -> str:
    if not trial.ok:
        raise BaselineError(work.subject.name, trial.status, trial.message)
    work.say(f"{trial.summary} on {trial.device}.", *trial.warnings)
    return f"One call takes {units.duration(trial.seconds)}."


def _analyse(work: Work) -> str:
    # A codelet that cannot run still has features, and they are what finds its neighbours.
    work.say(_profile(work))
    try:
        found = profiling.profile(work.subject, work.device, progress=work.progress)
    except UnavailableError as error:
        raise CtiError(f"It is stored and profiled, but {error}") from None
    assert found.trial is not None
    outcome = _ran(work, found.trial)
    work.say(*found.problems, *([found.verdict.verdict] if found.verdict else []))
    options = advising.Options(work.device, threads=work.threads)
    ranked = hinting.stored_hints(work.subject, work.job.owner, options)
    top = enumerate(ranked.hints[:HINTS_LOGGED], start=1)
    work.say(*(f"Hint {n}: {hint.candidate.title}" for n, hint in top), *ranked.notes)
    return f"{outcome} CTI has {len(ranked.hints)} hint{'s' * (len(ranked.hints) != 1)} for it."


def _try(work: Work) -> str:
    key, options = work.job.options["recipe"], advising.Options(work.device, threads=work.threads)
    return _outcome(work, hinting.try_recipe(work.subject, key, options, work.progress))


def _variant(work: Work) -> str:
    variant = stored_variants.find(work.subject.revision, work.job.options["digest"])
    trial = variants.attempt(work.subject, variant, work.device, progress=work.progress).trial
    assert trial is not None
    work.say(trial.summary)
    return _outcome(work, trial)


def _try_top(work: Work) -> str:
    # An earlier attempt's trials count, so that the job tries no more than it was asked to.
    earlier = work.job.trials.exclude(trials.OF_THE_BASELINE).count()
    count = max(work.job.options["count"] - earlier, 0)
    options = advising.Options(work.device, threads=work.threads)
    ranked = hinting.hints(work.subject, work.job.owner, count, options, work.progress)
    work.say(*ranked.notes)
    return _verdict(ranked.hints[0].trial if ranked.hints else None)


def _tune(work: Work) -> str:
    given = work.job.options
    options = tuning.Options(
        work.device, given["strategy"], Stop(given["budget"]), threads=work.threads
    )
    tuned = tuning.tune(work.subject, work.job.owner, options, work.progress, spreading.Spread)
    best, baseline = cast("tuple[models.Trial | None, models.Trial]", (tuned.best, tuned.trials[0]))
    if best is None:
        raise BaselineError(work.subject.name, baseline.status, baseline.message)
    work.say(f"Tried {len(tuned.trials):,} of {tuned.space_size:,} configurations.")
    return _verdict(best)


def _gaps(work: Work) -> str:
    owner, budget = work.job.owner, work.job.options["budget"]
    count = gaps.fill(work.subject, owner, [work.device], budget, progress=work.progress)
    study = portability.study(work.subject.row)
    return f"Tried {count:,} configuration{'s' * (count != 1)}. {study.summary}"


def _help(work: Work) -> str:
    with Experiment.start(work.subject, work.device) as experiment:
        return spreading.help_with(experiment, work.lease, work.progress)


def _outcome(work: Work, trial: models.Trial) -> str:
    work.quote(trial)
    if trial.is_gain:
        return f"A confirmed gain: {trial.comparison}."
    return f"No confirmed gain: {trial.comparison or trial.status}."


def _verdict(best: models.Trial | None) -> str:
    if best is None or not best.is_gain:
        return "No recipe has a confirmed gain over the baseline."
    return f"The best confirmed gain is {best.comparison}: {best.title}."


KINDS: dict[str, Callable[[Work], str]] = {
    "analyse": _analyse,
    "profile": _profile,
    "run": _run,
    "try": _try,
    "try-top": _try_top,
    "tune": _tune,
    "gaps": _gaps,
    "help": _help,
    "variant": _variant,
}
