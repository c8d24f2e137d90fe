"""Opening the repository, and making it on first use. Import other workflows only after this."""

import contextlib
import getpass
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cti import home
from cti.errors import CtiError, InputError
from cti.workflows.progress import SILENT, Progress

if TYPE_CHECKING:
    from django.contrib.auth.models import User


def open_repository(*, empty: bool = False, progress: Progress = SILENT) -> "User":
    """Returns its owner. `empty` leaves the starters out of a new one."""
    with database("open the repository"):
        return _owner() or _create(empty, progress)


def require_repository() -> None:
    """For a command that would mislead by making one, as after a slip in CTI_HOME."""
    folder = home.chosen()
    if not any(os.access(folder / name, os.F_OK) for name in ("cti.sqlite3", "blobs")):
        raise InputError(
            f"There is no repository in {folder} that you can read. Set CTI_HOME to its folder."
        )


@contextlib.contextmanager
def database(purpose: str) -> Iterator[None]:
    """Sets Django up, and makes no repository. The database's faults become messages."""
    import django
    from django.conf import settings
    from django.db import DatabaseError

    os.environ["DJANGO_SETTINGS_MODULE"] = "cti.settings"
    django.setup()
    try:
        yield
    except DatabaseError as error:
        name = settings.DATABASES["default"]["NAME"]
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise CtiError(f"{name}: cannot {purpose}: {reason}.") from None


def _owner() -> "User | None":
    from django.conf import settings

    from cti.repository import blobs, models, schema

    installation = models.Installation.objects.first() if schema.is_current() else None
    if installation is None:
        return None
    if not blobs.belong_to(installation.identity):
        if schema.is_shared() or schema.home_is_taken():
            raise InputError(
                f"{settings.HOME} does not hold the files of this database. Mount the server's "
                "CTI_HOME on this machine, and set CTI_HOME to it; or correct CTI_DATABASE_URL."
            )
        blobs.mark_as(installation.identity)
    return installation.owner


def _create(empty: bool, progress: Progress) -> "User":
    """Each step is atomic and may be repeated, so the next command mends an interruption."""
    from django.conf import settings
    from django.contrib.auth.models import User
    from django.db import transaction

    from cti.repository import blobs, models, schema
    from cti.workflows.codelets import starters

    with schema.locked():
        progress.working(f"Setting up the repository in {settings.HOME}")
        schema.migrate()
        if owner := _owner():
            return owner
        if schema.home_is_taken():  # The new one would take its blobs for unused.
            raise InputError(
                f"{settings.HOME} holds the files of a repository that is not in this database. "
                "Correct CTI_DATABASE_URL, `cti restore` a backup, or set CTI_HOME to a new folder."
            )
        schema.unfinished_mark().touch()
        with transaction.atomic():
            owner = User.objects.create_user(_user_name())
            if not empty:
                starters.load()
            blobs.mark_as(models.Installation.objects.create(owner=owner).identity)
        schema.unfinished_mark().unlink()
        return owner


def _user_name() -> str:
    try:
        return getpass.getuser().replace("/", "-")
    except (KeyError, OSError):  # A container's user may have no name.
        return "owner"
