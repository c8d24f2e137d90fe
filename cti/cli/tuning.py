"""`cti tune`, and the commands that move its results in and out."""

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from cti.cli import console, options, program_tuning, tuning_views
from cti.errors import InputError

if TYPE_CHECKING:
    from cti.tuner.options import Options
    from cti.tuning.promoting import Additions
    from cti.workflows.searches.tuning import Tuned

Text = str | None
Texts = list[str] | None
NEEDS_BUILD = "is for a whole program, as in: cti tune --build make --param TILE=16,32 -- ./app"


def _stops(metavar: str, help: str, **limits: Any) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="When to stop", **limits)


def _aims(help: str) -> Any:
    return Option(metavar="EXPRESSION", help=help, rich_help_panel="What to look for")


def _varies(name: str, metavar: str, help: str) -> Any:
    return Option(name, metavar=metavar, help=help, rich_help_panel="What to vary")


def _whole(name: str, metavar: str, help: str, **limits: Any) -> Any:
    return Option(name, metavar=metavar, help=help, rich_help_panel="A whole program", **limits)


def tune(
    words: Annotated[
        list[str],
        Argument(
            metavar="CODELET | -- PROGRAM ARGS…",
            help="A name, a folder or a T1 file; or, with --build, the command to run.",
        ),
    ],
    strategy: Annotated[
        Text, Option(metavar="NAME", help="model, exhaustive, random, local, annealing or genetic.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The searcher's seed.")] = None,
    lists: Annotated[
        Texts, _varies("--param", "NAME=A,B…", "A macro, constant, template argument or variable.")
    ] = None,
    constraints: Annotated[
        Texts, _varies("--constraint", "EXPRESSION", "What every configuration must satisfy.")
    ] = None,
    sizes: Annotated[
        Texts, _varies("--size", "n=N", "The problem size; with --replay, an imported one: N,M…")
    ] = None,
    local: Annotated[Text, _varies("--local", "X,Y…", "A kernel's group, as expressions.")] = None,
    total: Annotated[Text, _varies("--global", "X,Y…", "Its work-items in all.")] = None,
    build: Annotated[Text, _whole("--build", "CMD", "The shell command that builds it.")] = None,
    variables: Annotated[
        Texts, _whole("--env", "NAME=A,B…", "A parameter that only the environment carries.")
    ] = None,
    metrics: Annotated[
        Texts, _whole("--metric", "NAME=PATTERN", "A printed number: its label, or a pattern.")
    ] = None,
    check: Annotated[
        Text, _whole("--check", "CMD", "Your own test, in place of comparing the outputs.")
    ] = None,
    tolerance: Annotated[
        float | None,
        _whole("--tolerance", "T", "For printed numbers; 1e-6 by default.", min=0, max=1),
    ] = None,
    ignored: Annotated[
        Texts, _whole("--ignore", "PATTERN", "Lines of output that may differ.")
    ] = None,
    input_file: Annotated[
        Path | None, _whole("--input", "FILE", "What it reads on standard input.")
    ] = None,
    name: Annotated[Text, _whole("--name", "NAME", "What its trials are kept under.")] = None,
    budget: Annotated[int | None, _stops("N", "After N trials; 200 by default.", min=1)] = None,
    fraction: Annotated[float | None, _stops("F", "After this share of the space.")] = None,
    seconds: Annotated[float | None, _stops("S", "After searching for so long.")] = None,
    until: Annotated[float | None, _stops("X", "Once the objective is this good.")] = None,
    patience: Annotated[int | None, _stops("N", "After N trials without a new best.")] = None,
    minimize: Annotated[
        list[str] | None, _aims("seconds (the default), energy, a printed label or a formula.")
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
    """Search a codelet's parameters or recipes, or a program's macros and variables."""
    from cti.tuning.goals import TIME, Objective, Stop
    from cti.workflows import typed_options

    settings = options.settings(timeout, cache)
    stop = Stop(budget, fraction, seconds, until, patience)
    aims = [*((text, True) for text in maximize or ()), *((text, False) for text in minimize or ())]
    varied = typed_options.value_lists("--param", lists or ())

    def chosen(objectives: list[Objective]) -> "Options":
        from cti.tuner.options import Options

        return Options(
            device=device,
            strategy=strategy,
            stop=stop,
            objectives=objectives or [TIME],
            seed=seed,
            settings=settings,
            threads=threads,
            uses_history=not no_history,
        )

    if build is not None:
        unfit = {"replay": replay, "threads": threads, "local": local, "global": total}
        _refuse(
            {**unfit, "cache": cache == "cold"}, "is for a codelet. With --build, leave it out."
        )
        sized = typed_options.sizes(sizes or ())
        wishes = program_tuning.Wishes(
            *(varied, variables or (), constraints or (), sized, metrics or (), ignored or ()),
            *(aims, check, tolerance, timeout, name),
        )
        raise typer.Exit(program_tuning.tune(build, words, input_file, wishes, chosen, as_json))
    whole = {"env": variables, "metric": metrics, "check": check, "ignore": ignored, "name": name}
    _refuse({**whole, "tolerance": tolerance is not None, "input": input_file}, NEEDS_BUILD)
    if len(words) > 1 and (varied or local or total) and not _is_a_program(words[0]):
        raise InputError(
            f"`{shlex.join(words)}` is more than one codelet. Put commas between an option's "
            "values, and no spaces: --param TILE=8,16"
        )
    if len(words) > 1 or (os.path.isfile(words[0]) and os.access(words[0], os.X_OK) and varied):  # noqa: PTH113
        raise InputError(f"Name one codelet. `{shlex.join(words)}` {NEEDS_BUILD}")
    search = chosen([Objective.parse(text, is_maximized=maximized) for text, maximized in aims])
    if replay is not None:
        varying = {"param": varied, "constraint": constraints, "local": local, "global": total}
        _refuse(varying, "would change the space, and --replay keeps to the recorded one.")
        tuned = _replay(words[0], replay, ",".join(sizes) if sizes else None, search, as_json)
    else:
        from cti.tuning.promoting import Additions

        extents = map(typed_options.extents, (local, total))
        added = Additions(varied, constraints or (), typed_options.sizes(sizes or ()), *extents)
        tuned = _tune_codelet(words[0], added, search, as_json)
    raise typer.Exit(0 if tuned.best else 1)


def _is_a_program(word: str) -> bool:
    """It may be one that is not built yet."""
    return bool(shutil.which(word)) or ("/" in word and not os.path.isdir(word))  # noqa: PTH112


def _tune_codelet(codelet: str, added: "Additions", search: "Options", as_json: bool) -> "Tuned":
    with console.repository() as (owner, progress):
        from cti.workflows import references
        from cti.workflows.searches import promoting, tuning

        with references.named(codelet, owner, progress) as found:
            promoting.extend(found, added, owner, search, progress)
            tuned = tuning.tune(found, owner, search, progress)
            changes = tuning.program_changes(found, tuned)
    _show(tuned, changes, as_json)
    if tuned.best and tuned.best.is_gain and not as_json:
        name = shlex.quote(found.name)
        commands = [f"cti patch {name} --threads" if search.threads else f"cti patch {name}"]
        if found.codelet.parameters or found.codelet.manifest.launch:
            commands.append(f"cti export {name} --header")
        console.say(f"Next: {', or '.join(commands)}", "dim")
    return tuned


def _replay(codelet: str, device: str, size: Text, search: "Options", as_json: bool) -> "Tuned":
    with console.repository() as (owner, progress):
        from cti.workflows import references
        from cti.workflows.searches import replaying

        row = references.row_named(codelet, owner, progress)
        tuned = replaying.replay(row, device, owner, search, progress, size)
    _show(tuned, [], as_json)
    return tuned


def _show(tuned: "Tuned", changes: list[str], as_json: bool) -> None:
    if as_json:
        from cti.workflows import reports

        console.print_json(reports.tuned(tuned) | {"changes": changes})
    else:
        tuning_views.tuned(tuned, changes)


def _refuse(given: Mapping[str, object], why: str) -> None:
    if option := next(filter(given.get, given), None):
        raise InputError(f"--{option} {why}")


def import_results(
    files: Annotated[
        list[Path], Argument(help="From Kernel Tuner or KTT, in T4, or CSV.", readable=False)
    ],
    codelet: Annotated[str, Option(metavar="NAME", help="It need not exist, nor have source.")],
    device: Annotated[str | None, Option(metavar="NAME", help="In place of the file's.")] = None,
    as_json: options.Json = False,
) -> None:
    """Store another tuner's results, to learn from and to replay."""
    with console.repository() as (owner, progress):
        from cti.workflows.searches import result_files

        progress.working("Reading the results")
        imported = result_files.import_all(files, codelet, device, owner)
    name = imported[0].row.name
    for one in imported:
        for note in one.notes:
            console.warn(f"{one.path}: {note}")
    if as_json:
        each = [
            {"file": str(one.path), "device": one.device, "imported": one.count, "known": one.known}
            for one in imported
        ]
        count, known = sum(one.count for one in imported), sum(one.known for one in imported)
        console.print_json({"imported": count, "known": known, "codelet": name, "files": each})
        return
    for one in imported:
        more = f" {one.known:,} more were stored already." if one.known else ""
        console.say(f"Imported {one.count:,} results of {name} on {one.device}.{more}")
    console.say(f"Next: {shlex.join(['cti', 'tune', name, '--replay', imported[0].device])}", "dim")


def export_results(
    codelet: options.Codelet,
    file: Annotated[Path, Argument(help="The file to write.")],
    format_name: Annotated[str, Option("--format", help="t4, cache or csv.")] = "csv",
    device: Annotated[str | None, Option(metavar="NAME", help="Only this one's trials.")] = None,
    size: Annotated[
        Text, Option(metavar="N,M…", help="Only those that were imported with this problem size.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write a codelet's trials to a file."""
    with console.repository() as (owner, progress):
        from cti.workflows import references
        from cti.workflows.codelets import exporting
        from cti.workflows.searches import result_files

        with exporting.replacing(file) as draft:
            row = references.row_named(codelet, owner, progress)
            count = result_files.export_results(row, draft, format_name, device, size)
    if as_json:
        console.print_json({"exported": count})
        return
    console.say(f"Wrote {count:,} trials to {file}.")
