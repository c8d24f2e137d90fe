"""The codelet that a command is about."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User

from cti import cache, decoding, documents
from cti.codelet import bundle, folder
from cti.codelet.codelet import Codelet
from cti.confinement import cell
from cti.errors import InputError
from cti.plugin import discovery
from cti.repository import codelets, models, variants
from cti.repository.jobs import Lease
from cti.tuning import variant
from cti.tuning.recipe import Cookbook
from cti.workflows.codelets import importing
from cti.workflows.progress import SILENT, Progress

MADE_FROM = "# Made by the options of `cti tune`, from the revision "


class Subject:
    """One that came as a folder is stored when its row is first needed.

    Workflows check their options before that, so that bad input stores nothing.
    """

    def __init__(self, codelet: Codelet, owner: User, row: models.Codelet | None = None) -> None:
        self.codelet, self._owner, self._row = codelet, owner, row
        self.lease: Lease | None = None
        """Of the job that works on it."""
        self.name = row.name if row else codelet.name
        self._unstored: list[Codelet] = []

    @classmethod
    def stored(cls, row: models.Codelet) -> "Subject":
        """For one that the person chose to run. Any other is `opened`."""
        if cell.current() is None and codelets.must_be_confined(row.revision):
            raise InputError(
                f"{row.name} holds submitted or pulled code, which runs only confined."
            )
        return cls(codelets.load(row.revision), row.owner, row)

    def revise(self, codelet: Codelet, owner: User) -> None:
        """It becomes the owner's next revision, which remembers what it was made from."""
        written = decoding.text(codelet.written)
        mark = "" if MADE_FROM in written else _mark(self.codelet)
        self._unstored = [self.codelet.with_keys(name=codelet.name)] if mark else []
        marked = decoding.encoded_like(codelet.written, mark + written)
        self.codelet = dataclasses.replace(codelet, written=marked)
        self._owner, self._row = owner, None

    @cached_property
    def row(self) -> models.Codelet:
        return self._row or codelets.store([*self._unstored, self.codelet], self._owner)[-1][0]

    def before_options(self, viewer: User) -> Codelet:
        """As the person's folder has it, before `cti tune` gave it parameters or sizes."""
        if mark := re.search(re.escape(MADE_FROM) + r"(\w+)", decoding.text(self.codelet.written)):
            made_from = codelets.revisions(viewer, self.row).filter(digest__startswith=mark[1])
            if revision := made_from.first():
                return codelets.load(revision)
        return self.codelet

    @property
    def revision(self) -> models.Revision:
        return self.row.revision

    @cached_property
    def cookbook(self) -> Cookbook:
        """The installed techniques, and this codelet's own variants."""
        own = variant.Variants(lambda digest: variants.find(self.revision, digest))
        return Cookbook({**discovery.techniques.working, variant.NAME: own})


@contextlib.contextmanager
def opened(row: models.Codelet, lease: Lease | None = None) -> Iterator[Subject]:
    """If it holds another person's code, every child that the block starts is confined."""
    with _surroundings(row.revision):
        subject = Subject.stored(row)
        subject.lease = lease
        yield subject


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
        is_tuned = own is not None and _mark(codelet) in decoding.text(bytes(own.revision.manifest))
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
        with _surroundings(same.filter(variants__is_foreign=True).first()):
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


def _surroundings(revision: models.Revision | None) -> contextlib.AbstractContextManager[None]:
    if revision is None or not codelets.must_be_confined(revision):
        return cell.inside(None)
    return cache.confined([settings.SECRET_KEY, revision.id, revision.digest])


def _mark(origin: Codelet) -> str:
    return f"{MADE_FROM}{origin.digest[:16]}\n"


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
