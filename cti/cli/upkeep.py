"""Commands that look after the repository."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cti import home
from cti.cli import console, options
from cti.workflows.opening import database, open_repository, require_repository

if TYPE_CHECKING:
    from cti.repository.backup.archive import Manifest


def init(
    empty: Annotated[bool, Option("--empty", help="Leave out the starter codelets.")] = False,
    as_json: options.Json = False,
) -> None:
    """Make the repository that CTI_HOME names. Most other commands do so too."""
    with console.working() as progress:
        owner = open_repository(empty=empty, progress=progress)
    from cti.repository import codelets

    count = codelets.visible(owner).count()
    if as_json:
        console.print_json({"home": str(home.folder()), "codelets": count})
        return
    console.say(f"The repository in {home.folder()} holds {count} codelets.")


def check(
    collect: Annotated[
        bool, Option("--collect", help="Delete unused files, and expired sessions and uploads.")
    ] = False,
    spare: Annotated[
        int,
        Option(min=0, max=10**9, metavar="SECONDS", help="--collect spares files this recent."),
    ] = 3600,
    as_json: options.Json = False,
) -> None:
    """Verify the database, and every stored file against its digest."""
    require_repository()
    with console.repository() as (_, progress):
        from cti.repository import collecting, integrity

        progress.working("Checking the repository")
        found = integrity.examine(progress.working)
        # A damaged database may have lost the rows that name a file.
        collected = collecting.collect(spare) if collect and not found.problems else None
    if as_json:
        deleted = asdict(collected) if collected else None
        console.print_json({"ok": not found.problems, **asdict(found), "collected": deleted})
    else:
        console.say("\n".join(found.problems) or f"The repository in {home.folder()} is sound.")
        if found.unused.blobs or collect:
            if collected:
                outcome = f"Deleted {collected.blobs:,} ({_size(collected.bytes)})."
            else:
                outcome = f"--collect deletes them{', once all is sound' * bool(found.problems)}."
            unused = f"{found.unused.blobs:,} of {found.blobs:,} ({_size(found.unused.bytes)})"
            console.say(f"Unused files: {unused}. {outcome}")
    raise typer.Exit(1 if found.problems else 0)


def backup(
    file: Annotated[Path, Argument(metavar="FILE")],
    skip_damaged: Annotated[
        bool, Option("--skip-damaged", help="Leave out stored files that are damaged.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Save the whole repository in one file, even while a server works."""
    require_repository()
    with console.repository() as (_, progress), database("read the repository"):
        from cti.repository.backup import saving

        manifest, skipped = saving.save(file, progress.working, skip_damaged=skip_damaged)
    if skipped:
        console.warn(f"Damaged files left out: {len(skipped)}. `cti check` names them.")
    counts, size = _counts(manifest), file.stat().st_size
    console.answer(
        as_json,
        {
            "home": str(home.folder()),
            "file": str(file),
            "bytes": size,
            **counts,
            "skipped": skipped,
        },
        f"Saved {_listed(counts)} from {home.folder()} in {file} ({_size(size)}). "
        "It holds secrets: keep it private.",
    )


def restore(file: Annotated[Path, Argument(metavar="FILE")], as_json: options.Json = False) -> None:
    """Bring a backup back, into a repository that is new or still unused."""
    from cti.repository.backup import archive

    with console.working() as progress, archive.reading(file) as saved:
        progress.working(f"Verifying {file}")
        saved.verify()
        with database("restore the backup"):
            from cti.repository.backup import restoring

            restoring.restore(saved, progress.working)
    counts, created = _counts(saved.manifest), saved.manifest.created
    console.answer(
        as_json,
        {"home": str(home.folder()), "created": created.isoformat(), **counts},
        f"Restored {_listed(counts)} in {home.folder()}, as of {created:%F %R} UTC.",
    )


def record(
    names: Annotated[
        list[str] | None, Argument(metavar="[STARTER]...", help="Only these. By default, all.")
    ] = None,
    device: options.Devices = None,
    as_json: options.Json = False,
) -> None:
    """Try every recipe on every starter, and save that as their history. It resumes."""
    with console.repository() as (_, progress):
        from cti.workflows.codelets import starters
        from cti.workflows.hints import recording
        from cti.workflows.jobs import fleet

        fleet.devices_here(device or ())  # Refuses one that is not here, before any file changes.
        count = recording.record(names or (), device or (), progress)
    if as_json:
        console.print_json({"recorded": count})
        return
    console.say(f"Recorded {count} new trials in {starters.location() / 'recorded'}.")


def _counts(manifest: "Manifest") -> dict[str, int]:
    tables = {f"{one}s": manifest.tables.get(f"repository_{one}") for one in ("codelet", "trial")}
    blobs = sum(name.startswith("blobs/") for name in manifest.checksums)
    return {**{name: table.rows if table else 0 for name, table in tables.items()}, "blobs": blobs}


def _listed(counts: dict[str, int]) -> str:
    return "{codelets:,} codelets, {trials:,} trials and {blobs:,} files".format_map(counts)


def _size(count: int) -> str:
    return f"{count / 10**6:,.1f} MB"
