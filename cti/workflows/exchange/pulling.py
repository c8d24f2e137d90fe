"""Both sides of a pull. Each step may be repeated, so the same command mends an interruption."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from django.contrib.auth.models import User
from pydantic import BaseModel, Field

from cti import cache
from cti.codelet import bundle
from cti.codelet.files import File
from cti.confinement import methods
from cti.errors import CtiError, InputError, TooLargeError, UnconfinedError
from cti.repository import blobs, codelets, models, records, trials
from cti.repository.records import TrialRecord
from cti.tuning import variant
from cti.workflows.codelets import importing
from cti.workflows.exchange import parcels, relatives
from cti.workflows.exchange.client import Client
from cti.workflows.exchange.parcels import Digest, Parcel
from cti.workflows.exchange.relatives import MAX_RELATIVES
from cti.workflows.exchange.transfers import BYTES_AT_ONCE, RECORDS_AT_ONCE, Moved, noting
from cti.workflows.progress import Progress


class Offered(BaseModel):
    parcel: Parcel
    revision: str
    relatives: Annotated[list[Digest], Field(max_length=MAX_RELATIVES)] = []
    """The revisions that travel with it."""


class Digested(BaseModel):
    digest: str


class Revisions(BaseModel):
    items: list[Digested]


class Records(BaseModel):
    items: list[TrialRecord]
    after: int | None
    """Where the next page begins."""


def pull(
    name: str,
    client: Client,
    owner: User,
    progress: Progress,
    *,
    new_name: str | None,
    replace: bool,
) -> Moved:
    if problem := methods.problem():
        raise UnconfinedError(
            f"{problem} Download the codelet from its page, read it, and `cti import` it."
        )
    name = client.address_of(name)
    offered = client.ask(Offered, "GET", f"/codelets/{name}/parcel")
    parcel = offered.parcel.model_copy(update={"name": new_name} if new_name else {})
    found, files, sizes = _fetched(parcel, client, progress)
    own = owner.codelets.filter(name=parcel.name).first()
    if own and not replace and not _may_follow(found.codelet.digest, own.revision, name, client):
        raise InputError(
            f"Your {own.name} differs from {name}, and was not pulled from it. Keep both with "
            "--name NAME, or let this one become its new revision with --replace."
        )
    received = parcels.store(parcel, found, files, owner)
    row, notes = received.row, list[str]()
    count = row.revisions.count()
    progress.working(f"Fetching the trials of {name}")
    pages = _fetched_trials(name, offered.revision, client)
    added = sum(records.merge(row.revision, page) for page in pages)
    for digest in offered.relatives:
        with noting(notes):
            path, query = f"/codelets/{name}/parcel", {"revision": digest}
            relative = client.ask(Offered, "GET", path, params=query).parcel
            found, _, more = _fetched(
                relative.model_copy(update={"variants": []}), client, progress
            )
            revision = codelets.store_beside(row, found.codelet)
            sizes += more
            for page in _fetched_trials(name, digest, client):
                added += records.merge(revision, [r for r in page if variant.NAME not in r.traits])
    return Moved(
        name=row.name,
        new=received.is_new,
        blobs=len(sizes),
        bytes=sum(sizes),
        trials=added,
        visibility=row.visibility,
        revisions=count,
        address=name,
        url=client.page_of(name),
        notes=notes,
    )


def offer(row: models.Codelet, revision: models.Revision, viewer: User | None) -> Offered:
    """The server's side of a pull."""
    others = relatives.of(row, viewer) if revision == row.revision else []
    digests = [one.digest for one in others]
    return Offered(parcel=Parcel.of(row, revision), revision=revision.digest, relatives=digests)


def page_of_records(revision: models.Revision, after: int) -> Records:
    items, size = [], 0
    for trial in trials.of(revision).filter(id__gt=after)[:RECORDS_AT_ONCE].iterator(100):
        items.append(record := TrialRecord.of(trial))
        size += len(record.model_dump_json())
        if size > BYTES_AT_ONCE or len(items) == RECORDS_AT_ONCE:
            return Records(items=items, after=trial.id)
    return Records(items=items, after=None)


def _fetched(
    parcel: Parcel, client: Client, progress: Progress
) -> tuple[importing.Found, dict[str, File], list[int]]:
    """Its checked codelet, its files by digest, and the sizes of those that had to travel."""
    sizes = _fetch_blobs(parcel, client, progress)
    progress.working(f"Checking {parcel.name}")
    files = parcel.stored_files()
    with cache.confined(), cache.scratch() as work:
        return parcels.unpack(parcel, files, work, bundle.MAX_BYTES), files, sizes


def _fetch_blobs(parcel: Parcel, client: Client, progress: Progress) -> list[int]:
    """Those that this repository lacks. Returns their sizes."""
    name, sizes = parcel.name, parcel.blobs
    due = [digest for digest in sizes if not (blobs.keep(digest) and blobs.is_sound(digest))]
    for done, digest in enumerate(due):
        progress.working(f"Fetching the files of {name}", done, len(due))
        with client.stream("GET", f"/blobs/{digest}") as response:
            chunks = _at_most(response.iter_bytes(blobs.CHUNK_BYTES), sizes[digest])
            if not blobs.receive(digest, chunks, name):
                raise CtiError(f"{client.name}: a file of {name} arrived damaged. Pull it again.")
    return [sizes[digest] for digest in due]


def _fetched_trials(name: str, revision: str, client: Client) -> Iterator[list[TrialRecord]]:
    """A page at a time."""
    after = 0
    while True:
        query = {"revision": revision, "after": after}
        page = client.ask(Records, "GET", f"/codelets/{name}/records", params=query)
        yield page.items
        if page.after is None or page.after <= after:
            return
        after = page.after


def _may_follow(digest: str, held: models.Revision, name: str, client: Client) -> bool:
    """Whether it is the same, or what is held was pulled and is a revision of that codelet."""
    if held.digest == digest:
        return True
    there = client.ask(Revisions, "GET", f"/codelets/{name}/revisions", params={"per_page": 1000})
    return held.is_foreign and any(one.digest == held.digest for one in there.items)


def _at_most(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    for chunk in chunks:
        if (size := size - len(chunk)) < 0:
            raise TooLargeError("The server sends more of a file than it announced.")
        yield chunk
