"""A codelet's page, which is about one device."""

import shlex
from collections.abc import Mapping

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from cti.codelet.argument import Argument
from cti.codelet.codelet import Codelet
from cti.errors import InputError, UnavailableError
from cti.execution.backend import Device
from cti.repository import browsing, codelets, jobs, models, programs, results, trials
from cti.repository.variants import may_add
from cti.tuning import diffs
from cti.tuning.searching import DEFAULT_BUDGET
from cti.web import access
from cti.web.forms.variant import VariantForm
from cti.web.layout import characterization, device_cards, hint_cards, listings, search_charts
from cti.web.layout.filters import feature_value
from cti.web.pages.downloads import wants_threads
from cti.workflows.codelets import exporting
from cti.workflows.hints import advising, hinting, recall, variants
from cti.workflows.hints.hint import Hints
from cti.workflows.jobs import fleet
from cti.workflows.profiles import profiling
from cti.workflows.subject import Subject, opened

SIMILAR_SHOWN = 6
VARIANTS_SHOWN = 20
TRIALS_PER_PAGE = 15
FEATURES_ALWAYS_SHOWN = ("flops", "bytes", "arithmetic_intensity")
MAX_FOR_HINTS_AT_ONCE = 1000
"""Among more codelets than this, the page comes first and its hints follow."""


@require_safe
def page(request: HttpRequest, name: str) -> HttpResponse:
    viewer = access.viewer(request)
    row = codelets.find(viewer, name)
    common: dict[str, object] = {
        "row": row,
        "address": name,
        "pull_line": shlex.join(["cti", "pull", f"{row.owner.username}/{row.name}"]),
        "tried_on": results.devices(row.revision),
        "page": Paginator(trials.of(row.revision).reverse(), TRIALS_PER_PAGE).get_page(
            request.GET.get("page")
        ),
    }
    if not row.revision.has_source:
        common["parameters"] = list(row.revision.parameters.items())
        common["charts"] = _charts(request, row)
        return render(request, "codelet/sourceless.html", common)
    with opened(row) as subject:
        return render(request, "codelet/page.html", common | _with_source(request, subject))


def _with_source(request: HttpRequest, subject: Subject) -> dict[str, object]:
    viewer, row, threads = access.viewer(request), subject.row, wants_threads(request)
    device, no_such_device = _device(subject, request.GET.get("device", ""))
    on, able = (device.key, fleet.devices(subject.codelet)) if device else ("", ())
    known = recall.known_to(viewer)
    is_deferred = len(known.names) > MAX_FOR_HINTS_AT_ONCE and "hints" not in request.GET
    advice = Hints([], device)
    if not is_deferred:
        advice = hinting.stored_hints(subject, viewer, advising.Options(device, threads=threads))
    baselines = trials.of(row.revision).filter(trials.OF_THE_BASELINE, cold=False)
    here = baselines & trials.of(row.revision, advice.device)
    baseline = here.last() or baselines.last()
    found = profiling.characterization(row.revision, baseline)
    best = exporting.winner(subject, device, threads=threads)
    return {
        "codelet": subject.codelet,
        "hot_spot": row.revision.hot_spots.filter(program__in=programs.visible(viewer)).last(),
        "baseline": baseline,
        "on": on,
        "no_such_device": no_such_device,
        "devices": device_cards.of(row.revision, able, threads=threads),
        "has_several_devices": len(able) > 1,
        "charts": _charts(request, row, baseline.device_id if baseline else None),
        "files": listings.files(row.revision),
        "advice": advice,
        "threads": threads,
        **hint_cards.arranged(subject.codelet, advice),
        "variants": [
            (tried, listings.diff(tried.diff))
            for tried in variants.of(subject)[::-1][:VARIANTS_SHOWN]
        ],
        "form": VariantForm(subject.codelet, device=on) if may_add(viewer, row) else None,
        "is_deferred": is_deferred,
        "best": best,
        "elsewhere": None if best else browsing.best_gains([row]).get(row.id),
        **(_patch(subject, best) if best and not is_deferred else {}),
        "listings": listings.of_codelet(subject.codelet, characterization.remarks(found)),
        "shown": characterization.of(found, best),
        "arguments": [_argument(subject.codelet, a) for a in subject.codelet.manifest.arguments],
        "found": found,
        "features": _features(found.features),
        "similar": known.neighbours(row.id, SIMILAR_SHOWN),
        "busy": jobs.visible(viewer).filter(codelet=row, state__in=models.Job.UNFINISHED)[:3],
        "budget": DEFAULT_BUDGET,
    }


def _device(subject: Subject, wanted: str) -> tuple[Device | None, str]:
    """With why it is not the one wanted. A link may outlive its device's worker."""
    try:
        return fleet.usual_device(subject, wanted), ""
    except InputError as error:
        return fleet.usual_device(subject), str(error)


def _charts(
    request: HttpRequest, row: models.Codelet, usual: int | None = None
) -> search_charts.Charts | None:
    return search_charts.of(row.revision, request.GET.get("tuned_on", str(usual)))


def _patch(subject: Subject, best: models.Trial) -> dict[str, object]:
    try:
        patched = exporting.applied(subject, best)
    except UnavailableError:  # The winning recipe's plugin is gone.
        return {}
    return {
        "patch": listings.diff(diffs.whole(subject.codelet, patched), listings.SHOWN_BYTES),
        "patches_source": patched.files != subject.codelet.files,
    }


def _argument(codelet: Codelet, argument: Argument) -> tuple[Argument, str, int | None]:
    """With its value or its shape, and its bytes."""
    if not argument.is_array:
        return argument, str(codelet.value(argument)), None
    shape = " × ".join(f"{extent:,}" for extent in codelet.shape(argument))
    return argument, shape, codelet.size_bytes(argument)


def _features(values: Mapping[str, float | None]) -> list[tuple[str, str, str | None]]:
    """Most that are unknown do not apply, as a sparse matrix's to a stencil."""
    meanings = {feature.name: feature.description for feature in profiling.catalogue()}
    return [
        (name, meanings.get(name, ""), feature_value(value, name))
        for name, value in values.items()
        if value is not None or name in FEATURES_ALWAYS_SHOWN
    ]
