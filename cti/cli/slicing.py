"""`cti slice`: a C++ class, or a codelet's parallel loops, as ISPC or Vulkan."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from cti import units
from cti.cli import console, options, views
from cti.errors import InputError

if TYPE_CHECKING:
    from cti.workflows.ports.porting import Ported

Target = Literal["ispc", "vulkan"]


def _for(panel: str, *names: str, **keys: Any) -> Any:
    return Option(*names, rich_help_panel=f"For a {panel}", **keys)


def slice_(
    path: Annotated[
        str,
        Argument(help="A C++ class's source, header or folder; or a C codelet's folder or name."),
    ],
    target: Annotated[Target, Option(help="What to generate.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The folder to write.", readable=False)
    ],
    class_name: Annotated[
        str | None, _for("class", "--class", metavar="C", help="Which, if there are several.")
    ] = None,
    includes: Annotated[
        list[Path] | None, _for("class", "-I", metavar="DIR", help="An include folder.")
    ] = None,
    defines: Annotated[
        list[str] | None, _for("class", "-D", metavar="NAME=VALUE", help="A macro.")
    ] = None,
    budget: Annotated[
        int | None, _for("codelet", metavar="N", min=1, help="Try at most N settings.")
    ] = None,
    timeout: Annotated[
        float | None, _for("codelet", metavar="SECONDS", help="For each trial; 60 by default.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Translate a C++ class to ISPC or Vulkan; or port a C codelet's loops, checked and tuned."""
    if class_name or not _is_a_codelet(Path(path)):
        _refuse_options({"--budget": budget, "--timeout": timeout}, "a codelet", f"{path} is none")
        _class(Path(path), target, output, class_name, includes or (), defines or (), as_json)
        return
    why = f"{path} is a codelet, whose codelet.toml has its includes and flags"
    _refuse_options({"-I": includes, "-D": defines}, "a class", why)
    settings = options.settings(timeout, "warm")
    with console.subject(path) as (subject, _, progress):
        from cti.tuning.goals import Stop
        from cti.workflows import reports
        from cti.workflows.ports import porting
        from cti.workflows.searches import tuning

        chosen = tuning.Options(stop=Stop(budget), settings=settings)
        ported = porting.port(subject, target, output, chosen, progress)
    for warning in (*ported.warnings, *(ported.notes if as_json else ())):
        console.warn(warning)
    if as_json:
        console.print_json(reports.ported(ported))
    else:
        _show(ported, output)
    raise typer.Exit(0 if ported.trial.ok else 1)


def _is_a_codelet(path: Path) -> bool:
    """A word that names no file may be a stored codelet's name."""
    if path.name == "codelet.toml" or (path / "codelet.toml").is_file():
        return True
    if path.suffix == ".c" and path.is_file():
        raise InputError(
            f"{path} is C, and no codelet yet. Run `cti import {path}`, and slice that by name."
        )
    return not path.exists() and not path.suffix and len(path.parts) == 1


def _refuse_options(given: dict[str, object], meant: str, why: str) -> None:
    for option in (name for name, value in given.items() if value):
        raise InputError(f"{option} is for {meant}, and {why}. Leave it out.")


def _class(
    path: Path,
    target: Target,
    output: Path,
    class_name: str | None,
    includes: Sequence[Path],
    defines: Sequence[str],
    as_json: bool,
) -> None:
    from cti.slicer.slicing import slice_class

    sliced = slice_class(
        path, target, output, class_name=class_name, includes=includes, defines=defines
    )
    for warning in sliced.warnings:
        console.warn(warning)
    if as_json:
        names = ("derived_name", "factory", "header", "library", "kernels", "warnings")
        facts = {name: getattr(sliced, name) for name in names}
        console.print_json(
            {"files": [*map(str, sliced.files)], "class": sliced.class_name, **facts}
        )
        return
    count = len(sliced.kernels)
    console.say(
        f"Wrote {sliced.derived_name} to {output}, with {count} kernel{'s' * (count != 1)}: "
        f"{', '.join(sliced.kernels)}."
    )
    console.say(
        f"Next: add_subdirectory({output}) in CMake, link {sliced.library}, include "
        f"{sliced.header}, and make the object with {sliced.factory}().",
        "dim",
    )


def _show(ported: "Ported", output: Path) -> None:
    from cti.execution.measurement import TRANSFERS

    has_transfers = any(TRANSFERS in row.metrics for row in ported.trials)
    rows = (
        [
            "The original" if row.is_baseline else row.title,
            units.duration(row.seconds),
            *[units.duration(row.metrics.get(TRANSFERS))] * has_transfers,
            views.verdict(row),
        ]
        for row in (ported.baseline, *ported.trials)
    )
    console.table(["Recipe", ">Time", *[">Transfers"] * has_transfers, "Result"], rows)
    if ported.notes:
        console.say("\nThese loops stay serial:")
    for note in ported.notes:
        console.say(note, indent=2)
    best = ported.trial
    console.say(f"\n{best.title}, on {best.device}:", "bold")
    console.say(views.verdict(best), indent=2)
    if best.ok:
        if has_transfers:
            moved = units.duration(best.metrics.get(TRANSFERS))
            console.say(f"That leaves out {moved} of transfers in each call.", indent=2)
        console.say(f"Checked on {'; '.join(best.checks)}.", indent=2)
        console.say(f"Assumes: {' '.join(ported.candidate.assumes)}", "dim", indent=2)
        console.say(f"Wrote {output}. Next: make -C {shlex.quote(str(output))}", "dim")
    else:
        console.say(best.log.rstrip())
        console.say(f"Wrote {output}, for you to look into. Do not use it as it is.", "red")
