"""A search that looks its results up in one device's recorded trials, and stores nothing."""

import dataclasses

from django.contrib.auth.models import User

from cti.codelet.space import Configuration, Space
from cti.errors import InputError
from cti.repository import codelets, models, results
from cti.tuner.options import Options
from cti.tuning.goals import Goal
from cti.tuning.results import Result, spelled
from cti.workflows.progress import SILENT, Progress
from cti.workflows.searches import sizes
from cti.workflows.searches.tuning import Tuned, counting


def replay(
    row: models.Codelet,
    wanted: str,
    viewer: User,
    options: Options,
    progress: Progress = SILENT,
    size: str | None = None,
) -> Tuned:
    """`size` is one that imported files state, as in "4096,4096"."""
    if options.device:
        raise InputError("--replay names the device, and nothing runs. Leave --device out.")
    revision = row.revision
    device = results.device_named(revision, wanted, "--replay")
    one_size = sizes.choose(revision, [device], size)
    for note in one_size.notes:
        progress.say(note)
    recorded = results.of(revision.trials.filter(one_size.trials, device=device, cold=False))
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

    history = []
    if options.uses_history:
        history = results.history(viewer, revision, hidden_device=device.name)
    # Nothing is compiled, so there is never a reason to go through the space in order.
    options = dataclasses.replace(options, strategy=options.strategy or "model")
    searching, strategy = options.searching(space.size, goal, look_up, history=history)
    searching.run(space, codelet.manifest.tuning.groups if codelet else ())
    goal.require_value(searching.trials)
    own = by_point.get(space.point(codelet.parameters)) if codelet else None
    best, baseline = searching.best, (own or recorded[0]).seconds
    if best and best.seconds and baseline:
        best = dataclasses.replace(best, speedup=baseline / best.seconds)
    return Tuned.of(searching, best, space.size, strategy, replayed=str(device))
