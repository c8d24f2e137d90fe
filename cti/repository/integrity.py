"""Looking for damage in the repository."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.apps import apps
from django.db import DatabaseError, connections
from django.db.models import Exists, ForeignKey, OuterRef

from cti.repository import blobs, collecting, models, snapshot


@dataclass(frozen=True)
class Findings:
    problems: list[str]
    blobs: int
    unused: collecting.Amount


def examine(report: Callable[[str, int, int], None]) -> Findings:
    with collecting.held_off():
        try:
            with snapshot.taken() as alias:
                problems = [*_of_the_storage(alias), *_of_references(alias)]
                needed, waiting = collecting.of_revisions(alias), collecting.of_uploads(alias)
        except DatabaseError as error:
            problem = f"Database: {str(error).strip()}. Restore a backup."
            return Findings([problem], 0, collecting.Amount(0, 0))
        stored = set(blobs.stored())
        damaged = needed - stored
        for done, digest in enumerate(stored):
            report("Verifying the files", done, len(stored))
            if not _is_sound(digest):
                damaged.add(digest)
        sizes = [blobs.path(digest).stat().st_size for digest in stored - needed - waiting]
    unused = collecting.Amount(len(sizes), sum(sizes))
    return Findings([*problems, *_of_blobs(damaged)], len(stored), unused)


def _is_sound(digest: str) -> bool:
    try:
        return blobs.is_sound(digest)
    except OSError:
        return False


def _of_the_storage(alias: str) -> list[str]:
    with connections[alias].cursor() as cursor:
        if connections[alias].vendor == "sqlite":
            cursor.execute("PRAGMA integrity_check")
            return [f"Database: {row[0]}" for row in cursor.fetchall() if row[0] != "ok"]
        cursor.execute("SELECT indexrelid::regclass::text FROM pg_index WHERE NOT indisvalid")
        return [f"Database: the index {row[0]} is invalid. REINDEX it." for row in cursor]


def _of_references(alias: str) -> Iterator[str]:
    for model in apps.get_models(include_auto_created=True):
        for field in model._meta.fields:
            if isinstance(field, ForeignKey):
                target = field.target_field.model._base_manager.filter(pk=OuterRef(field.attname))
                set_ones = model._base_manager.using(alias).exclude(**{field.attname: None})
                if set_ones.filter(~Exists(target)).exists():
                    table = model._meta.db_table
                    yield f"Database: a row of {table} refers to a {field.name} that is gone."


def _of_blobs(damaged: set[str]) -> Iterator[str]:
    if not damaged:
        return
    unnamed = set(damaged)
    revisions = models.Revision.objects.values_list(
        "codelet__name", "digest", "current_of", "files"
    )
    for name, revision, current_of, files in revisions.order_by("id").iterator():
        for path, (digest, _) in files.items():
            if digest in damaged:
                unnamed.discard(digest)
                which = "the codelet" if current_of else f"its earlier revision {revision[:12]}"
                yield f"{name}: {path} is missing or damaged. Import {which} again to restore it."
    variants = models.Variant.objects.values_list("revision__codelet__name", "digest", "blob")
    for name, variant, (digest, _) in variants.order_by("id").iterator():
        if digest in damaged:
            unnamed.discard(digest)
            yield f"{name}: the variant {variant} is missing or damaged. Add it again."
    for digest in sorted(unnamed):
        if blobs.path(digest).exists():
            yield f"{blobs.path(digest)} is damaged, and no codelet uses it. Delete it."
