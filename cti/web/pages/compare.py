"""Two trials or two codelets, side by side."""

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from cti.errors import InputError, NotFoundError
from cti.repository import codelets, naming, trials
from cti.web import access
from cti.web.layout import side_by_side
from cti.workflows.codelets import comparing

PICK_TWO = "Tick two trials in a codelet's table, or one to set it beside its baseline."


@require_safe
def two_trials(request: HttpRequest) -> HttpResponse:
    viewer = access.viewer(request)
    found = comparing.two_trials(viewer, *_picked(viewer, request.GET.getlist("trial")))
    names = naming.addresses(viewer, [trial.revision.codelet for trial in found.trials])
    context = {
        "trials": [(trial, names[trial.revision.codelet_id]) for trial in found.trials],
        "tables": side_by_side.of_trials(*found.trials),
        "samples": side_by_side.samples(found.trials),
        "changes": found.changes and side_by_side.changes(found.changes),
    }
    return render(request, "compare/trials.html", context)


@require_safe
def two_codelets(request: HttpRequest) -> HttpResponse:
    viewer, a, b = access.viewer(request), *(request.GET.get(key, "").strip() for key in "ab")
    context: dict[str, object] = {"a": a, "b": b}
    try:
        if a and b:
            found = comparing.two_codelets(viewer, a, b)
            context |= {
                "rows": list(zip(found.rows, (a, b), strict=True)),
                "distance": found.distance,
                "features": side_by_side.of_features(found.features),
                "changes": side_by_side.changes(found.changes),
            }
        elif a or b:
            codelets.find(viewer, a or b)
    except NotFoundError as error:
        context["problem"] = str(error)
    status = 404 if "problem" in context else 200
    return render(request, "compare/codelets.html", context, status=status)


def _picked(viewer: User | None, typed: list[str]) -> tuple[int, int]:
    """The earlier first."""
    try:
        keys = sorted(map(int, typed))
    except ValueError:
        raise InputError(PICK_TWO) from None
    if len(keys) == 1:
        one = comparing.trial(viewer, keys[0])
        alike = one.revision.trials.filter(trials.OF_THE_BASELINE, device=one.device, cold=one.cold)
        if (baseline := alike.exclude(id=one.id).order_by("id").last()) is None:
            raise InputError(f"Trial {one.id} has no baseline beside it. Tick a second trial.")
        return baseline.id, one.id
    if len(keys) != 2:
        raise InputError(PICK_TWO)
    return keys[0], keys[1]
