"""The routes that answer with a file."""

from typing import Any

from django.http import FileResponse, HttpRequest
from ninja import Query, Router

from cti.repository import codelets
from cti.web import access
from cti.web.api.common import TOKEN_OR_NONE, answers
from cti.web.api.mining import Wishes
from cti.web.attachments import attached
from cti.workflows.codelets import downloads

router = Router(auth=TOKEN_OR_NONE)

A_FILE: dict[str, Any] = {
    "response": answers(None),
    "openapi_extra": {"responses": {200: {"content": {"*/*": {}}}}},
}


@router.get("/codelets/{path:name}/patch", **A_FILE)
def patch(
    request: HttpRequest, name: str, wishes: Query[Wishes], source_only: bool = False
) -> FileResponse:
    """The best confirmed recipe, as a diff for `patch -p1`. 404 if none has won."""
    row = codelets.find(access.viewer(request), name)
    found = downloads.patch(
        row, wishes.device, threads=wishes.threads, exact=wishes.exact, source_only=source_only
    )
    return attached(found)


@router.get("/codelets/{path:name}/archive", **A_FILE)
def archive(request: HttpRequest, name: str, revision: str = "") -> FileResponse:
    """The codelet's folder, as a .zip."""
    viewer = access.viewer(request)
    return attached(
        downloads.archive(codelets.revision(viewer, codelets.find(viewer, name), revision))
    )


@router.get("/codelets/{path:name}/file", **A_FILE)
def file(request: HttpRequest, name: str, path: str, revision: str = "") -> FileResponse:
    viewer = access.viewer(request)
    found = codelets.revision(viewer, codelets.find(viewer, name), revision)
    return attached(downloads.file(found, path))


@router.get("/codelets/{path:name}/results", **A_FILE)
def results(request: HttpRequest, name: str, format: str = "csv", device: str = "") -> FileResponse:
    """Its trials, as `cti results export` writes them: csv, t4 or cache."""
    return attached(downloads.results(codelets.find(access.viewer(request), name), format, device))
