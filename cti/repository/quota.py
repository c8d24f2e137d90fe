"""How many bytes of files a member may keep. The repository's owner has no such limit."""

from collections.abc import Iterable

from django.conf import settings
from django.contrib.auth.models import User

from cti.codelet.files import File
from cti.errors import TooLargeError
from cti.repository import accounts, models


def require_room(user: User, files: Iterable[File]) -> None:
    """A file counts once, however many of the member's revisions have it."""
    if _has_one(user):
        held = _held(user)
        new = {file.digest: file.size for file in files if file.digest not in held}
        _require(sum(held.values()), sum(new.values()))


def require_bytes(user: User, size: int) -> None:
    if _has_one(user):
        _require(sum(_held(user).values()), size)


def _has_one(user: User) -> bool:
    is_member = user.username != accounts.STARTERS
    return is_member and not models.Installation.objects.filter(owner=user).exists()


def _held(user: User) -> dict[str, int]:
    uses = models.BlobUse.objects.filter(revision__codelet__owner=user)
    return dict(uses.values_list("digest", "size"))


def _require(held_bytes: int, new_bytes: int) -> None:
    if new_bytes and held_bytes + new_bytes > settings.QUOTA_BYTES:
        raise TooLargeError(
            f"A member's codelets may hold {settings.QUOTA_BYTES // 10**6:,} MB of files. "
            f"Yours hold {held_bytes / 10**6:,.1f} MB, and this adds {new_bytes / 10**6:,.1f} MB. "
            "Delete some, or ask the server's administrator to raise CTI_QUOTA_MB."
        )
