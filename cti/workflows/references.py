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
            for source in _edited_here(subject, viewer):
                progress.say(
                    f"{source} here differs from the copy in {subject.name}, which is what counts. "
                    "To use yours, `cti import` it again."
                )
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
        if own and (why := _stands_for(own, codelet, reference, as_tuned=as_tuned)):
            progress.say(f"Using the stored {own.name}{why}")
            with opened(own) as subject:
                yield subject
            return
        # The folder is the person's own choice, but variants that came to its codelet are not.
        same = models.Revision.objects.filter(codelet=own, digest=codelet.digest)
        with surroundings(same.filter(variants__is_foreign=True).first()):
            yield (subject := Subject(codelet, viewer))
        if subject.revision != (own or subject.row).revision:  # This stores it, if nothing has yet.
            progress.say(
                f"What {reference}{'/' * path.is_dir()} holds differs from the stored "
                f"{subject.name}, and is now its new revision. The earlier one comes back, with "
                "its trials, when it is imported again."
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


def _stands_for(
    own: models.Codelet, read: Codelet, reference: str, *, as_tuned: bool
) -> str | None:
    """Why a folder means the stored codelet of its name, as the end of a sentence; if it does."""
    held, is_both = own.revision, reference == own.name
    if held.digest == read.digest:  # Exporting and running it is no decision to trust it.
        return ", which came from elsewhere and runs confined." if held.is_foreign else None
    if (as_tuned or is_both) and mark_of(read) in decoding.text(bytes(held.manifest)):
        return ", as `cti tune` last left it."
    if not (is_both and held.has_source):
        return None
    if read.with_keys(sizes=codelets.load(held).manifest.sizes).digest == held.digest:
        return f". For the folder's sizes, write ./{reference}"
    is_earlier = own.revisions.filter(digest=read.digest).exists()
    if is_earlier and _last_changed(Path(reference), read) < held.created.timestamp():
        return f", which is newer than the folder. For that, write ./{reference}"
    return None


def _last_changed(path: Path, read: Codelet) -> float:
    """By the inodes, since copies and archives keep their files' dates."""
    files = [folder.manifest_in(path), *(file.location for file in read.files.values())]
    return max(file.stat().st_ctime for file in files if isinstance(file, Path))


def _edited_here(subject: Subject, viewer: User) -> Iterator[str]:
    """The sources of one's own codelet that lie in the current folder with other content."""
    if subject.row.owner != viewer or subject.revision.is_foreign or _is_anothers_folder(subject):
        return
    here = [path for path in subject.codelet.manifest.sources if os.access(path, os.R_OK)]
    stored = subject.before_options(viewer).files if here else {}
    for path in here:
        with contextlib.suppress(OSError):
            if File.at(Path(path)) not in (stored.get(path), subject.codelet.files[path]):
                yield path


def _is_anothers_folder(subject: Subject) -> bool:
    """Many codelets have a kernel.c."""
    return folder.manifest_in(Path()) is not None and Path.cwd().name != subject.name


def _is_a_path(reference: str, viewer: User) -> bool:
    return folder.manifest_in(Path(reference)) is not None or (
        os.path.lexists(reference) and not codelets.visible(viewer).filter(name=reference).exists()
    )
