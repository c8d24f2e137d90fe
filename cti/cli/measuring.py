"""Commands that run a codelet."""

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
