"""A codelet's portability."""

import contextlib
from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from cti.errors import UnavailableError
from cti.execution.backend import Device
from cti.repository import codelets, models
from cti.web import access
from cti.web.plots.cascade import cascade
from cti.workflows import fleet, gaps, portability


@require_safe
def page(request: HttpRequest, name: str) -> HttpResponse:
    viewer = access.viewer(request)
    row = codelets.find(viewer, name)
    chosen = portability.device_names(row, request.GET.getlist("device"), "device")
    study = portability.study(row, chosen)
    due = gaps.due(study, _offered(row)) if viewer else []
    keys = {portability.name_of(device): device.key for device in due}
    tried = [(n, one, keys.get(one.device)) for n, one in enumerate(study.figures.coverage)]
    context = {
        "row": row,
        "address": name,
        "study": study,
        "figures": study.figures,
        "devices": [(one, one.best and one.best.cells[n].seconds, key) for n, one, key in tried],
        "new_devices": [pair for pair in keys.items() if pair[0] not in study.known_devices],
        "runs_all": bool(due) and set(study.figures.devices) == set(study.known_devices),
        "plot": cascade(study).svg() if study.matrix and len(tried) > 1 else "",
    }
    return render(request, "codelet/portability.html", context)


def _offered(row: models.Codelet) -> Sequence[Device]:
    with contextlib.suppress(UnavailableError):
        if row.revision.has_source:
            return fleet.devices(codelets.load(row.revision))
    return []
