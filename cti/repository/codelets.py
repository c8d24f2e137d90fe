"""Storing and finding codelets. Every query takes a viewer; None is a stranger."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from cti.codelet import folder, manifest_text
from cti.codelet.codelet import Codelet
from cti.codelet.manifest import FILE_NAME
from cti.codelet.sourceless import Sourceless
from cti.errors import InputError, NotFoundError, did_you_mean
from cti.repository import blobs, models

PUBLIC = models.Codelet.Visibility.PUBLIC


def visible(viewer: User | None) -> QuerySet[models.Codelet]:
    allowed = Q(visibility=PUBLIC) | Q(owner=viewer) if viewer else Q(visibility=PUBLIC)
    return models.Codelet.objects.filter(allowed).select_related("current", "owner")


def with_source(viewer: User | None) -> QuerySet[models.Codelet]:
    return visible(viewer).exclude(current__language="")


def search(viewer: User | None, query: str = "") -> QuerySet[models.Codelet]:
    """Those with every word of the query in their name, description, tags or language."""
    found = visible(viewer).order_by("name", "id")
    for word in query.split()[:20]:
        found = found.filter(
            Q(name__icontains=word)
            | Q(description__icontains=word)
            | Q(tags__icontains=word)
            | Q(current__language__iexact=word)
        )
    return found


def find(viewer: User | None, name: str) -> models.Codelet:
    """A bare name is the viewer's own codelet, or else the oldest public one; or OWNER/NAME."""
    owner, _, bare = unicodedata.normalize("NFC", name).rstrip("/").rpartition("/")
    found = visible(viewer).filter(name=bare).order_by("id")
    if owner:
        found = found.filter(owner__username=owner)
    if row := min(found, key=lambda row: row.owner != viewer, default=None):
        return row
    advice = did_you_mean(bare, visible(viewer).values_list("name", flat=True))
    raise NotFoundError(f'No codelet is named "{name}".{advice or " `cti list` shows them all."}')


def addresses(viewer: User | None) -> dict[int, str]:
    """By id, the shortest name under which `find` gives the viewer each codelet."""
    rows = visible(viewer).order_by("id").values_list("id", "name", "owner_id", "owner__username")
    taken: set[str] = set()
    names = {}
    for key, name, _, owner in sorted(rows, key=lambda row: not viewer or row[2] != viewer.id):
        names[key] = f"{owner}/{name}" if name in taken else name
        taken.add(name)
    return names


def store(
    codelets: Sequence[Codelet | Sourceless], owner: User, *, public: bool = False
) -> list[tuple[models.Codelet, bool]]:
    """Stores all or none. Gives each one's row, and whether its content was new there."""
    for codelet in (one for one in codelets if isinstance(one, Codelet)):
        for path, file in codelet.files.items():
            blobs.put(file, f"{codelet.name}: {path}")
    with transaction.atomic():
        return [_store(codelet, owner, public) for codelet in codelets]


def load(revision: models.Revision) -> Codelet:
    if not revision.has_source:
        raise InputError(
            f"{revision.codelet.name} has no source, only a space and results. Import its kernel "
            "under that name, or replay its results with `cti tune --replay DEVICE`."
        )
    written = bytes(revision.manifest)
    files = {path: blobs.get(*blob) for path, blob in revision.files.items()}
    return Codelet(manifest_text.parse(written, FILE_NAME), files, written)


def _content(codelet: Codelet | Sourceless) -> dict[str, Any]:
    if isinstance(codelet, Sourceless):
        return {"manifest": codelet.written, "files": {}, "parameters": codelet.values}
    return {
        "language": codelet.language,
        "manifest": codelet.written or folder.contents(codelet)[FILE_NAME].read(),
        "files": {path: [file.digest, file.size] for path, file in codelet.files.items()},
        "parameters": codelet.manifest.tuning.parameters,
    }


def _hand_over(waiting: models.Revision, revision: models.Revision) -> None:
    """Imported results were waiting for their kernel. They may leave out its constants."""
    had, has = set(waiting.parameters), revision.parameters
    varied = {name for name, values in has.items() if len(values) > 1}
    if (odd := sorted((had - set(has)) | (varied - had))) and waiting.trials.exists():
        raise InputError(
            f"{waiting.codelet.name} holds imported results, and only one of the two has the "
            f'parameter "{odd[0]}". Import this under another name.'
        )
    waiting.trials.update(revision=revision)


def _store(codelet: Codelet | Sourceless, owner: User, public: bool) -> tuple[models.Codelet, bool]:
    row, _ = models.Codelet.objects.get_or_create(owner=owner, name=codelet.name)
    revision, _ = models.Revision.objects.update_or_create(
        codelet=row, digest=codelet.digest, defaults=_content(codelet)
    )
    is_new, earlier = row.current_id != revision.id, row.current
    if is_new and earlier and not earlier.has_source:
        _hand_over(earlier, revision)
    row.current = revision
    if isinstance(codelet, Codelet):
        row.description, row.tags = codelet.manifest.description, list(codelet.manifest.tags)
    if public or is_new:  # Sharing one revision is no consent to share the next.
        row.visibility = PUBLIC if public else models.Codelet.Visibility.PRIVATE
    row.save()
    return row, is_new
