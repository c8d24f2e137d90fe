"""Pushing and pulling. Each step may be repeated, so the same command mends an interruption."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from django.conf import settings
from django.contrib.auth.models import User
from pydantic import BaseModel, Field

from cti import cache
from cti.codelet import bundle
from cti.codelet.files import File
from cti.confinement import flags, methods
from cti.errors import CtiError, InputError, TooLargeError, UnconfinedError
from cti.repository import blobs, codelets, models, records, sharing, trials, uploads, variants
from cti.repository.models import Visibility
from cti.repository.records import TrialRecord
from cti.repository.sharing import Audience
from cti.repository.throttle import Rate
from cti.tuning import variant
from cti.workflows.codelets import importing, submitting
from cti.workflows.exchange import parcels, relatives
from cti.workflows.exchange.client import Client
from cti.workflows.exchange.parcels import Digest, Parcel
from cti.workflows.exchange.relatives import MAX_RELATIVES
from cti.workflows.jobs import queueing
from cti.workflows.progress import Progress

RECORDS_AT_ONCE, BYTES_AT_ONCE = 2000, 4 << 20
BATCHES = Rate("batches of trials", settings.UPLOADS_AN_HOUR, minutes=60)
JSON = {"Content-Type": "application/json"}


class Offered(BaseModel):
    parcel: Parcel
    revision: str
    relatives: Annotated[list[Digest], Field(max_length=MAX_RELATIVES)] = []
    """The revisions that travel with it."""


class Wish(BaseModel):
    """Who is to see what is pushed. With none of these, only a new revision changes that."""

    public: bool = False
    group: str | None = None
    private: bool = False

    @classmethod
    def like(cls, row: models.Codelet) -> "Wish":
        group = row.group.name if row.group else None
        return cls(public=row.visibility == Visibility.PUBLIC, group=group)

    @property
    def option(self) -> str:
        """The one that shares it so, if any."""
        return f"--group {shlex.quote(self.group)}" if self.group else "--public" * self.public


class Named(BaseModel):
    name: str


class Digested(BaseModel):
    digest: str


class Revisions(BaseModel):
    items: list[Digested]


class Accepted(BaseModel):
    name: str
    revision: str
    new: bool
    visibility: str
    group: str | None
    revisions: int
    before: Wish
    """Who saw it until now."""


class Records(BaseModel):
    items: list[TrialRecord]
    after: int | None
    """Where the next page begins."""


@dataclass(frozen=True)
class Moved:
    name: str
    new: bool
    """Whether it is a new revision there."""
    blobs: int
    bytes: int
    trials: int
    visibility: str
    revisions: int
    """How many it has there now."""
    address: str
    """What the server calls it."""
    url: str
    notes: Sequence[str] = ()


def push(row: models.Codelet, client: Client, wish: Wish, progress: Progress) -> Moved:
    member = client.ask(Named, "GET", "/account").name
    sizes, added = list[int](), 0

    def send(revision: models.Revision, **more: object) -> Accepted:
        nonlocal added
        parcel = Parcel.of(row, revision, owner_as=member)
        for one in parcel.variants:
            flags.check(one.flags, f"{row.name}: the variant of {one.path}")
        sizes.extend(_send_blobs(parcel, client, progress))
        progress.working(f"{client.name} is checking {row.name}")
        there = client.ask(
            Accepted, "POST", "/parcels", json={"parcel": parcel.model_dump(), **more}
        )
        added += _send_trials(revision, member, there, client, progress)
        return there

    there = send(row.revision, **wish.model_dump())
    for revision in relatives.of(row, row.owner):
        send(revision, beside=True)
    return Moved(
        name=there.name,
        new=there.new,
        blobs=len(sizes),
        bytes=sum(sizes),
        trials=added,
        visibility=f"group {there.group}" if there.group else there.visibility,
        revisions=there.revisions,
        address=(address := f"{member}/{there.name}"),
        url=client.page_of(address),
        notes=() if wish.private else _how_to_share(there),
    )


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
    row, arrived = received.row, {offered.revision: received.revision}
    count = row.revisions.count()
    for digest in offered.relatives:
        path, query = f"/codelets/{name}/parcel", {"revision": digest}
        relative = client.ask(Offered, "GET", path, params=query).parcel
        found, files, more = _fetched(relative, client, progress)
        arrived[digest] = parcels.store_beside(relative, found, files, row).revision
        sizes += more
    progress.working(f"Fetching the trials of {name}")
    added = sum(
        records.merge(revision, page)
        for digest, revision in arrived.items()
        for page in _fetched_trials(name, digest, client)
    )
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
    )


def offer(row: models.Codelet, revision: models.Revision, viewer: User | None) -> Offered:
    """The server's side of a pull."""
    others = relatives.of(row, viewer) if revision == row.revision else []
    digests = [one.digest for one in others]
    return Offered(parcel=Parcel.of(row, revision), revision=revision.digest, relatives=digests)


def accept(parcel: Parcel, owner: User, wish: Wish, max_bytes: int, *, beside: bool) -> Accepted:
    """The server's side of a push. With `beside`, the current revision stays that."""
    audience = Audience.chosen(owner, public=wish.public, group=wish.group, private=wish.private)
    earlier = owner.codelets.filter(name=parcel.name).first()
    if beside and (audience or not earlier):
        raise InputError(f"beside: push {parcel.name} itself first, and give that the audience.")
    if lacking := uploads.missing(owner, parcel.blobs):
        raise InputError(f"The blob {lacking[0]} has not been sent. PUT it first.")
    files = parcel.stored_files()
    with submitting.arriving(owner) as work:
        found = parcels.unpack(parcel, files, work, max_bytes)
        submitting.require_modest([found], parcel.name)
    if beside and earlier:
        received = parcels.store_beside(parcel, found, files, earlier)
    else:
        received = parcels.store(parcel, found, files, owner, audience)
    if wish.private:
        sharing.edit(owner, received.row, None, None, audience)
    owner.uploads.filter(digest__in=parcel.blobs).delete()
    row = codelets.visible(owner).get(id=received.row.id)
    if not beside and row.revision.has_source and not row.revision.profiles.exists():
        queueing.profile(owner, row)
    return Accepted(
        name=row.name,
        revision=received.revision.digest,
        new=received.is_new,
        revisions=row.revisions.count(),
        visibility=row.visibility,
        group=row.group.name if row.group else None,
        before=Wish.like(earlier) if earlier else Wish(),
    )


def page_of_records(revision: models.Revision, after: int) -> Records:
    items, size = [], 0
    for trial in trials.of(revision).filter(id__gt=after)[:RECORDS_AT_ONCE].iterator(100):
        items.append(record := TrialRecord.of(trial))
        size += len(record.model_dump_json())
        if size > BYTES_AT_ONCE or len(items) == RECORDS_AT_ONCE:
            return Records(items=items, after=trial.id)
    return Records(items=items, after=None)


def _send_blobs(parcel: Parcel, client: Client, progress: Progress) -> list[int]:
    """Those that the server lacks. Returns their sizes."""
    sizes = parcel.blobs
    answer = client.ask(dict[str, set[str]], "POST", "/blobs/missing", json={"digests": [*sizes]})
    due = [digest for digest in sizes if digest in answer.get("missing", ())]
    for done, digest in enumerate(due):
        progress.working(f"Sending the files of {parcel.name}", done, len(due))
        with blobs.get(digest).open() as stream:
            client.ask(dict[str, object], "PUT", f"/blobs/{digest}", content=stream)
    return [sizes[digest] for digest in due]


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


def _send_trials(
    revision: models.Revision, member: str, there: Accepted, client: Client, progress: Progress
) -> int:
    """Returns how many were new there."""
    found = trials.of(revision)
    path, query = f"/codelets/{there.name}/records", {"revision": there.revision}
    added, sent, total = 0, 0, found.count()
    made = map(TrialRecord.of, found.iterator(RECORDS_AT_ONCE))
    for batch in _batches(_credited(made, revision, member)):
        progress.working(f"Sending the trials of {there.name}", sent, total)
        body = f'{{"items": [{",".join(batch)}]}}'
        answer = client.ask(dict[str, int], "POST", path, params=query, content=body, headers=JSON)
        added += answer.get("added", 0)
        sent += len(batch)
    return added


def _credited(
    found: Iterable[TrialRecord], revision: models.Revision, member: str
) -> Iterator[TrialRecord]:
    """The title of a variant's trial names its author, whom the server may call otherwise."""
    pairs = zip(variants.of(revision), variants.of(revision, owner_as=member), strict=True)
    names = {here.digest: (f"by {here.author}:", f"by {there.author}:") for here, there in pairs}
    for record in found:
        both = names.get(str(record.traits.get(variant.NAME)))
        yield (
            record.model_copy(update={"title": record.title.replace(*both, 1)}) if both else record
        )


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


def _how_to_share(there: Accepted) -> list[str]:
    if there.visibility != Visibility.PRIVATE:
        return []
    again = f"cti push {shlex.quote(there.name)}"
    if option := there.before.option:
        return [f"It was shared, but is hidden until you share its new revision: {again} {option}"]
    return [f"Only you see it. To share it: {again} --group GROUP, or --public"]


def _batches(found: Iterable[TrialRecord]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in (record.model_dump_json(exclude_defaults=True) for record in found):
        if batch and (size + len(text) > BYTES_AT_ONCE or len(batch) == RECORDS_AT_ONCE):
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += len(text)
    yield from filter(None, [batch])


def _at_most(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    for chunk in chunks:
        if (size := size - len(chunk)) < 0:
            raise TooLargeError("The server sends more of a file than it announced.")
        yield chunk
