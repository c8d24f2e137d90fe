"""The codelet that a command is about."""

import contextlib
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from django.contrib.auth.models import User

from cti import documents
from cti.codelet import bundle
from cti.codelet.codelet import Codelet
from cti.errors import InputError
from cti.plugin import discovery
from cti.repository import codelets, models, variants
from cti.tuning import variant
from cti.tuning.recipe import Cookbook
from cti.workflows import importing
from cti.workflows.progress import SILENT, Progress


class Subject:
    """One that came as a folder is stored when its row is first needed.

    Workflows check their options before that, so that bad input stores nothing.
    """

    def __init__(self, codelet: Codelet, owner: User, row: models.Codelet | None = None) -> None:
        self.codelet, self._owner, self._row = codelet, owner, row
        self.name = row.name if row else codelet.name

    @classmethod
    def stored(cls, row: models.Codelet) -> "Subject":
        return cls(codelets.load(row.revision), row.owner, row)

    @cached_property
    def row(self) -> models.Codelet:
        return self._row or codelets.store([self.codelet], self._owner)[0][0]

    @property
    def revision(self) -> models.Revision:
        return self.row.revision

    @cached_property
    def cookbook(self) -> Cookbook:
        """The installed techniques, and this codelet's own variants."""
        own = variant.Variants(lambda digest: variants.find(self.revision, digest))
        return Cookbook({**discovery.techniques.working, variant.NAME: own})


@contextlib.contextmanager
def named(reference: str, viewer: User, progress: Progress = SILENT) -> Iterator[Subject]:
    """`reference` is the path of a codelet's folder, a stored name, or the path of an archive."""
    path = Path(reference)
    if not _is_a_path(reference, viewer):
        yield Subject.stored(codelets.find(viewer, reference))
        return
    whole = (".toml", *bundle.SUFFIXES, *documents.SUFFIXES)
    if path.suffix and path.is_file() and not reference.endswith(whole):
        raise InputError(f"{reference} is no codelet yet. Make it one: cti import {reference}")
    with importing.read(path, progress=progress) as found:
        if len(found) > 1:
            raise InputError(f"{reference} holds {len(found)} codelets. Name the folder of one.")
        if not isinstance(codelet := found[0].codelet, Codelet):
            raise InputError(
                f"{reference}: {found[0].assumptions[0]} Put the file there, to run it. "
                "`cti import` stores the space, for other tools' results."
            )
        for note in found[0].assumptions:
            progress.say(note)
        own = codelets.visible(viewer).filter(owner=viewer, name=codelet.name).first()
        yield (subject := _subject(codelet, own, reference, viewer, progress))
        if subject.revision != (own or subject.row).revision:  # This stores it, if nothing has yet.
            progress.say(
                f"{reference} differs from the stored {subject.name}, and is now its new revision. "
                "The earlier one comes back, with its trials, when it is imported again."
            )


def row_named(reference: str, viewer: User, progress: Progress = SILENT) -> models.Codelet:
    """For a command that needs no source."""
    if not _is_a_path(reference, viewer):
        return codelets.find(viewer, reference)
    with named(reference, viewer, progress) as subject:
        return subject.row


def _subject(
    read: Codelet, row: models.Codelet | None, reference: str, viewer: User, progress: Progress
) -> Subject:
    if row is None or row.revision.digest == read.digest or not row.revision.has_source:
        return Subject(read, viewer)
    stored = Subject.stored(row)
    # After `cti import blur --size n=500`, the word "blur" is both a name and a folder.
    resized = read.with_keys(sizes=stored.codelet.manifest.sizes)
    if reference == row.name and resized.digest == row.revision.digest:
        progress.say(f"Using the stored {row.name}. For the folder's sizes, write ./{reference}")
        return stored
    return Subject(read, viewer)


def _is_a_path(reference: str, viewer: User) -> bool:
    return os.path.isfile(Path(reference, "codelet.toml")) or (  # noqa: PTH113
        os.path.lexists(reference) and not codelets.visible(viewer).filter(name=reference).exists()
    )
