"""Running on a device the configurations that only other devices have tried."""

import contextlib
import itertools
import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from django.contrib.auth.models import User

from cti.codelet import space
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.errors import InputError, UnavailableError
from cti.execution.backend import Device
from cti.execution.bench import Settings
from cti.mining.portability import Configuration
from cti.plugin.devices import able_to_run
from cti.repository import models
from cti.tuning.goals import Stop
from cti.tuning.recipe import Candidate, Recipe
from cti.tuning.searching import MAX_AHEAD
from cti.workflows.experiment import NO_REFERENCE, USUAL, Experiment
from cti.workflows.progress import SILENT, Progress
from cti.workflows.searches import portability, tuning
from cti.workflows.searches.portability import Study, name_of
from cti.workflows.subject import Subject, opened


def devices_here(row: models.Codelet) -> Sequence[Device]:
    """Those that can run it; none for one without source."""
    if row.revision.has_source:
        with contextlib.suppress(UnavailableError), opened(row) as subject:
            return able_to_run(subject.codelet)
    return []


def due(study: Study, devices: Sequence[Device]) -> list[Device]:
    """Those with something to run, one of each model."""
    if not study.is_of_current_size:
        return []
    distinct = {device.key: device for device in reversed(devices)}
    return [
        device
        for device in reversed(distinct.values())
        if _is_new(study, device) or study.figures.gaps(name_of(device), 1)
    ]


def fill(
    subject: Subject,
    viewer: User,
    devices: Sequence[Device],
    budget: int,
    settings: Settings = USUAL,
    chosen: Collection[str] = (),
    progress: Progress = SILENT,
    size: str | None = None,
) -> int:
    """Tries at most `budget` configurations on each device, and counts them all.

    A device that has tried nothing but the baseline is tuned first: its best is a row of the
    matrix, and the others' configurations alone would flatter them.
    """

    def study() -> Study:
        return portability.study(subject.row, chosen, cold=settings.cold, size=size, viewer=viewer)

    if not (before := study()).is_of_current_size:
        options_typed = " ".join(f"--size {one}" for one in re.findall(r"\w+=-?\d+", before.size))
        raise InputError(
            f"{subject.name} now has other sizes than the trials to compare with. First run: "
            f"cti tune {shlex.quote(subject.name)} {options_typed}"
        )
    spent = dict.fromkeys(due(before, devices), 0)
    for device in spent:
        if _is_new(before, device):
            is_alone = not before.figures.gaps(name_of(device), 1)
            share = budget if is_alone else _search_budget(subject.codelet, budget)
            progress.say(f"Tuning {subject.name} on {name_of(device)}.")
            options = tuning.Options(device, stop=Stop(share), settings=settings)
            spent[device] = len(tuning.tune(subject, viewer, options, progress).trials)
    for device in spent:
        figures, left = study().figures, budget - spent[device]
        if left and (untried := figures.gaps(name_of(device), len(figures.configurations))):
            with Experiment.start(subject, device, settings) as experiment:
                spent[device] += _try(experiment, untried, left, progress)
    return sum(spent.values())


def _is_new(study: Study, device: Device) -> bool:
    own = (one for one in study.figures.coverage if one.device == name_of(device))
    return sum(one.ok + one.failed for one in own) <= 1


def _search_budget(codelet: Codelet, budget: int) -> int:
    """The whole space if it fits. Otherwise half is kept for the other devices' favourites."""
    with contextlib.suppress(ExpressionError):
        if codelet.parameters and codelet.space.size <= budget:
            return budget
    return (budget + 1) // 2


def _try(
    experiment: Experiment, untried: Sequence[Configuration], most: int, progress: Progress
) -> int:
    runner, count = experiment.runner, 0
    if runner.oracle is None:
        progress.say(f"{name_of(runner.device)}: {NO_REFERENCE}")
        experiment.record(experiment.cook(Recipe()), runner.baseline)
        return 1
    candidates = itertools.islice(_candidates(experiment, untried, progress), most)
    while batch := list(itertools.islice(candidates, MAX_AHEAD)):
        with contextlib.suppress(UnavailableError):
            runner.prepare([candidate.codelet for candidate in batch if candidate.recipe.steps])
        for candidate in batch:
            doing = f"{runner.device.name}: {candidate.title}"
            progress.working(doing, count, min(most, len(untried)))
            try:
                trial = experiment.record(candidate, experiment.measure(candidate))
            except UnavailableError as error:
                progress.say(f"{candidate.title} stays untried. {error}")
                continue
            count += 1
            if not trial.ok:
                progress.say(trial.summary)
    return count


def _candidates(
    experiment: Experiment, untried: Sequence[Configuration], progress: Progress
) -> Iterator[Candidate]:
    codelet, strays = experiment.subject.codelet, 0
    for one in untried:
        if codelet.parameters and not _is_allowed(codelet, one):
            strays += 1
            continue
        is_baseline = codelet.parameters and repr(one.parameters) == repr(codelet.parameters)
        try:
            yield experiment.cookbook.recall(codelet, Recipe().key if is_baseline else one.key)
        except UnavailableError as error:
            progress.say(f"{one.title} stays untried. {error}")
    if strays:
        progress.say(f"Left untried, as outside the space of {codelet.name}: {strays:,}.")


def _is_allowed(codelet: Codelet, configuration: Configuration) -> bool:
    """An imported file may hold any value, and a value becomes source text."""
    manifest, values = codelet.manifest, configuration.parameters
    with contextlib.suppress(ExpressionError):
        if codelet.space.point(values) is not None:
            return not space.broken_constraint(manifest.tuning, {**manifest.sizes, **values})
    return False
