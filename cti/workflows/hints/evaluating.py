"""Evaluating a ranker on the codelets that are tagged with a family."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, cast

from django.contrib.auth.models import User

from cti.errors import CtiError
from cti.execution.backend import Device
from cti.mining import evaluation
from cti.mining.evaluation import Case, Score, Summary
from cti.plugin import discovery
from cti.repository import codelets, models, naming, trials
from cti.tuning.recipe import Recipe
from cti.workflows.hints import mining, sweeping
from cti.workflows.hints.sweeping import Sweep
from cti.workflows.progress import Progress
from cti.workflows.subject import Subject

FAMILY_TAG = "family:"


@dataclass(frozen=True)
class Evaluation:
    overall: Summary
    families: dict[str, Summary]
    scores: Sequence[Score]
    """The worst first."""
    little_to_gain: Sequence[str]
    left_out: Sequence[str]
    """They cannot run here, and no device has a verdict on each of their recipes."""
    new_trials: int


@dataclass(frozen=True)
class Gathered:
    cases: list[Case]
    families: dict[str, str]
    """By codelet."""
    asked: list[str]
    new_trials: int


def evaluate(viewer: User, ranker: str, wanted: Sequence[str], progress: Progress) -> Evaluation:
    """Recipes without a verdict are tried first, so that neither side gains by a gap."""
    chosen = discovery.rankers.named(ranker)
    found = gather(viewer, wanted, progress)
    cases, families = found.cases, found.families
    scores: list[Score] = []
    little = [case.name for case in cases if case.best < evaluation.WORTH_SCORING]
    for score in evaluation.scores(cases, families, mining.whole_history(viewer), chosen):
        scores.append(score)
        progress.working(f"Leaving out {score.family}", len(scores), len(cases) - len(little))
    if not scores:
        raise CtiError(
            f'There is nothing to score: no codelet with a tag "{FAMILY_TAG}NAME" has a confirmed '
            f"speedup of {evaluation.WORTH_SCORING}× or more{' on that device' * bool(wanted)}."
        )
    return Evaluation(
        evaluation.summary(scores),
        {
            family: evaluation.summary([score for score in scores if score.family == family])
            for family in sorted({score.family for score in scores})
        },
        sorted(scores, key=lambda score: (score.hints.top_3, score.hints.top_1)),
        little,
        sorted(set(found.asked) - {case.name for case in cases}),
        found.new_trials,
    )


def gather(viewer: User, wanted: Sequence[str], progress: Progress) -> Gathered:
    names = naming.addresses(viewer)
    rows = [row for row in codelets.with_source(viewer).order_by("name", "id") if _family(row)]
    rows = [row for row in rows if not codelets.must_be_confined(row.revision)]
    families = {names[row.id]: _family(row) for row in rows}
    mining.profile_the_rest(viewer, progress)

    subjects = [Subject.stored(row) for row in rows]
    pairs = [
        (subject, device)
        for subject in subjects
        for device in _devices(subject)
        if not wanted or any(map(device.answers_to, wanted))
    ]
    sweeps = _one_each(sweeping.plan(pairs, progress))
    if missing := sum(len(sweep.untried()) for sweep in sweeps):
        progress.say(f"{missing} recipes have no trial yet, and are tried now. It can be resumed.")
    new_trials = len(list(sweeping.run(sweeps, progress)))
    cases = [_case(s, names[s.subject.row.id]) for s in sweeps if not s.untried()]
    asked = [names[s.row.id] for s, _ in pairs] if wanted else list(families)
    return Gathered(cases, families, asked, new_trials)


def _family(row: models.Codelet) -> str:
    return next(
        (tag.removeprefix(FAMILY_TAG) for tag in row.tags if tag.startswith(FAMILY_TAG)), ""
    )


def _devices(subject: Subject) -> list[Device]:
    """Those that are here, then those that only its trials name. These have no id."""
    here = sweeping.devices_here(subject)
    known = {(device.runtime, device.name) for device in here}
    recorded = models.Device.objects.filter(trial__revision=subject.revision).distinct()
    absent = (
        Device("", row.runtime, row.name, cast(Literal["cpu", "gpu"], row.kind), slot="")
        for row in recorded.order_by("id")
        if (row.runtime, row.name) not in known
    )
    return [*here, *absent]


def _one_each(sweeps: Iterable[Sweep]) -> list[Sweep]:
    """The first device with every verdict, or else the first on which the rest can be tried."""
    usable = [sweep for sweep in sweeps if sweep.device.id or not sweep.untried()]
    chosen: dict[int, Sweep] = {}
    for sweep in sorted(usable, key=lambda sweep: bool(sweep.untried())):
        chosen.setdefault(sweep.subject.row.id, sweep)
    return list(chosen.values())


def _case(sweep: Sweep, name: str) -> Case:
    subject, found = sweep.subject, sweep.verdicts().items()
    verdicts = {key: trials.verdict(trial) for key, trial in found if not trial.starts_threads}
    baseline = subject.cookbook.cook(subject.codelet, Recipe())
    return Case(name, _family(subject.row), sweep.device, baseline, sweep.offered, verdicts)
