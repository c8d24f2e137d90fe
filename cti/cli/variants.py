"""Commands for people's own optimizations."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cti.cli import console, hint_views, options, views


def add(
    codelet: options.Codelet,
    file: Annotated[Path, Argument(metavar="FILE", help="Your rewrite of one of its sources.")],
    note: Annotated[str, Option(help="What you changed, and why. Required.")] = "",
    replaces: Annotated[
        str | None, Option(metavar="PATH", help="The source that it replaces, if CTI cannot tell.")
    ] = None,
    flags: Annotated[str, Option(help="Compiler flags to add to the codelet's.")] = "",
    device: options.Device = None,
    timeout: options.Timeout = None,
    cache: options.Cache = "warm",
    as_json: options.Json = False,
) -> None:
    """Check and time your own rewrite. If it wins, similar codelets get it as a hint."""
    settings = options.settings(timeout, cache)
    with console.subject(codelet) as (subject, owner, progress):
        from cti.workflows import reports, typed_options
        from cti.workflows.hints import variant_input, variants

        given, added = variant_input.read(file), typed_options.flag_list(flags)
        variant = variant_input.variant(
            subject.codelet, given, note, owner.username, replaces, added
        )
        tried = variants.add(subject, owner, variant, device, settings, progress)
    trial = tried.trial
    assert trial is not None
    if as_json:
        console.print_json(reports.variant(tried))
    else:
        console.say(trial.title, "bold")
        console.say(views.verdict(trial), indent=3)
        hint_views.checks(trial)
        if trial.log:
            console.say(trial.log.rstrip())
        if trial.is_gain:
            name = shlex.quote(subject.name) + " --threads" * trial.starts_threads
            console.say(f"Next: cti patch {name}", "dim")
    raise typer.Exit(0 if trial.ok else 1)


def list_(codelet: options.Codelet, as_json: options.Json = False) -> None:
    """List a codelet's variants, and what became of each."""
    with console.subject(codelet) as (subject, _, _):
        from cti.workflows import reports
        from cti.workflows.hints import variants

        found = variants.of(subject)
    if as_json:
        console.print_json({"variants": [reports.variant(tried) for tried in found]})
        return
    if not found:
        console.say(f"{subject.name} has no variants. `cti variant add` takes one.")
        return
    rows = (
        (
            t.variant.author,
            t.variant.path,
            t.variant.note,
            views.verdict(t.trial) if t.trial else "not run",
        )
        for t in found
    )
    console.table(["Author", "Replaces", "Note", "Result"], rows)
