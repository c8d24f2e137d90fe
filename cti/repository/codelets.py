"""Storing and finding codelets. Every query takes a viewer; None is a stranger."""

import dataclasses
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q, QuerySet

from cti.codelet import folder, manifest_text
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.codelet.manifest import FILE_NAME
from cti.codelet.sourceless import Sourceless
from cti.errors import InputError, NotFoundError, did_you_mean
from cti.repository import accounts, blobs, models, quota, sharing
from cti.repository.models import Visibility
from cti.repository.models.fields import folded, storable
from cti.repository.sharing import Audience

LIST_THEM = " `cti list` shows them all."


def visible(viewer: User | None) -> QuerySet[models.Codelet]:
    return models.Codelet.objects.filter(_seen_by(viewer)).select_related(
        "current", "owner", "group"
    )


def visible_revisions(viewer: User | None) -> QuerySet[models.Revision]:
    """Of another person's codelet, those that its present audience was given."""
    allowed = Q(codelet__visibility=Visibility.PUBLIC, visibility=Visibility.PUBLIC)
    if viewer:
        allowed |= Q(codelet__owner=viewer)
        allowed |= Q(codelet__group__in=viewer.groups.all(), group=F("codelet__group"))
    return models.Revision.objects.filter(allowed)


def revisions(viewer: User | None, row: models.Codelet) -> QuerySet[models.Revision]:
    """Newest first."""
    return visible_revisions(viewer).filter(codelet=row).order_by("-id")


def revision(viewer: User | None, row: models.Codelet, digest: str) -> models.Revision:
    """By its digest, or the start of that. Without one, the current."""
    if not digest:
        return row.revision
    if found := revisions(viewer, row).filter(digest__startswith=storable(digest)).first():
        return found
    raise NotFoundError(f'{row.name} has no revision "{digest}".')


def with_source(viewer: User | None) -> QuerySet[models.Codelet]:
    return visible(viewer).exclude(current__language="")


def search(viewer: User | None, query: str = "") -> QuerySet[models.Codelet]:
    """Those with every word of the query in their name, description, tags, language or owner.

    One that has the query as its name comes first.
    """
    found, words = visible(viewer).order_by("name", "id"), folded(storable(query)).split()[:20]
    for word in words:
        whole = Q(current__language=word) | Q(owner__username__iexact=word)
        found = found.filter(Q(words__contains=word) | whole)
    if len(words) == 1:
        return found.alias(is_named=Q(name__iexact=words[0])).order_by("-is_named", "name", "id")
    return found


def find(viewer: User | None, name: str) -> models.Codelet:
    """A bare name is the viewer's own codelet, or else the oldest that they see; or OWNER/NAME."""
    owner, _, bare = unicodedata.normalize("NFC", storable(name)).rstrip("/").rpartition("/")
    found = visible(viewer).filter(name=bare).order_by("id")
    if owner:
        found = found.filter(owner__username=owner)
    if row := min(found, key=lambda row: row.owner != viewer, default=None):
        return row
    if owner and accounts.is_shared() and not (viewer and viewer.username == owner):
        theirs = visible(viewer).filter(owner__username=owner).values_list("name", flat=True)
        advice = did_you_mean(bare, theirs)
        raise NotFoundError(f'No codelet is named "{name}", or it is not shared with you.{advice}')
    # An extracted codelet has its program's name before its function's.
    cut_out = visible(viewer).filter(name__endswith=f"-{bare}").order_by("-id").first()
    names = visible(viewer).values_list("name", flat=True)
    advice = f' Did you mean "{cut_out.name}"?' if cut_out else did_you_mean(bare, names)
    raise NotFoundError(f'No codelet is named "{name}".{advice or LIST_THEM}')


def store(
    codelets: Sequence[Codelet | Sourceless],
    owner: User,
    audience: Audience | None = None,
    *,
    foreign: bool = False,
) -> list[tuple[models.Codelet, bool]]:
    """Stores all or none. Gives each one's row, and whether its content was new there.

    `foreign` is for what the person at this machine did not choose to run.
    """
    quota.require_room(owner, (file for one in codelets for file in files_of(one)))
    codelets = list(map(with_stored_files, codelets))
    with transaction.atomic():
        return [_store(codelet, owner, audience, foreign) for codelet in codelets]


@transaction.atomic
def store_beside(row: models.Codelet, codelet: Codelet | Sourceless) -> models.Revision:
    """A revision from elsewhere that does not become the current one, and has its audience.

    One that is here already stays as trusted as it was and, if it has variants, as private.
    """
    held = row.revisions.filter(digest=codelet.digest).first()
    if held and (held == row.revision or held.variants.exists()):
        return held
    quota.require_room(row.owner, files_of(codelet))
    revision = _store_revision(row, with_stored_files(codelet), held.is_foreign if held else True)
    revision.visibility, revision.group = row.visibility, row.group
    revision.save(update_fields=["visibility", "group"])
    return revision


def files_of(codelet: Codelet | Sourceless) -> Iterable[File]:
    return () if isinstance(codelet, Sourceless) else codelet.files.values()


def with_stored_files(codelet: Codelet | Sourceless) -> Codelet | Sourceless:
    """This may take long, so it comes before a transaction."""
    if isinstance(codelet, Sourceless):
        return codelet
    for path, file in codelet.files.items():
        blobs.put(file, f"{codelet.name}: {path}")
    files = {path: blobs.get(file.digest, file.size) for path, file in codelet.files.items()}
    return dataclasses.replace(codelet, files=files)


def load(revision: models.Revision) -> Codelet:
    if not revision.has_source:
        raise InputError(
            f"{revision.codelet.name} has no source, only a space and results. Import its kernel "
            "under that name, or replay its results with `cti tune --replay DEVICE`."
        )
    written = bytes(revision.manifest)
    files = {path: blobs.get(*blob) for path, blob in revision.files.items()}
    return Codelet(manifest_text.parse(written, FILE_NAME), files, written)


def must_be_confined(revision: models.Revision) -> bool:
    return revision.is_foreign or revision.variants.filter(is_foreign=True).exists()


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


def _seen_by(viewer: User | None) -> Q:
    if viewer is None:
        return Q(visibility=Visibility.PUBLIC)
    return Q(visibility=Visibility.PUBLIC) | Q(owner=viewer) | Q(group__in=viewer.groups.all())


def _store_revision(
    row: models.Codelet, codelet: Codelet | Sourceless, foreign: bool
) -> models.Revision:
    revision, _ = models.Revision.objects.update_or_create(
        codelet=row, digest=codelet.digest, defaults={**_content(codelet), "is_foreign": foreign}
    )
    uses = (
        models.BlobUse(revision=revision, digest=digest, size=size)
        for digest, size in revision.files.values()
    )
    models.BlobUse.objects.bulk_create(uses, ignore_conflicts=True)
    return revision


def _store(
    codelet: Codelet | Sourceless, owner: User, audience: Audience | None, foreign: bool
) -> tuple[models.Codelet, bool]:
    rows = models.Codelet.objects.select_for_update(no_key=True)
    row, _ = rows.get_or_create(owner=owner, name=codelet.name)
    revision = _store_revision(row, codelet, foreign)
    is_new, earlier = row.current_id != revision.id, row.current
    # A whole program has searches of its own, whose trials belong to their sizes.
    if is_new and earlier and not earlier.has_source and not earlier.searches.exists():
        _hand_over(earlier, revision)
    row.current = revision
    if isinstance(codelet, Codelet):
        row.description, row.tags = codelet.manifest.description, list(codelet.manifest.tags)
    row.save()
    if audience or is_new:  # Sharing one revision is no consent to share the next.
        sharing.share(row, audience or sharing.PRIVATE)
    return row, is_new
