"""What `cti push`, `cti pull` and `cti hints --remote` call."""

from typing import Annotated, Any

from django.conf import settings
from django.http import FileResponse, HttpRequest
from ninja import Router, Status
from pydantic import BaseModel, Field

from cti.codelet import bundle
from cti.repository import blobs, codelets, records, sharing, uploads
from cti.repository.records import TrialRecord
from cti.web import access
from cti.web.api.common import TOKEN, TOKEN_OR_NONE, answers, member
from cti.web.api.downloads import A_FILE
from cti.web.attachments import attached
from cti.workflows.codelets.downloads import Download
from cti.workflows.exchange import memory, pulling, pushing, transfers
from cti.workflows.exchange.parcels import Digest, Parcel
from cti.workflows.reports import Json

router = Router(auth=TOKEN_OR_NONE)

RAW_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}
}


class Digests(BaseModel):
    digests: Annotated[list[Digest], Field(max_length=bundle.MAX_FILES)]


class Push(pushing.Wish):
    parcel: Parcel
    beside: Annotated[bool, Field(description="Keep the current revision as it is")] = False


class NewRecords(BaseModel):
    items: Annotated[list[TrialRecord], Field(max_length=transfers.RECORDS_AT_ONCE)]


@router.post("/blobs/missing", auth=TOKEN, response=answers(dict[str, list[str]]))
def missing_blobs(request: HttpRequest, asked: Digests) -> Json:
    """Those that you must send. A blob that you may not see counts as missing."""
    return {"missing": uploads.missing(member(request), asked.digests)}


@router.put(
    "/blobs/{digest}", auth=TOKEN, response=answers(dict[str, str], 201), openapi_extra=RAW_BODY
)
def send_blob(request: HttpRequest, digest: str) -> Any:
    """The body is the file. It is kept for a day, unless a parcel names it."""
    size, chunks = (
        int(request.META.get("CONTENT_LENGTH") or 0),
        iter(lambda: request.read(blobs.CHUNK_BYTES), b""),
    )
    uploads.receive(member(request), digest, size, chunks)
    return Status(201, {"digest": digest})


@router.get("/blobs/{digest}", **A_FILE)
def fetch_blob(request: HttpRequest, digest: str) -> FileResponse:
    return attached(Download(digest, uploads.find(access.viewer(request), digest).open()))


@router.post("/parcels", auth=TOKEN, response=answers(pushing.Accepted, 201))
def send_parcel(request: HttpRequest, push: Push) -> Any:
    """Stores a codelet whose blobs have been sent, and queues the job that profiles it."""
    owner, max_bytes = member(request), settings.MAX_UPLOAD_BYTES
    accepted = pushing.accept(push.parcel, owner, push, max_bytes, beside=push.beside)
    return Status(201, accepted)


@router.get("/codelets/{path:name}/parcel", response=answers(pulling.Offered))
def fetch_parcel(request: HttpRequest, name: str, revision: str = "") -> pulling.Offered:
    viewer = access.viewer(request)
    found = codelets.revision(viewer, row := codelets.find(viewer, name), revision)
    return pulling.offer(row, found, viewer)


@router.get("/codelets/{path:name}/records", response=answers(pulling.Records))
def fetch_records(
    request: HttpRequest, name: str, revision: str = "", after: int = 0
) -> pulling.Records:
    """Its trials with their raw samples. Pass `after` on until it is null."""
    viewer = access.viewer(request)
    found = codelets.revision(viewer, codelets.find(viewer, name), revision)
    return pulling.page_of_records(found, after)


@router.post("/codelets/{path:name}/records", auth=TOKEN, response=answers(dict[str, int]))
def send_records(request: HttpRequest, name: str, sent: NewRecords, revision: str = "") -> Json:
    """Adds to your codelet those that it lacks."""
    user = member(request)
    sharing.require_owner(user, row := codelets.find(user, name))
    pushing.BATCHES.count(user.id)
    return {"added": records.merge(codelets.revision(user, row, revision), sent.items)}


@router.post("/precedents", response=answers(memory.Memory))
@access.rationed
def precedents(request: HttpRequest, likeness: memory.Likeness) -> memory.Memory:
    """The nearest codelets to one with these features, and what helped them. Nothing is stored."""
    return memory.consult(access.viewer(request), likeness)
