"""People's own optimizations: take a rewritten source, check it and time it as a recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.contrib.auth.models import User

from cti.codelet.codelet import Codelet
from cti.errors import ForbiddenError, InputError
from cti.execution.backend import Device
from cti.execution.bench import Settings
from cti.execution.measurement import Measurement, Status
from cti.plugin import devices
from cti.repository import models, trials, variants
from cti.tuning import diffs
from cti.tuning.variant import NAME, Variant
from cti.workflows.experiment import USUAL, Experiment
from cti.workflows.profiles import profiling
from cti.workflows.progress import SILENT, Progress
from cti.workflows.subject import Subject


@dataclass(frozen=True)
class Tried:
    variant: Variant
    trial: models.Trial | None
    """Its last verdict, on any device. None until it has run."""
    codelet: Codelet

    @cached_property
    def diff(self) -> bytes:
        return diffs.whole(self.codelet, self.variant.apply(self.codelet))


def store(subject: Subject, author: User, variant: Variant, *, foreign: bool = False) -> None:
    if not variants.may_add(author, subject.row):
        raise ForbiddenError(
            f"{subject.name} belongs to {subject.row.owner.username}. "
            "Add the variant to a copy of your own: "
            f"`cti pull {subject.row.owner.username}/{subject.row.name}` makes one."
        )
    variants.store(subject.revision, variant, author, foreign=foreign)


def add(
    subject: Subject,
    author: User,
    variant: Variant,
    device: str | Device | None = None,
    settings: Settings = USUAL,
    progress: Progress = SILENT,
) -> Tried:
    devices.choose(subject.codelet, device)
    store(subject, author, variant)
    return attempt(subject, variant, device, settings, progress)


def attempt(
    subject: Subject,
    variant: Variant,
    device: str | Device | None = None,
    settings: Settings = USUAL,
    progress: Progress = SILENT,
) -> Tried:
    """Checks and times a stored variant."""
    with Experiment.start(subject, devices.choose(subject.codelet, device), settings) as experiment:
        progress.working("Running the baseline")
        progress.say(experiment.require_baseline().summary)
        candidate = experiment.cook(subject.cookbook.recipe(NAME, variant.choice))
        progress.working(candidate.title)
        found = trials.of(subject.revision, experiment.runner.device)
        if problem := _entry_problem(subject.codelet, candidate.codelet):
            failure = Measurement(Status.COMPILE_ERROR, message=problem)
            trial = experiment.record(candidate, failure)
        else:  # A race may pass any number of checks; one that it failed settles the matter.
            wrong = found.filter(trials.WRONG, recipe=candidate.recipe.key).first()
            trial = wrong or experiment.attempt(candidate)
    if trial.is_gain:  # Its features are how the owners of similar codelets come to see it.
        progress.working(f"Profiling {subject.name}")
        profiling.ensure_profiled(subject)
    return _tried(subject, variant, trial)


def of(subject: Subject) -> Sequence[Tried]:
    """Oldest first."""
    found = trials.verdicts(trials.of(subject.revision).filter(variants.OF_A_VARIANT))
    last = {variants.digest_of(trial): trial for trial in found}
    return [_tried(subject, one, last.get(one.digest)) for one in variants.of(subject.revision)]


def _tried(subject: Subject, variant: Variant, trial: models.Trial | None) -> Tried:
    return Tried(variant, trial, subject.codelet)


def _entry_problem(before: Codelet, after: Codelet) -> str | None:
    """The wrapper would adapt to another signature, but the entry's callers would not."""
    from cti.source import entry

    try:
        entry.check(after, "The variant")
    except InputError:
        fits = False
    else:
        old, new = _interface(before), _interface(after)
        fits = old == new or None in (old, new)  # The compiler tells of what does not parse.
    name = before.manifest.entry
    return None if fits else f"It must define {name}, with the same parameters and result."


def _interface(codelet: Codelet) -> object:
    from cti.source import entry

    signature = entry.signature(codelet)
    return signature and (
        signature.returns,
        [(p.element, p.passing, p.depth, p.lanes) for p in signature.parameters],
    )
