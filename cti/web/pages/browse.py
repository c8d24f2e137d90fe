"""The list of codelets."""

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from cti.repository import accounts, browsing, naming
from cti.web import access
from cti.web.layout.filters import LANGUAGES

PER_PAGE = 60


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    viewer = access.viewer(request)
    chosen = {key: request.GET.get(key, "")[:200] for key in ("q", "language", "tag", "mine")}
    found = browsing.matching(
        viewer, chosen["q"], chosen["language"], chosen["tag"], mine=bool(chosen["mine"])
    )
    starters_last = found.alias(is_starter=Q(owner__username=accounts.STARTERS)).order_by(
        "is_starter", "name", "id"
    )
    # Ids first: whole rows take long to sort.
    keys = Paginator(starters_last.values_list("id", flat=True), PER_PAGE)
    shown = keys.get_page(request.GET.get("page"))
    rows = list(starters_last.filter(id__in=list(shown)))
    names, gains = naming.addresses(viewer, rows), browsing.best_gains(rows)
    context = {
        "page": shown,
        "rows": [(row, names[row.id], gains.get(row.id)) for row in rows],
        "chosen": chosen,
        "is_filtered": any(chosen.values()),
        "languages": LANGUAGES,
        "tags": sorted(browsing.tags(viewer).items()),
    }
    return render(request, "browse.html", context)
