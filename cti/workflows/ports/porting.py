"""Porting a codelet's parallel loops to ISPC or Vulkan: generate, check, tune, and write it out."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cti import cache
from cti.codelet.space import Space
from cti.errors import UnavailableError
from cti.execution import runner
from cti.plugin import devices
from cti.repository import models, trials
from cti.tuning.goals import Goal
from cti.tuning.plan import RECIPE
from cti.tuning.recipe import Candidate, Recipe
from cti.tuning.searching import FINALISTS
from cti.workflows.codelets import exporting
from cti.workflows.experiment import BaselineError, Experiment
from cti.workflows.ports import port_folder
from cti.workflows.progress import SILENT, Progress
from cti.workflows.searches import tuning
from cti.workflows.searches.trying import Trying
from cti.workflows.subject import Subject


@dataclass(frozen=True)
class Ported:
    baseline: models.Trial
    trial: models.Trial
    """Of the port that was written: the fastest that passed every check, or else a failure."""
    candidate: Candidate
    trials: Sequence[models.Trial]
    files: Sequence[Path]
    notes: Sequence[str]
    """The loops that stay as they are, and why."""
    warnings: Sequence[str]


def port(
    subject: Subject,
    target: str,
    output: Path,
    options: tuning.Options,
    progress: Progress = SILENT,
) -> Ported:
    codelet, cookbook = subject.codelet, subject.cookbook
    port_folder.check(output, codelet)
    if target not in cookbook.porters:
        raise UnavailableError(f"No technique ports to {target}. See `cti plugins`.")
    name, technique = cookbook.porters[target]
    technique.require_portable(codelet)
    cpu = devices.choose(codelet)
    device = technique.port_device(target, cpu)
    progress.working(f"Finding the parallel loops of {subject.name}")
    usual = [cookbook.recipe(name, one) for one in technique.port_choices(codelet, device, target)]
    recipes = [*usual, *(other for one in usual for other in cookbook.variations(codelet, one))]

    with runner.start(codelet, devices.backend_for(codelet), device, options.settings) as started:
        experiment = Experiment(subject, started)
        progress.working("Running the original")
        original, cold = experiment.cook(Recipe()), options.settings.cold
        baseline = trials.record(subject.revision, cpu, original, started.baseline, cold=cold)
        if not baseline.ok:
            raise BaselineError(subject.name, baseline.status, baseline.message)
        best, tried = _tuned(experiment, recipes, options, progress)

    candidate = cookbook.recall(codelet, best.recipe)
    progress.working(f"Writing {output}")
    with cache.scratch() as work:
        warnings = exporting.export(subject, candidate.codelet, work / "port", None)
        files = port_folder.update(work / "port", output)
    notes = technique.port_notes(codelet, candidate.recipe.steps[0].choice)
    return Ported(baseline, best, candidate, tried, files, notes, warnings)


def _tuned(
    experiment: Experiment, recipes: Sequence[Recipe], options: tuning.Options, progress: Progress
) -> tuple[models.Trial, list[models.Trial]]:
    """Unlike `cti tune`, it confirms the best even if that is slower: a loss is evidence too."""
    space = Space.listing({**one.steps[0].choice, RECIPE: one.key} for one in recipes)
    options = dataclasses.replace(options, strategy=options.strategy or "exhaustive")
    goal = Goal(options.objectives, {})
    with tuning.search_row(experiment, options, [recipes[0].key]) as row:
        trying = Trying(experiment, row, progress)
        searching, _ = options.searching(
            space.size, goal, trying.evaluate, seed=row.seed, prepare=trying.prepare
        )
        trying.announce = lambda title: progress.working(*tuning.counting(searching, title))
        for trial in list(trying.found.values()):
            searching.add(trial)
        searching.run(space)
        tried = searching.trials
        for timed in goal.ranked(tried)[:FINALISTS]:
            if (confirmed := trying.confirm(timed)).ok:
                return confirmed, tried
            tried[tried.index(timed)] = confirmed
    return next(trial for trial in tried if not trial.ok), tried
