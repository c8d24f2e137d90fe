"""`cti portability`: how well a codelet's configurations carry from one device to another."""

import contextlib
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.text import Text
from typer import Option

from cti import units
from cti.cli import console, options
from cti.errors import InputError

if TYPE_CHECKING:
    from cti.mining.portability import Cell
    from cti.workflows.searches.portability import Study


def portability(
    codelet: options.Codelet,
    device: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only these: a part of a name, or an id from `cti devices`."),
    ] = None,
    size: Annotated[
        str | None, Option(metavar="N,M…", help="Only the trials of this problem size.")
    ] = None,
    run: Annotated[
        bool, Option("--run", help="First run what this machine's devices have not tried.")
    ] = False,
    budget: Annotated[
        int | None,
        Option(metavar="N", min=1, help="With --run: N trials a device at most; 200 by default."),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.svg", help="Write the cascade plot.", readable=False)
    ] = None,
    timeout: options.Timeout = None,
    cache: options.Cache = "warm",
    as_json: options.Json = False,
) -> None:
    """Compare configurations across devices, and name the most portable one."""
    settings = options.settings(timeout, cache)
    if budget and not run:
        raise InputError("--budget limits what --run tries. Add --run, or leave it out.")
    if plot and plot.suffix.lower() != ".svg":
        raise InputError(f"--plot: {plot} would hold SVG. Give a name that ends in .svg.")
    with console.repository() as (owner, progress), contextlib.ExitStack() as stack:
        from cti.plugin import devices
        from cti.tuning.searching import DEFAULT_BUDGET
        from cti.web.plots.cascade import cascade
        from cti.workflows import references, subject
        from cti.workflows.codelets import exporting
        from cti.workflows.searches import gaps
        from cti.workflows.searches import portability as studying

        draft = plot and stack.enter_context(exporting.replacing(plot))
        row = references.row_named(codelet, owner, progress)
        here = gaps.devices_here(row)
        chosen = studying.device_names(row, device or (), "--device", here)
        if run:
            with subject.opened(row) as about:
                able = devices.able_to_run(about.codelet)
                if not (able := [d for d in able if not chosen or studying.name_of(d) in chosen]):
                    raise InputError("--run: none of those devices is here. See `cti devices`.")
                most = budget or DEFAULT_BUDGET
                gaps.fill(about, owner, able, most, settings, chosen, progress, size)
        study = studying.study(row, chosen, cold=settings.cold, size=size, viewer=owner)
        due = [studying.name_of(one) for one in gaps.due(study, here)]
        due = [name for name in due if not chosen or name in chosen]
        if draft:
            draft.write_text(cascade(study).file(), encoding="utf-8")
    if as_json:
        console.print_json({**studying.report(study), "can_run": due})
        return
    _show(study)
    again = ["cti", "portability", row.name, "--run"]
    again += ["--cache", "cold"] if settings.cold else []
    again += ["--size", size] if size else []
    again += [word for one in device or () for word in ("--device", one)]
    _offer(study, due, shlex.join(again))
    if plot:
        console.say(f"Wrote the cascade plot to {plot}.")


def _show(study: "Study") -> None:
    figures = study.figures
    console.say(study.summary, "bold")
    if study.size:
        console.say(f"Problem size: {study.size}.")
    if figures.devices:
        numbers = {name: f"#{n}" for n, name in enumerate(figures.devices, start=1)}
        console.say()
        console.table(
            ["", "Device", ">Best time", ">Ok", ">Failed", ">Untried"],
            [
                (
                    *(numbers[one.device], one.device),
                    units.duration(one.best_seconds),
                    *(f"{count:,}" for count in (one.ok, one.failed, one.untried)),
                )
                for one in figures.coverage
            ],
        )
        _matrix(study, numbers)
        _parameters(study, numbers)
    for note in study.notes:
        console.warn(note)


def _matrix(study: "Study", numbers: dict[str, str]) -> None:
    labels = {f"Best on {name}": f"Best on {number}" for name, number in numbers.items()}
    rows = [
        (
            labels.get(row.label, row.label),
            *map(_cell, row.configuration.cells),
            "unknown" if (metric := row.configuration.portability) is None else f"{metric:.3f}",
            row.title,
        )
        for row in study.matrix
    ]
    if rows:
        console.say("\nShare of each device's best speed:")
        columns = (f">{number}" for number in numbers.values())
        console.table(["", *columns, ">Portability", "Configuration"], rows)


def _cell(cell: "Cell") -> Text:
    if cell.efficiency:
        return console.text(f"{cell.efficiency:.0%}")
    return console.text(cell.status, "dim" if cell.efficiency is None else "red")


def _parameters(study: "Study", numbers: dict[str, str]) -> None:
    rows = [
        (one.name, "unknown", "no value was tried on all", "", "")
        if one.efficiency is None
        else (
            *(one.name, "yes" if one.is_specific else "no", one.shown_value),
            *(f"{one.efficiency:.0%}", numbers.get(one.device, "")),
        )
        for one in study.figures.fixings
    ]
    if rows:
        console.say("\nWith one value for all devices, and the other parameters tuned on each:")
        console.table(["Parameter", "Specific", "Best value", ">Worst device keeps", "On"], rows)


def _offer(study: "Study", due: Sequence[str], command: str) -> None:
    absent = [one.device for one in study.figures.coverage if one.untried and one.device not in due]
    if due:
        console.say(f"\nThis machine can run what is untried on {', '.join(due)}.")
        console.say(f"Next: {command}", "dim")
    if absent and study.row.revision.has_source:
        console.say(f"\nFor the gaps on {', '.join(absent)}, use --run on a machine that has one.")
    elif absent:
        console.say("\nIt has no source to run the gaps with. `cti results import` adds results.")
