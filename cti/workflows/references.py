"""What a word on the command line names: a stored codelet, a folder or an archive."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from django.contrib.auth.models import User

from cti import decoding, documents
from cti.codelet import bundle, folder
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.errors import InputError
from cti.repository import codelets, models
from cti.workflows.codelets import importing
from cti.workflows.progress import SILENT, Progress
from cti.workflows.subject import MADE_FROM, Subject, mark_of, opened, surroundings


@contextlib.contextmanager
def named(
    reference: str, viewer: User, progress: Progress = SILENT, *, as_tuned: bool = False
) -> Iterator[Subject]:
    """`reference` is the path of a codelet's folder, a stored name, or the path of an archive.

    With `as_tuned`, a folder stands for what `cti tune` made of it, however it is spelt.
    """
    path = Path(reference)
    if not _is_a_path(reference, viewer):
        with opened(codelets.find(viewer, reference)) as subject:
            yield subject
        return
    whole = (".toml", *bundle.SUFFIXES, *documents.SUFFIXES)
    if path.suffix and path.is_file() and not reference.lower().endswith(whole):
        if name := _imported_as(path, viewer):
            raise InputError(f"{reference} was imported as {name}. Give that name in its place.")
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
        is_tuned = own is not None and mark_of(codelet) in decoding.text(
            bytes(own.revision.manifest)
        )
        if own and is_tuned and (as_tuned or reference == own.name):
            progress.say(f"Using the stored {own.name}, as `cti tune` last left it.")
            with opened(own) as subject:
                yield subject
            return
        if own and _is_meant(own, codelet, reference):
            progress.say(
                f"Using the stored {own.name}. For the folder's sizes, write ./{reference}"
            )
            with opened(own) as subject:
                yield subject
            return
        # The folder is the person's own choice, but variants that came to its codelet are not.
        same = models.Revision.objects.filter(codelet=own, digest=codelet.digest)
        with surroundings(same.filter(variants__is_foreign=True).first()):
            yield (subject := Subject(codelet, viewer))
        if subject.revision != (own or subject.row).revision:  # This stores it, if nothing has yet.
            progress.say(
                f"{reference} differs from the stored {subject.name}, and is now its new revision. "
                "The earlier one comes back, with its trials, when it is imported again."
            )


def row_named(
    reference: str, viewer: User, progress: Progress = SILENT, *, as_tuned: bool = False
) -> models.Codelet:
    """For a command that needs no source."""
    if not _is_a_path(reference, viewer):
        return codelets.find(viewer, reference)
    with named(reference, viewer, progress, as_tuned=as_tuned) as subject:
        return subject.row


def holds_options(reference: str) -> bool:
    """Whether it is a folder that was exported with what `cti tune` added."""
    manifest = folder.manifest_in(Path(reference))
    return manifest is not None and MADE_FROM in decoding.text(manifest.read_bytes())


def _imported_as(path: Path, viewer: User) -> str | None:
    if not os.access(path, os.R_OK):
        return None
    uses = models.BlobUse.objects.filter(
        digest=File.at(path).digest, revision__codelet__owner=viewer
    )
    return uses.order_by("revision").values_list("revision__codelet__name", flat=True).last()


def _is_meant(row: models.Codelet, read: Codelet, reference: str) -> bool:
    """After `cti import blur --size n=500`, the word "blur" is both a name and a folder."""
    if reference != row.name or row.revision.digest == read.digest or not row.revision.has_source:
        return False
    sizes = codelets.load(row.revision).manifest.sizes
    return read.with_keys(sizes=sizes).digest == row.revision.digest


def _is_a_path(reference: str, viewer: User) -> bool:
    return folder.manifest_in(Path(reference)) is not None or (
        os.path.lexists(reference) and not codelets.visible(viewer).filter(name=reference).exists()
    )
