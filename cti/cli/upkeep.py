"""Commands that look after the repository."""

from typing import Annotated

import typer
from typer import Argument, Option

from cti.cli import console, options
from cti.workflows.opening import open_repository


def init(
    empty: Annotated[bool, Option("--empty", help="Leave out the starter codelets.")] = False,
    as_json: options.Json = False,
) -> None:
    """Make the repository that CTI_HOME names. Any other command does so too."""
    with console.working() as progress:
        owner = open_repository(empty=empty, progress=progress)
    from cti import home
    from cti.repository import codelets

    count = codelets.visible(owner).count()
    if as_json:
        console.print_json({"home": str(home.folder()), "codelets": count})
        return
    console.say(f"The repository in {home.folder()} holds {count} codelets.")


def check(as_json: options.Json = False) -> None:
    """Verify the database, and every stored file against its digest."""
    with console.repository() as (_, progress):
        from cti.repository import integrity

        progress.working("Checking the repository")
        problems = integrity.problems()
    if as_json:
        console.print_json({"ok": not problems, "problems": problems})
    else:
        console.say("\n".join(problems) or "The repository is sound.")
    raise typer.Exit(1 if problems else 0)


def record(
    names: Annotated[
        list[str] | None, Argument(metavar="[STARTER]...", help="Only these. By default, all.")
    ] = None,
    device: options.Devices = None,
    as_json: options.Json = False,
) -> None:
    """Try every recipe on every starter, and save that as their history. It resumes."""
    with console.repository() as (_, progress):
        from cti.workflows import recording, starters

        count = recording.record(names or (), device or (), progress)
    if as_json:
        console.print_json({"recorded": count})
        return
    console.say(f"Recorded {count} new trials in {starters.location() / 'recorded'}.")
