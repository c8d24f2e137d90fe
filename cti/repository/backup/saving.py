"""Writing the repository into a backup."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import connections
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from cti import installation
from cti.errors import CtiError, InputError
from cti.repository import blobs, collecting, models, snapshot
from cti.repository.backup import archive, rows

Report = Callable[[str, int, int], None]
LEFT_OUT = (models.Worker, models.Errand, models.Tally)
"""They are about processes and moments that a restored repository does not have."""
SECRET_KEY, REMOTES = "secret-key", "remotes.json"


def save(file: Path, report: Report, *, skip_damaged: bool) -> tuple[archive.Manifest, list[str]]:
    """Also returns the digests of the blobs that were skipped."""
    identity = models.Installation.objects.get().identity
    _require_replaceable(file, identity)
    with archive.writing(file) as writer, collecting.held_off():
        with snapshot.taken() as alias:
            created = timezone.now()
            migrations = sorted(MigrationRecorder(connections[alias]).applied_migrations())
            tables = dict(_add_tables(writer, alias, report))
            needed, waiting = collecting.of_revisions(alias), collecting.of_uploads(alias)
        skipped = sorted(d for d in needed if skip_damaged and not blobs.is_sound(d))
        # Whoever sent a blob ahead of its codelet is asked for it again, if it is gone.
        wanted = needed.difference(skipped).union(filter(blobs.is_sound, waiting - needed))
        for done, digest in enumerate(sorted(wanted)):
            report("Saving the files", done, len(wanted))
            _add_blob(writer, digest)
        for name in (SECRET_KEY, REMOTES):
            if (path := settings.HOME / name).exists():
                writer.add(name, [path.read_bytes()])
        manifest = archive.Manifest(
            release=installation.version(),
            created=created,
            identity=identity,
            migrations=migrations,
            tables=tables,
            checksums=writer.checksums,
        )
        writer.seal(manifest)
    return manifest, skipped


def _require_replaceable(file: Path, identity: str) -> None:
    """A mistyped CTI_HOME must not put a new repository's backup in place of the real one."""
    with contextlib.suppress(InputError, OSError):
        if not file.exists() or (file.is_file() and not file.stat().st_size):
            return
        with archive.reading(file) as earlier:
            if earlier.manifest.identity == identity:
                return
    raise InputError(f"{file} is there, and is no backup of this repository. Name a new file.")


def _add_tables(
    writer: archive.Writer, alias: str, report: Report
) -> Iterator[tuple[str, archive.Table]]:
    def counted(lines: Iterable[bytes], table: archive.Table) -> Iterator[bytes]:
        count = 0
        for count, line in enumerate(lines, 1):  # noqa: B007
            yield line
        table.rows = count

    kept = {name: model for name, model in rows.tables(apps).items() if model not in LEFT_OUT}
    for done, (name, model) in enumerate(kept.items()):
        report(f"Saving the {model._meta.verbose_name_plural}", done, len(kept))
        table = archive.Table(columns=list(rows.columns(model)), rows=0)
        writer.add(f"tables/{name}.jsonl", counted(rows.dump(model, alias), table))
        yield name, table


def _add_blob(writer: archive.Writer, digest: str) -> None:
    with contextlib.suppress(FileNotFoundError), blobs.path(digest).open("rb") as stream:
        if writer.add(f"blobs/{digest}", archive.chunks_of(stream)) == digest:
            return
    raise CtiError(
        f"No backup was written: the blob {digest} is missing or damaged. `cti check` says how to "
        "mend it, and --skip-damaged saves all the rest."
    )
