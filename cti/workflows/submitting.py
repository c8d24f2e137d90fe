"""A submission: one codelet from an uploaded file, stored with the job that analyses it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from django.contrib.auth.models import User

from cti.errors import InputError
from cti.repository import models
from cti.workflows import importing, jobs

if TYPE_CHECKING:
    from cti.source.draft import DraftOptions


def submit(
    path: Path,
    shown: str,
    owner: User,
    options: "DraftOptions | None" = None,
    *,
    public: bool = False,
    reword: Callable[[str], str] = str,
) -> models.Job:
    """Messages call the file `shown`. Without `options`, it must be an archive.

    `reword` puts the draft's assumptions, which name command-line options, in the caller's terms.
    """
    with importing.read(path, options, where=shown) as found:
        if len(found) > 1:
            raise InputError(f"{shown} holds {len(found)} codelets. Submit one at a time.")
        name = options.name if options else None
        [imported] = importing.store(found, owner, name=name, public=public)
    return jobs.analyse(owner, imported.row, [reword(line) for line in imported.assumptions])
