"""Looking for damage in the repository."""

from django.db import connection

from cti.repository import blobs, models


def problems() -> list[str]:
    with connection.cursor() as cursor:
        found = [f"Database: {row[0]}" for row in cursor.execute("PRAGMA integrity_check")]
        found = [problem for problem in found if problem != "Database: ok"]
        orphans = cursor.execute("PRAGMA foreign_key_check")
        found += [f"Database: a row of {row[0]} refers to one that is gone." for row in orphans]
    places = {
        digest: f"{revision.codelet.name}: {path}"
        for revision in models.Revision.objects.select_related("codelet")
        for path, (digest, _) in revision.files.items()
    }
    found += [
        f"{place} is missing or damaged. Import the codelet again to restore it."
        for digest, place in places.items()
        if not blobs.is_sound(digest)
    ]
    return found + [
        f"{variant.revision.codelet.name}: the variant {variant} is missing or damaged. "
        "Add it again to restore it."
        for variant in models.Variant.objects.select_related("revision__codelet")
        if not blobs.is_sound(variant.blob[0])
    ]
