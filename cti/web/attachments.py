"""Answering with a file to save. A browser never shows one, so none can act as a page."""

from django.http import FileResponse

from cti.workflows.codelets.downloads import Download


def attached(download: Download) -> FileResponse:
    return FileResponse(
        download.stream,
        as_attachment=True,
        filename=download.name,
        content_type=download.content_type,
    )
