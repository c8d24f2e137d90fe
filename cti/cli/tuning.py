"""`cti tune`, and the commands that move its results in and out."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from cti.cli import console, options, tuning_views


def _stops(metavar: str, help: str, **limits: Any) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="When to stop", **limits)


def _aims(help: str) -> Any:
    return Option(metavar="EXPRESSION", help=help, rich_help_panel="What to look for")


def tune(
    codelet: Annotated[str, Argument(metavar="CODELET", help="A name, a folder or a T1 file.")],
    strategy: Annotated[
        str | None, Option(help="model, exhaustive, random, local, annealing or genetic.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, max=2**63 - 1, help="The searcher's seed.")] = None,
    budget: Annotated[int | None, _stops("N", "After N trials; 200 by default.", min=1)] = None,
    fraction: Annotated[float | None, _stops("F", "After this share of the space.")] = None,
    seconds: Annotated[float | None, _stops("S", "After searching for so long.")] = None,
    target: Annotated[float | None, _stops("X", "Once the objective is this good.")] = None,
    patience: Annotated[int | None, _stops("N", "After N trials without a new best.")] = None,
    minimize: Annotated[
        list[str] | None, _aims("seconds (the default), energy, or your own formula.")
    ] = None,
    maximize: Annotated[list[str] | None, _aims("Two objectives give a Pareto front.")] = None,
    replay: Annotated[
        str | None, Option(metavar="DEVICE", help="Look results up in its recorded trials.")
    ] = None,
    no_history: Annotated[
        bool, Option("--no-history", help="Learn nothing from other devices, sizes and codelets.")
    ] = False,
    threads: options.Threads = False,
    device: options.Device = None,
    timeout: options.Timeout = None,
    cache: options.Cache = "warm",
    as_json: options.Json = False,
) -> None:
    """Search a codelet's parameters or, where it has none, recipes and their variations."""
    from cti.tuning.goals import TIME, Objective, Stop

    settings = options.settings(timeout, cache)
    stop = Stop(budget, fraction, seconds, target, patience)
    objectives = [
        *(Objective.parse(text, is_maximized=True) for text in maximize or ()),
        *map(Objective.parse, minimize or ()),
    ]
    with console.repository() as (owner, progress):
        from cti.workflows import replaying, reports, subject, tuning

        chosen = tuning.Options(
            device, strategy, stop, objectives or [TIME], seed, settings, threads, not no_history
        )
        if replay is not None:
            row = subject.row_named(codelet, owner, progress)
            tuned = replaying.replay(row, replay, owner, chosen, progress)
        else:
            with subject.named(codelet, owner, progress) as found:
                tuned = tuning.tune(found, owner, chosen, progress)
    if as_json:
        console.print_json(reports.tuned(tuned))
    else:
        tuning_views.tuned(tuned)
        if tuned.best and tuned.best.is_gain:
            console.say(f"Next: cti patch {shlex.quote(found.name)}{' --threads' * threads}", "dim")
    raise typer.Exit(0 if tuned.best else 1)


def import_results(
    file: Annotated[Path, Argument(help="From Kernel Tuner, KTT or T4.", readable=False)],
    codelet: Annotated[str, Option(metavar="NAME", help="It need not exist, nor have source.")],
    device: Annotated[str | None, Option(metavar="NAME", help="In place of the file's.")] = None,
    as_json: options.Json = False,
) -> None:
    """Store another tuner's results, to learn from and to replay."""
    with console.repository() as (owner, progress):
        from cti.workflows import result_files

        progress.working(f"Reading {file}")
        done = result_files.import_results(file, codelet, device, owner)
    for note in done.notes:
        console.warn(note)
    if as_json:
        names = {"codelet": done.row.name, "device": done.device}
        console.print_json({"imported": done.count, "known": done.known, **names})
        return
    known = f" {done.known:,} more were stored already." * bool(done.known)
    console.say(f"Imported {done.count:,} results of {done.row.name} on {done.device}.{known}")
    command = shlex.join(["cti", "tune", done.row.name, "--replay", done.device])
    console.say(f"Next: {command}", "dim")


def export_results(
    codelet: options.Codelet,
    file: Annotated[Path, Argument(help="The file to write.")],
    format_name: Annotated[str, Option("--format", help="t4, cache or csv.")] = "csv",
    device: Annotated[str | None, Option(metavar="NAME", help="Only this one's trials.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write a codelet's trials to a file."""
    with console.repository() as (owner, progress):
        from cti.workflows import exporting, result_files, subject

        with exporting.replacing(file) as draft:
            row = subject.row_named(codelet, owner, progress)
            count = result_files.export_results(row, draft, format_name, device)
    if as_json:
        console.print_json({"exported": count})
        return
    console.say(f"Wrote {count:,} trials to {file}.")
