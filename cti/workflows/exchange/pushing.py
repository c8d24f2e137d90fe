"""Both sides of a push. Each step may be repeated, so the same command mends an interruption."""

import shlex
from collections.abc import Iterable, Iterator

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import QuerySet
from pydantic import BaseModel

from cti.confinement import flags
from cti.errors import InputError
from cti.repository import blobs, codelets, models, sharing, trials, uploads, variants
from cti.repository.models import Visibility
from cti.repository.records import TrialRecord
from cti.repository.sharing import Audience
from cti.repository.throttle import Rate
from cti.tuning import variant
from cti.workflows.codelets import submitting
from cti.workflows.exchange import parcels, relatives
from cti.workflows.exchange.client import Client
from cti.workflows.exchange.parcels import Parcel
from cti.workflows.exchange.transfers import BYTES_AT_ONCE, RECORDS_AT_ONCE, Moved, noting
from cti.workflows.jobs import queueing
from cti.workflows.progress import Progress

BATCHES = Rate("batches of trials", settings.UPLOADS_AN_HOUR, minutes=60)
JSON = {"Content-Type": "application/json"}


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


class Accepted(BaseModel):
    name: str
    revision: str
    new: bool
    visibility: str
    group: str | None
    revisions: int
    before: Wish
    """Who saw it until now."""


def push(row: models.Codelet, client: Client, wish: Wish, progress: Progress) -> Moved:
    member = client.ask(Named, "GET", "/account").name
    sizes, added = list[int](), 0

    def send(parcel: Parcel, found: QuerySet[models.Trial], **more: object) -> Accepted:
        nonlocal added
        sizes.extend(_send_blobs(parcel, client, progress))
        progress.working(f"{client.name} is checking {row.name}")
        body = {"parcel": parcel.model_dump(), **more}
        there = client.ask(Accepted, "POST", "/parcels", json=body)
        added += _send_trials(found, row.revision, member, there, client, progress)
        return there

    parcel = Parcel.of(row, row.revision, owner_as=member)
    for one in parcel.variants:
        flags.check(one.flags, f"{row.name}: the variant of {one.path}")
    there = send(parcel, trials.of(row.revision), **wish.model_dump())
    notes = [] if wish.private else _how_to_share(there)
    if others := relatives.of(row, row.owner):
        notes.append("The source as you imported it goes along, and its searches at other sizes.")
    for revision in others:
        with noting(notes):
            plain = trials.of(revision).exclude(variants.OF_A_VARIANT)
            send(Parcel.of_relative(row, revision), plain, beside=True)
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
        notes=notes,
    )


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
        received = parcels.Received(
            earlier, codelets.store_beside(earlier, found.codelet), is_new=False
        )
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


def _send_trials(
    found: QuerySet[models.Trial],
    revision: models.Revision,
    member: str,
    there: Accepted,
    client: Client,
    progress: Progress,
) -> int:
    """Returns how many were new there."""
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
