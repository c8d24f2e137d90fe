"""A codelet's patch, archive, files and results."""

from django.http import FileResponse, HttpRequest
from django.views.decorators.http import require_safe

from cti.repository import codelets, models
from cti.web import access
from cti.web.attachments import attached
from cti.workflows.codelets import downloads


@require_safe
def patch(request: HttpRequest, name: str) -> FileResponse:
    row, device = codelets.find(access.viewer(request), name), request.GET.get("device", "")
    threads, source_only = wants_threads(request), _is_on(request, "source_only")
    return attached(downloads.patch(row, device, threads=threads, source_only=source_only))


@require_safe
def archive(request: HttpRequest, name: str) -> FileResponse:
    return attached(downloads.archive(_revision(request, name)))


@require_safe
def file(request: HttpRequest, name: str) -> FileResponse:
    return attached(downloads.file(_revision(request, name), request.GET.get("path", "")))


@require_safe
def results(request: HttpRequest, name: str) -> FileResponse:
    row, asked = codelets.find(access.viewer(request), name), request.GET
    return attached(downloads.results(row, asked.get("format", "csv"), asked.get("device", "")))


def wants_threads(request: HttpRequest) -> bool:
    return _is_on(request, "threads")


def _is_on(request: HttpRequest, name: str) -> bool:
    return request.GET.get(name, "") not in ("", "0", "false")


def _revision(request: HttpRequest, name: str) -> models.Revision:
    viewer = access.viewer(request)
    return codelets.revision(viewer, codelets.find(viewer, name), request.GET.get("revision", ""))
