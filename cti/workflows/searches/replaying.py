"""A search that looks its results up in one device's recorded trials, and stores nothing."""

import dataclasses
import secrets

from django.contrib.auth.models import User

from cti.codelet.space import Configuration, Space
from cti.errors import InputError
from cti.plugin import discovery
from cti.repository import codelets, models, results
from cti.tuning.goals import Goal
from cti.tuning.results import Result, spelled
from cti.tuning.searching import Searching
from cti.workflows.progress import SILENT, Progress
from cti.workflows.searches.tuning import Options, Tuned, counting


def replay(
    row: models.Codelet, wanted: str, viewer: User, options: Options, progress: Progress = SILENT
) -> Tuned:
    if options.device:
        raise InputError("--replay names the device, and nothing runs. Leave --device out.")
    revision, strategy = row.revision, options.strategy or "model"
    searcher = discovery.searchers.named(strategy)
    device = results.device_named(revision, wanted, "--replay")
    recorded = results.of(revision.trials.filter(device=device, cold=False))
    if not recorded:
        raise InputError(f"--replay: no configuration of {row.name} was tried on {device}.")
    space = Space.listing(result.parameters for result in recorded)
    blank = dict.fromkeys(space.names, "")
    by_point = {space.point(blank | dict(result.parameters)): result for result in recorded}
    codelet = codelets.load(revision) if revision.has_source else None
    goal = Goal(options.objectives, codelet.manifest.sizes if codelet else {})
    goal.require_names({"seconds", *space.names, *(name for r in recorded for name in r.metrics)})

    def look_up(configuration: Configuration) -> Result:
        progress.working(*counting(searching, spelled(configuration)))
        return by_point[space.point(configuration)]

    seed = secrets.randbelow(10**6) if options.seed is None else options.seed
    history = (
        results.history(viewer, revision, hidden_device=device.name) if options.uses_history else []
    )
    budget = options.most_trials(space.size)
    searching = Searching(searcher, seed, goal, options.stop, budget, look_up, history=history)
    searching.run(space)
    goal.require_value(searching.trials)
    own = by_point.get(space.point(codelet.parameters)) if codelet else None
    best, baseline = searching.best, (own or recorded[0]).seconds
    if best and best.seconds and baseline:
        best = dataclasses.replace(best, speedup=baseline / best.seconds)
    return Tuned.of(searching, best, space.size, strategy, replayed=str(device))
