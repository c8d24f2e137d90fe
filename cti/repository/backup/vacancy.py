"""Whether a restore would overwrite anyone's work."""

from collections.abc import Iterator

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import Permission, User
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.models import Session

from cti.errors import InputError
from cti.repository import accounts, blobs, models, schema, workers
from cti.repository.backup import rows, saving

MADE_BY_INIT = (
    *(ContentType, Permission, Session, User, models.Installation, models.Codelet),
    *(models.Revision, models.BlobUse, models.Profile, models.Device, models.Trial),
    models.Comparison,
)
WAY_FORWARD = "Set CTI_HOME to a new folder, and CTI_DATABASE_URL, if set, to an empty database."


def require(identity: str) -> None:
    """`identity` is the backup's: its own folder may be used again, with an empty database."""
    installation = models.Installation.objects.first() if schema.is_current() else None
    if installation:
        if work := next(_work(installation), None):
            raise InputError(
                f"The repository in {settings.HOME} has {work}, which a restore would overwrite. "
                f"{WAY_FORWARD}"
            )
        if models.Worker.objects.filter(workers.ALIVE).exists():
            raise InputError("A server or a worker is using this repository. Stop it first.")
    if blobs.belong_to(identity):
        return
    if installation and schema.is_shared() and not blobs.belong_to(installation.identity):
        raise InputError(f"The database belongs to another CTI_HOME. {WAY_FORWARD}")
    if not installation and schema.home_is_taken():
        raise InputError(f"{settings.HOME} holds the files of another repository. {WAY_FORWARD}")
    if (remotes := settings.HOME / saving.REMOTES).exists():
        raise InputError(f"A restore would overwrite {remotes}. Move it away first.")


def _work(installation: models.Installation) -> Iterator[str]:
    if models.Codelet.objects.exclude(owner__username=accounts.STARTERS).exists():
        yield "codelets of its own"
    if accounts.is_shared() or installation.owner.has_usable_password():
        yield "accounts"
    if models.Trial.objects.filter(created__gt=installation.created).exists():
        yield "trials of its own"
    for model in rows.tables(apps).values():
        if model not in (*MADE_BY_INIT, *saving.LEFT_OUT) and model._base_manager.exists():
            yield str(model._meta.verbose_name_plural)
