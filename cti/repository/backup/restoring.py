"""Making the repository from a backup, in one transaction."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, ProgrammingError, connection

from cti.errors import InputError
from cti.repository import blobs, collecting, jobs, models, schema
from cti.repository.backup import archive, rows, saving, vacancy

UNFIT = (
    *(DataError, IntegrityError, ProgrammingError, ValidationError),
    *(ArithmeticError, LookupError, RecursionError, TypeError, ValueError),
)


def restore(backup: archive.Reader, report: saving.Report) -> None:
    manifest = backup.manifest
    if not schema.knows(manifest.migrations):
        raise backup.too_new()
    with (
        schema.locked(),
        collecting.held_off(),
        _undone_on_failure() as undoing,
        schema.one_transaction(),
    ):
        if schema.exists() and not schema.is_current():
            schema.migrate_to()
        schema.keep_others_out(rows.tables(apps))
        vacancy.require(manifest.identity)
        schema.drop(rows.tables(apps))
        _load_tables(backup, schema.migrate_to(manifest.migrations), report)
        schema.migrate_to()
        if not models.Installation.objects.filter(identity=manifest.identity).exists():
            raise backup.damaged("it holds no repository")
        for job in models.Job.objects.filter(state=jobs.State.RUNNING):
            jobs.Lease(job).give_back("The repository was restored from a backup.")
        _store_blobs(backup, undoing, report)
        _store_secrets(backup, undoing)
        _remember(blobs.root() / "repository", undoing)
        blobs.mark_as(manifest.identity)
    schema.unfinished_mark().unlink(missing_ok=True)


def _load_tables(backup: archive.Reader, registry: Apps, report: saving.Report) -> None:
    known, tables = rows.tables(registry), backup.manifest.tables
    for name, table in tables.items():
        if name not in known or sorted(table.columns) != sorted(rows.columns(known[name])):
            raise InputError(
                f"{backup.file}: its table {name} does not fit this CTI. Restore it with the one "
                f"that wrote it, {backup.manifest.release}."
            )
    try:
        for done, (name, table) in enumerate(tables.items()):
            report(f"Restoring {name}", done, len(tables))
            with backup.open(f"tables/{name}.jsonl") as lines:
                rows.load(known[name], table.columns, lines)
        connection.check_constraints()
    except UNFIT as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise backup.damaged(f"the database refuses its rows ({reason})") from None
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(known.values())):
            cursor.execute(statement)
        for name in tables:  # Until then, PostgreSQL would plan for empty tables.
            if connection.vendor == "postgresql":
                cursor.execute(f"ANALYZE {connection.ops.quote_name(name)}")


def _store_blobs(
    backup: archive.Reader, undoing: contextlib.ExitStack, report: saving.Report
) -> None:
    names = [name for name in backup.manifest.checksums if name.startswith("blobs/")]
    for done, name in enumerate(names):
        report("Restoring the files", done, len(names))
        if not blobs.DIGEST.fullmatch(digest := name.removeprefix("blobs/")):
            raise backup.damaged(f"{name} is no blob's name")
        if not blobs.path(digest).exists():
            undoing.callback(blobs.path(digest).unlink, missing_ok=True)
        if not (blobs.is_sound(digest) or blobs.receive(digest, backup.chunks(name), name)):
            raise backup.damaged(f"{name} was altered")


def _store_secrets(backup: archive.Reader, undoing: contextlib.ExitStack) -> None:
    for name in (saving.SECRET_KEY, saving.REMOTES):
        path = settings.HOME / name
        is_newer = name == saving.REMOTES and path.exists()
        if name in backup.manifest.checksums and not is_newer:
            _remember(path, undoing)
            _write_privately(path, b"".join(backup.chunks(name)))


def _remember(path: Path, undoing: contextlib.ExitStack) -> None:
    if path.exists():
        undoing.callback(_write_privately, path, path.read_bytes())
    else:
        undoing.callback(path.unlink, missing_ok=True)


def _write_privately(path: Path, content: bytes) -> None:
    draft = path.with_name(f"{path.name}.draft")
    draft.touch(mode=0o600)
    draft.write_bytes(content)
    draft.replace(path)


@contextlib.contextmanager
def _undone_on_failure() -> Iterator[contextlib.ExitStack]:
    """Files come before the commit, so that a restore which is killed can simply be repeated."""
    with contextlib.ExitStack() as undoing:
        yield undoing
        undoing.pop_all()
