"""Commands that characterize a codelet."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cti.cli import console, options, profile_views
from cti.errors import InputError


def profile(
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="CODELET",
            help="A stored name, or a folder. With --all, words that select, as for `cti list`.",
        ),
    ] = None,
    named: Annotated[
        list[str] | None,
        Option("--profiler", metavar="NAME", help="Also this one, from `cti plugins`."),
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Each selected codelet that lacks the profiles. It resumes.")
    ] = False,
    again: Annotated[
        bool, Option("--again", help="With --all, also those that have them.")
    ] = False,
    assembly: Annotated[bool, Option("--assembly", help="Show the hot loop's.")] = False,
    report: Annotated[
        str | None, Option(metavar="NAME", help="Only print that profiler's stored raw report.")
    ] = None,
    device: options.Device = None,
    timeout: options.Timeout = None,
    cache: options.Cache = "warm",
    as_json: options.Json = False,
) -> None:
    """Say what limits a codelet, and how far it is from the device's limit."""
    settings, words = options.settings(timeout, cache), words or []
    named = [name for typed in named or () for name in typed.replace(",", " ").split()]
    if everything:
        with console.repository() as (owner, progress):
            from cti.workflows.profiles import surveying

            asked = surveying.Survey(" ".join(words), named, device, settings, again)
            done = surveying.survey(owner, asked, progress)
        console.answer(as_json, dataclasses.asdict(done), done.summary)
        raise typer.Exit(1 if done.failed else 0)
    if len(words) != 1:
        raise InputError("Name one codelet, or add --all. See `cti profile --help`.")
    if report is not None:
        _print_report(words[0], report, as_json)
        return
    with console.subject(words[0]) as (subject, _, progress):
        from cti.workflows import reports
        from cti.workflows.codelets import exporting
        from cti.workflows.profiles import profiling

        found = profiling.profile(subject, device, settings, progress, named)
        best = found.trial and exporting.winner(subject, device, threads=False)
    if as_json:
        console.print_json(reports.profile(found))
    else:
        profile_views.profile(subject.name, found, best, assembly=assembly)
    is_lacking = not set(named) <= {one.profiler for one in found.profiles}
    raise typer.Exit(1 if is_lacking or (found.trial and not found.trial.ok) else 0)


def attach(
    codelet: options.Codelet,
    file: Annotated[Path, Argument(help="A tool's report, as text.", readable=False)],
    tool: Annotated[
        str | None,
        Option("--profiler", metavar="NAME", help="By default, the one that recognizes it."),
    ] = None,
    device: Annotated[str, Option(metavar="NAME", help="Where it was made.")] = "",
    remove: Annotated[bool, Option("--remove", help="Take the report of this name off.")] = False,
    as_json: options.Json = False,
) -> None:
    """Store a profiler's report that was made elsewhere, and read features from it."""
    with console.repository() as (owner, progress):
        from cti.workflows import references, reports
        from cti.workflows.profiles import attaching

        if remove:
            attaching.detach(owner, references.row_named(codelet, owner, progress), file.name)
            console.answer(as_json, {"removed": file.name}, f"Removed {file.name}.")
            return
        read = attaching.read(attaching.content_of(file), file.name, tool)
        row = references.row_named(codelet, owner, progress)
        stored = attaching.attach(owner, row, read, device)
    if as_json:
        console.print_json(reports.stored_profile(stored))
        return
    console.say(f"Attached {file.name} to {row.name}, as a report of {stored.profiler}.")
    if stored.device and not row.revision.trials.filter(device=stored.device).exists():
        console.warn(f'{row.name} has no trial on "{stored.device}". `cti devices` has the names.')
    profile_views.features(stored.features)
    for note in stored.notes:
        console.say(note, "dim")


def _print_report(codelet: str, profiler: str, as_json: bool) -> None:
    with console.repository() as (owner, progress):
        from cti.repository import profiles
        from cti.workflows import references

        text = profiles.report(
            references.row_named(codelet, owner, progress).revision, profiler
        ).report
    console.answer(as_json, {"report": text}, text.removesuffix("\n"))
