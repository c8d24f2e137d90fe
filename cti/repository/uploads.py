"""Blobs as a viewer knows them: those of revisions that they may see, and those that they sent."""

from collections.abc import Collection, Iterable
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Count, QuerySet, Sum
from django.utils import timezone

from cti.codelet import bundle
from cti.codelet.files import File
from cti.errors import InputError, NotFoundError, TooLargeError
from cti.repository import blobs, codelets, models, quota

KEPT = timedelta(days=1)
"""How long one waits for its codelet."""


def missing(viewer: User | None, digests: Collection[str]) -> list[str]:
    """Another person's private blob counts as missing, or the answer would tell of it."""
    paths = {digest: blobs.path(digest) for digest in digests}
    uses = models.BlobUse.objects.filter(revision__in=codelets.visible_revisions(viewer))
    known = set(uses.filter(digest__in=digests).values_list("digest", flat=True))
    if viewer:
        known.update(waiting().filter(user=viewer).values_list("digest", flat=True))
    return [digest for digest, path in paths.items() if not (digest in known and path.is_file())]


def find(viewer: User | None, digest: str) -> File:
    if missing(viewer, [digest]):
        raise NotFoundError(f"There is no blob {digest}.")
    return blobs.get(digest)


def receive(user: User, digest: str, size: int, chunks: Iterable[bytes]) -> None:
    held = waiting().filter(user=user).aggregate(files=Count("id"), size=Sum("size", default=0))
    max_bytes = 2 * settings.MAX_UPLOAD_BYTES
    if held["files"] >= bundle.MAX_FILES or held["size"] + size > max_bytes:
        raise TooLargeError(
            f"The blobs that wait for their codelet may hold {max_bytes // 10**6:,} MB in "
            f"{bundle.MAX_FILES:,} files. Push that codelet, or wait a day."
        )
    quota.require_bytes(user, held["size"] + size)
    if not blobs.receive(digest, chunks, "The blob"):
        raise InputError(f"What was sent does not have the digest {digest}. Send it again.")
    user.uploads.update_or_create(digest=digest, defaults={"size": size})


def waiting() -> QuerySet[models.Upload]:
    return models.Upload.objects.filter(sent__gte=timezone.now() - KEPT)
