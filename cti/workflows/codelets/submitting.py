"""A submission: one codelet from an uploaded file, stored with the job that analyses it."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from cti import cache, documents
from cti.codelet.codelet import Codelet
from cti.errors import InputError, TooLargeError
from cti.execution import bench
from cti.repository import codelets, models, quota
from cti.repository.sharing import Audience
from cti.repository.throttle import Rate
from cti.workflows.codelets import importing
from cti.workflows.jobs import fleet, queueing

if TYPE_CHECKING:
    from cti.source.draft import DraftOptions


@contextlib.contextmanager
def arriving(owner: User) -> Iterator[Path]:
    """Gives a folder for an upload. The block reads it confined, where the machine can."""
    count_upload(owner)
    queueing.require_room(owner)
    with (
        cache.confined() if fleet.confines_arrivals() else contextlib.nullcontext(),
        cache.scratch() as work,
    ):
        yield work


def count_upload(owner: User) -> None:
    Rate("uploads", settings.UPLOADS_AN_HOUR, minutes=60).count(owner.id)


def submit(
    path: Path,
    shown: str,
    owner: User,
    options: "DraftOptions | None" = None,
    audience: Audience | None = None,
    reword: Callable[[str], str] = str,
) -> models.Job:
    """Inside `arriving`. Messages call the file `shown`. Without `options`, it is an archive.

    `reword` puts the draft's assumptions, which name command-line options, in the caller's terms.
    """
    if shown.lower().endswith(documents.SUFFIXES):  # It would name its kernel by a path.
        raise InputError(f"{shown}: import a T1 file with `cti import`, and `cti push` the result.")
    with importing.read(path, options, where=shown, max_bytes=settings.MAX_UPLOAD_BYTES) as found:
        if len(found) > 1:
            raise InputError(f"{shown} holds {len(found)} codelets. Submit one at a time.")
        require_modest(found, shown)
        quota.require_room(owner, codelets.files_of(found[0].codelet))
        name, foreign = options.name if options else None, fleet.confines_arrivals()
        found = [replace(one, codelet=codelets.with_stored_files(one.codelet)) for one in found]
        with transaction.atomic():
            [imported] = importing.store(found, owner, audience, name=name, foreign=foreign)
            return queueing.analyse(owner, imported.row, list(map(reword, imported.assumptions)))


def require_modest(found: Sequence[importing.Found], shown: str) -> None:
    for one in found:
        if isinstance(one.codelet, Codelet) and (excess := bench.too_much_data(one.codelet)):
            raise TooLargeError(f"{shown}: {excess}")
