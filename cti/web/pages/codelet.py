"""A codelet's page, and its downloads."""

from collections.abc import Mapping

from django.core.paginator import Paginator
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from cti import units
from cti.codelet.codelet import Codelet
from cti.codelet.manifest import Argument
from cti.errors import UnavailableError
from cti.execution.backend import Device
from cti.repository import browsing, codelets, jobs, models, programs, trials
from cti.repository.variants import may_add
from cti.tuning.searching import DEFAULT_BUDGET
from cti.web import access, hint_cards, listings, search_charts
from cti.web.attachments import attached
from cti.web.variant_form import VariantForm
from cti.workflows import downloads, exporting, fleet, hinting, mining, profiling, variants
from cti.workflows.subject import Subject, opened

SIMILAR_SHOWN = 6
VARIANTS_SHOWN = 20
TRIALS_PER_PAGE = 15
UNITS = {"flops_per_second": "flop/s", "bytes_per_second": "B/s", "bytes": "B"}


@require_safe
def page(request: HttpRequest, name: str) -> HttpResponse:
    viewer = access.viewer(request)
    row = codelets.find(viewer, name)
    common: dict[str, object] = {
        "row": row,
        "address": name,
        "charts": search_charts.of(row.revision, request.GET.get("device", "")),
        "page": Paginator(trials.of(row.revision).reverse(), TRIALS_PER_PAGE).get_page(
            request.GET.get("page")
        ),
    }
    if not row.revision.has_source:
        common["parameters"] = list(row.revision.parameters.items())
        return render(request, "codelet/sourceless.html", common)
    with opened(row) as subject:
        return render(request, "codelet/page.html", common | _with_source(request, subject))


def _with_source(request: HttpRequest, subject: Subject) -> dict[str, object]:
    viewer, row, threads = access.viewer(request), subject.row, _wants_threads(request)
    device = fleet.usual_device(subject, request.GET.get("on", ""))
    advice = hinting.stored_hints(subject, viewer, hinting.Options(device, threads=threads))
    baselines = trials.of(row.revision).filter(recipe=trials.BASELINE, cold=False)
    here = baselines & trials.of(row.revision, advice.device)
    baseline = here.last() or baselines.last()
    found = profiling.characterization(row.revision, baseline)
    best = _best(subject, device, threads)
    return {
        "codelet": subject.codelet,
        "hot_spot": row.revision.hot_spots.filter(program__in=programs.visible(viewer)).last(),
        "baseline": baseline,
        "advice": advice,
        "threads": threads,
        **hint_cards.arranged(subject.codelet, advice),
        "variants": [
            (tried, listings.diff(tried.diff))
            for tried in variants.of(subject)[::-1][:VARIANTS_SHOWN]
        ],
        "form": VariantForm(subject.codelet) if may_add(viewer, row) else None,
        "best": best.trial,
        "elsewhere": None if best.trial else browsing.best_gains([row]).get(row.id),
        "patch": best.trial and listings.diff(_diff(subject, best), listings.SHOWN_BYTES),
        "listings": listings.of_codelet(subject.codelet),
        "arguments": [_argument(subject.codelet, a) for a in subject.codelet.manifest.arguments],
        "found": found,
        "features": _features(found.features),
        "similar": mining.similar(row, viewer, SIMILAR_SHOWN),
        "busy": jobs.visible(viewer).filter(codelet=row, state__in=models.Job.UNFINISHED)[:3],
        "budget": DEFAULT_BUDGET,
    }


@require_safe
def patch(request: HttpRequest, name: str) -> FileResponse:
    row, device = codelets.find(access.viewer(request), name), request.GET.get("on", "")
    return attached(downloads.patch(row, device, threads=_wants_threads(request)))


@require_safe
def file(request: HttpRequest, name: str) -> FileResponse:
    row = codelets.find(access.viewer(request), name)
    return attached(downloads.file(row.revision, request.GET.get("path", "")))


def _wants_threads(request: HttpRequest) -> bool:
    return request.GET.get("threads", "") not in ("", "0", "false")


def _best(subject: Subject, device: Device | None, threads: bool) -> exporting.Best:
    try:
        return exporting.best(subject, device, threads=threads)
    except UnavailableError:  # The winning recipe's plugin is gone.
        return exporting.Best(subject.codelet, None)


def _diff(subject: Subject, best: exporting.Best) -> bytes:
    return exporting.patch(subject.codelet, best.codelet)


def _argument(codelet: Codelet, argument: Argument) -> tuple[Argument, str, int | None]:
    """With its value or its shape, and its bytes."""
    if not argument.is_array:
        return argument, str(codelet.value(argument)), None
    shape = " × ".join(f"{extent:,}" for extent in codelet.shape(argument))
    return argument, shape, codelet.size_bytes(argument)


def _features(values: Mapping[str, float | None]) -> list[tuple[str, str, str | None]]:
    return [
        (feature.name, feature.description, _shown(feature.name, values[feature.name]))
        for feature in profiling.catalogue()
    ]


def _shown(name: str, value: float | None) -> str | None:
    if value is None:
        return None
    if name == "seconds":
        return units.duration(value)
    return f"{value:.0%}" if name.endswith("_share") else units.quantity(value, UNITS.get(name, ""))
