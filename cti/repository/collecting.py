"""Finding the blobs that nothing uses, and deleting them while a server works."""

import contextlib
import time
from dataclasses import dataclass

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import DEFAULT_DB_ALIAS
from django.utils import timezone
from filelock import FileLock

from cti.repository import blobs, models, uploads


@dataclass(frozen=True)
class Amount:
    blobs: int
    bytes: int


def held_off() -> FileLock:
    """Whoever holds this may count on every blob to stay."""
    return FileLock(settings.HOME / "collecting.lock")


def of_revisions(alias: str = DEFAULT_DB_ALIAS) -> set[str]:
    return set(models.BlobUse.objects.using(alias).values_list("digest", flat=True).distinct())


def of_uploads(alias: str = DEFAULT_DB_ALIAS) -> set[str]:
    return set(uploads.waiting().using(alias).values_list("digest", flat=True))


def collect(spare_seconds: float) -> Amount:
    """A blob is stored or touched before a row names it, so recent ones are spared."""
    with held_off():
        before = time.time() - spare_seconds
        # In this order, an upload that becomes a revision's file meanwhile is seen at least once.
        used = of_uploads() | of_revisions()
        sizes = [_delete(digest, before) for digest in set(blobs.stored()) - used]
    Session.objects.filter(expire_date__lt=timezone.now()).delete()
    models.Upload.objects.exclude(id__in=uploads.waiting()).delete()
    deleted = [size for size in sizes if size is not None]
    return Amount(len(deleted), sum(deleted))


def _delete(digest: str, before: float) -> int | None:
    """Its size, unless it stays."""
    path, aside = blobs.path(digest), blobs.root() / "collected"
    with contextlib.suppress(FileNotFoundError):
        if path.stat().st_mtime > before:
            return None
        # A writer who touches it before this is seen below. A later one stores it anew.
        path.replace(aside)
        if (facts := aside.stat()).st_mtime <= before:
            aside.unlink()
            return facts.st_size
        aside.replace(path)
    return None
