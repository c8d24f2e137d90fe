"""Commands that run a codelet."""

import shlex
from typing import Annotated

import typer
from typer import Option

from cti.cli import console, options, views


def run(
    codelet: options.Codelet,
    device: options.Device = None,
    values: Annotated[
        list[str] | None, Option("--set", metavar="P=V", help="A parameter's value.")
    ] = None,
    timeout: options.Timeout = None,
    cache: options.Cache = "warm",
    as_json: options.Json = False,
) -> None:
    """Build a codelet, check its outputs, and time it."""
    settings = options.settings(timeout, cache)
    with console.subject(codelet) as (subject, _, progress):
        from cti.workflows import reports, running, typed_options

        chosen = typed_options.assignments("--set", values or ())
        trial = running.run(subject, device, chosen, settings, progress)
    if as_json:
        console.print_json(reports.trial(trial))
    else:
        views.trial(subject.name, trial)
    raise typer.Exit(0 if trial.ok else 1)


def profile(
    codelet: options.Codelet,
    device: options.Device = None,
    timeout: options.Timeout = None,
    cache: options.Cache = "warm",
    as_json: options.Json = False,
) -> None:
    """Characterize a codelet: its loops, its work, and the rates that it achieves."""
    settings = options.settings(timeout, cache)
    with console.subject(codelet) as (subject, _, progress):
        from cti.workflows import profiling, reports

        found = profiling.profile(subject, device, settings, progress)
    if as_json:
        console.print_json(reports.profile(found))
    else:
        views.profile(subject.name, found, profiling.catalogue())
    raise typer.Exit(0 if found.trial is None or found.trial.ok else 1)


def tune(
    codelet: options.Codelet,
    strategy: Annotated[
        str | None,
        Option(help="A searcher. By default exhaustive if the budget allows, and else random."),
    ] = None,
    budget: Annotated[
        int | None, Option(min=1, help="The most configurations to try; 200 by default.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, max=2**63 - 1, help="The searcher's seed.")] = None,
    threads: options.Threads = False,
    device: options.Device = None,
    timeout: options.Timeout = None,
    cache: options.Cache = "warm",
    as_json: options.Json = False,
) -> None:
    """Search a codelet's parameters or, where it has none, recipes and their variations."""
    settings = options.settings(timeout, cache)
    with console.subject(codelet) as (subject, _, progress):
        from cti.workflows import reports, tuning

        chosen = tuning.Options(device, strategy, budget, seed, settings, threads)
        tuned = tuning.tune(subject, chosen, progress)
    if as_json:
        console.print_json(reports.tuned(tuned))
    else:
        views.tuned(tuned)
        if tuned.best and tuned.best.is_gain:
            console.say(
                f"Next: cti patch {shlex.quote(subject.name)}{' --threads' * threads}", "dim"
            )
    raise typer.Exit(0 if tuned.best else 1)
