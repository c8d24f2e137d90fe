"""Opening the repository, and making it on first use. Import other workflows only after this."""

import getpass
import os
from typing import TYPE_CHECKING

from cti.errors import CtiError
from cti.workflows.progress import SILENT, Progress

if TYPE_CHECKING:
    from django.contrib.auth.models import User


def open_repository(*, empty: bool = False, progress: Progress = SILENT) -> "User":
    """Returns its owner. `empty` leaves the starters out of a new one."""
    import django
    from django.conf import settings
    from django.db import DatabaseError

    os.environ["DJANGO_SETTINGS_MODULE"] = "cti.settings"
    django.setup()
    try:
        return _owner() or _create(empty, progress)
    except DatabaseError as error:
        database = settings.DATABASES["default"]["NAME"]
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise CtiError(f"{database}: cannot open the repository: {reason}.") from None


def _owner() -> "User | None":
    from cti.repository import models, schema

    installation = models.Installation.objects.first() if schema.is_current() else None
    return installation.owner if installation else None


def _create(empty: bool, progress: Progress) -> "User":
    """Each step is atomic and may be repeated, so the next command mends an interruption."""
    from django.conf import settings
    from django.contrib.auth.models import User
    from django.db import transaction
    from filelock import FileLock

    from cti.repository import blobs, models, schema
    from cti.workflows import starters

    with FileLock(settings.HOME / "setup.lock"):
        progress.working(f"Setting up the repository in {settings.HOME}")
        schema.migrate()
        if owner := _owner():
            return owner
        with transaction.atomic():
            owner = User.objects.create_user(_user_name())
            if not empty:
                starters.load()
            blobs.mark_as(models.Installation.objects.create(owner=owner).identity)
        return owner


def _user_name() -> str:
    try:
        return getpass.getuser().replace("/", "-")
    except (KeyError, OSError):  # A container's user may have no name.
        return "owner"
