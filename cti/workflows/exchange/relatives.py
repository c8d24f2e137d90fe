"""The revisions that travel with a tuned one: the source as it was typed, and its other sizes."""

import contextlib

from django.contrib.auth.models import User

from cti import decoding
from cti.codelet.codelet import Codelet
from cti.errors import InputError
from cti.repository import codelets, models
from cti.tuning import promoting
from cti.workflows.subject import Subject, mark_of

MAX_RELATIVES = 100


def of(row: models.Codelet, viewer: User | None) -> list[models.Revision]:
    """Only those with the very same code, so that sharing one tells no more than it does."""
    if not row.revision.has_source:
        return []
    tuned = codelets.load(row.revision)
    origin = Subject(tuned, row.owner, row).before_options(viewer)
    if origin is tuned or not _leads_to(origin, tuned):
        return []
    others = codelets.revisions(viewer, row).exclude(id=row.revision.id)
    siblings = (
        one
        for one in others.filter(trials__isnull=False).distinct()
        if one.files == row.revision.files and mark_of(origin) in decoding.text(bytes(one.manifest))
    )
    return [*others.filter(digest=origin.digest), *siblings][:MAX_RELATIVES]


def _leads_to(origin: Codelet, tuned: Codelet) -> bool:
    """An export that was edited and imported still names its origin."""
    for name, listed in tuned.manifest.tuning.parameters.items():
        with contextlib.suppress(InputError):  # One that only the launch uses changes no source.
            origin = promoting.promoted(origin, name, listed).codelet
    return origin.files == tuned.files
