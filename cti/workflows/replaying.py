"""A search that looks its results up in one device's recorded trials, and stores nothing."""

import dataclasses
import secrets

from django.contrib.auth.models import User

from cti.codelet.space import Configuration, Space
from cti.plugin import discovery
from cti.repository import codelets, models, results
from cti.tuning.goals import Goal
from cti.tuning.results import Result, spelled
from cti.tuning.searching import Searching
from cti.workflows.progress import SILENT, Progress
from cti.workflows.tuning import Options, Tuned, counting


def replay(
    row: models.Codelet, wanted: str, viewer: User, options: Options, progress: Progress = SILENT
) -> Tuned:
    revision, strategy = row.revision, options.strategy or "model"
    searcher = discovery.searchers.named(strategy)
    device = results.device_named(revision, wanted, "--replay")
    recorded = results.of(revision.trials.filter(device=device, cold=False))
    space = Space.listing(result.parameters for result in recorded)
    blank = dict.fromkeys(space.names, "")
    by_point = {space.point(blank | dict(result.parameters)): result for result in recorded}
    sizes = codelets.load(revision).manifest.sizes if revision.has_source else {}
    goal = Goal(options.objectives, sizes)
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
    best, first = searching.best, recorded[0].seconds
    if best and best.seconds and first:
        best = dataclasses.replace(best, speedup=first / best.seconds)
    return Tuned.of(searching, best, space.size, strategy, replayed=str(device))
