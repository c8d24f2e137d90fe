"""`cti tune --build`: from the options as typed to the outcome as shown."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cti.cli import console, programs, tuning_views
from cti.errors import InputError

if TYPE_CHECKING:
    from cti.codelet.expressions import Value
    from cti.program.commands import Commands
    from cti.tuning.goals import Objective
    from cti.workflows.programs.tuning import Request
    from cti.workflows.searches.tuning import Options


@dataclass(frozen=True)
class Wishes:
    lists: "Mapping[str, Sequence[Value]]"
    variables: Sequence[str]
    constraints: Sequence[str]
    sizes: Mapping[str, int]
    metrics: Sequence[str]
    ignored: Sequence[str]
    aims: Sequence[tuple[str, bool]]
    """Each objective, and whether it is maximized."""
    check: str | None
    tolerance: float | None
    timeout_seconds: float | None
    name: str | None


def tune(
    build: str,
    run: list[str],
    input_file: Path | None,
    wishes: Wishes,
    options: "Callable[[list[Objective]], Options]",
    as_json: bool,
) -> int:
    """Gives the exit status."""
    with (
        programs.commands_here(build, run, input_file) as commands,
        console.repository() as (owner, progress),
    ):
        from cti.workflows import reports
        from cti.workflows.programs import trying, tuning

        request = _request(commands, wishes)
        names = [metric.name for metric in request.metrics]
        aims = wishes.aims or [(name, False) for name in names[:1]]
        objectives = [trying.objective(text, names, is_maximized=m) for text, m in aims]
        if "time" in dict(aims) and "time" not in names:
            progress.say(
                '"time" is the wall time. For one that the program prints, add --metric time.'
            )
        outcome = tuning.tune(request, options(objectives), owner, progress)
    for note in outcome.notes:
        console.warn(note)
    if as_json:
        more = {"codelet": outcome.name, "changes": outcome.changes, "notes": outcome.notes}
        baseline = {"baseline": reports.trial(outcome.baseline)}
        console.print_json(reports.tuned(outcome.tuned) | baseline | more)
    else:
        tuning_views.tuned(outcome.tuned, outcome.changes, outcome.baseline)
        if outcome.changes:
            command = f"cti export {shlex.quote(outcome.name)} --header"
            console.say(f"To choose by device and size instead: {command}", "dim")
    return 0 if any(trial.seconds is not None for trial in outcome.tuned.trials) else 1


def _request(commands: "Commands", wishes: Wishes) -> "Request":
    from cti.program.judging import DEFAULT_TOLERANCE
    from cti.program.varying import printed
    from cti.program.varying.bench import Rules
    from cti.workflows import typed_options
    from cti.workflows.programs import tuning

    variables = typed_options.value_lists("--env", wishes.variables)
    if both := sorted(variables.keys() & wishes.lists.keys()):
        raise InputError(f"{both[0]} is given with both --param and --env. Keep one.")
    if not (lists := {**wishes.lists, **variables}):
        raise InputError("There is nothing to vary. Add a parameter, as in --param TILE=16,32,64.")
    if odd := [name for name in wishes.sizes if not (name.isidentifier() and name.isascii())]:
        raise InputError(f'--size: "{odd[0]}" is no name. Use letters, digits and underscores.')
    tolerance = DEFAULT_TOLERANCE if wishes.tolerance is None else wishes.tolerance
    return tuning.Request(
        commands,
        lists,
        list(variables),
        list(wishes.constraints),
        wishes.sizes,
        [*map(printed.Metric.typed, wishes.metrics)],
        [printed.compiled("--ignore", pattern) for pattern in wishes.ignored],
        Rules(tolerance, wishes.check, wishes.timeout_seconds),
        wishes.name,
    )
