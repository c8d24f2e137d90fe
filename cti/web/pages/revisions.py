"""A codelet's revisions, and the diff between two of them."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from cti.repository import codelets
from cti.web import access
from cti.web.layout import listings, side_by_side
from cti.workflows.codelets import comparing

PER_PAGE = 15


@require_safe
def page(request: HttpRequest, name: str) -> HttpResponse:
    viewer, asked = access.viewer(request), request.GET
    row = codelets.find(viewer, name)
    new = codelets.revision(viewer, row, asked.get("new", ""))
    old = (
        codelets.revision(viewer, row, asked["old"])
        if asked.get("old")
        else comparing.predecessor(viewer, new)
    )
    listed = codelets.revisions(viewer, row).select_related("codelet").defer("manifest", "files")
    context = {
        "row": row,
        "address": name,
        "page": Paginator(listed, PER_PAGE).get_page(asked.get("page")),
        "old": old,
        "new": new,
        "changes": side_by_side.changes(comparing.revisions(old, new)),
        "files": listings.files(new),
    }
    return render(request, "codelet/revisions.html", context)
