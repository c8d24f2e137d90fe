"""Programs that codelets were cut from: the list, one's page, and its patch."""

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from cti.errors import NotFoundError
from cti.repository import browsing, programs
from cti.web import access
from cti.web.layout import listings

PER_PAGE = 25


@require_safe
@access.signed_in
def listing(request: HttpRequest, user: User) -> HttpResponse:
    shown = Paginator(programs.visible(user).defer("patch"), PER_PAGE)
    return render(request, "programs.html", {"page": shown.get_page(request.GET.get("page"))})


@require_safe
@access.signed_in
def page(request: HttpRequest, user: User, key: int) -> HttpResponse:
    program = programs.find(user, key)
    spots = list(program.hot_spots.all())
    best = browsing.best_gains([spot.revision.codelet for spot in spots])
    gains = {
        spot.revision.codelet.name: gain.speedup
        for spot in spots
        if (gain := best.get(spot.revision.codelet_id))
    }
    outcome = program.outcome or {}
    gains |= {change["codelet"]: change["speedup"] for change in outcome.get("changes", ())}
    rows = [(spot, gains.get(spot.revision.codelet.name)) for spot in spots]
    saving = sum(spot.share * (1 - 1 / gain) for spot, gain in rows if gain)
    context = {
        "program": program,
        "rows": rows,
        "outcome": outcome,
        "predicted": outcome["predicted"]
        if outcome.get("interval")
        else saving and 1 / (1 - saving),
        "patch": program.patch and listings.diff(bytes(program.patch), listings.SHOWN_BYTES),
    }
    return render(request, "program.html", context)


@require_safe
@access.signed_in
def patch(request: HttpRequest, user: User, key: int) -> HttpResponse:
    program = programs.find(user, key)
    if not program.patch:
        raise NotFoundError(f"{program.name} has no patch. `cti optimize` looks for one.")
    response = HttpResponse(bytes(program.patch), content_type="text/plain; charset=utf-8")
    response["Content-Disposition"] = str(content_disposition_header(True, f"{program.name}.patch"))
    return response
