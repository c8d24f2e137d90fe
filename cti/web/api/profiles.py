"""A codelet's profiles, and the reports that they were read from."""

import io
from typing import Any

from django.http import FileResponse, HttpRequest
from ninja import File, Form, Query, Router, Schema, Status, UploadedFile

from cti.repository import codelets, profiles
from cti.web import access
from cti.web.api import schemas
from cti.web.api.common import TOKEN, TOKEN_OR_NONE, Page, Paging, answers, member, require_known
from cti.web.api.downloads import A_FILE
from cti.web.attachments import attached
from cti.workflows import reports
from cti.workflows.codelets import submitting
from cti.workflows.codelets.downloads import Download
from cti.workflows.profiles import attaching
from cti.workflows.reports import Json

router = Router(auth=TOKEN_OR_NONE)


class Profile(schemas.Open):
    id: int
    profiler: str
    device: str | None
    features: dict[str, float]
    bound: str | None
    verdict: str | None


class Origin(Schema):
    profiler: str = ""
    device: str = ""


@router.get("/codelets/{path:name}/profiles", response=answers(Page[Profile]))
def list_profiles(request: HttpRequest, name: str, paging: Query[Paging]) -> Json:
    """Each profiler's, on each device. An `analyse` job makes them."""
    revision = codelets.find(access.viewer(request), name).revision
    found = profiles.listed(revision).order_by("id")
    return paging.of(request, found, reports.stored_profile)


@router.post("/codelets/{path:name}/profiles", auth=TOKEN, response=answers(Profile, 201))
def attach(
    request: HttpRequest, name: str, upload: File[UploadedFile], origin: Form[Origin]
) -> Any:
    """As `cti attach`."""
    require_known(request, Origin, "upload")
    row = codelets.find(user := member(request), name)
    submitting.count_upload(user)
    found = attaching.read(
        upload.read(attaching.MAX_BYTES + 1), str(upload.name), origin.profiler or None
    )
    return Status(201, reports.stored_profile(attaching.attach(user, row, found, origin.device)))


@router.delete("/codelets/{path:name}/profiles", auth=TOKEN, response=answers(None, 204))
def detach(request: HttpRequest, name: str, attachment: str = "") -> Any:
    """Removes the reports that were attached under this file name."""
    attaching.detach(member(request), codelets.find(member(request), name), attachment)
    return Status(204, None)


@router.get("/codelets/{path:name}/report", url_name="raw_report", **A_FILE)
def raw_report(request: HttpRequest, name: str, profile: str = "") -> FileResponse:
    """A tool's own words. `profile` is an id or a profiler's name; by default, the newest."""
    row = codelets.find(access.viewer(request), name)
    found = profiles.report(row.revision, profile)
    file_name = found.attachment or f"{row.name}-{found.profiler}.txt"
    return attached(
        Download(file_name, io.BytesIO(found.report.encode()), "text/plain; charset=utf-8")
    )
