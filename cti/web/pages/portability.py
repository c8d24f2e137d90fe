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
from cti.workflows import subject
from cti.workflows.jobs import fleet
from cti.workflows.searches import gaps, portability


@require_safe
def page(request: HttpRequest, name: str) -> HttpResponse:
    viewer = access.viewer(request)
    row = codelets.find(viewer, name)
    chosen = portability.device_names(row, request.GET.getlist("device"), "device")
    study = portability.study(row, chosen)
    due = gaps.due(study, _offered(row)) if viewer else []
    keys = {portability.name_of(device): device.key for device in due}
    context = {
        "row": row,
        "address": name,
        "study": study,
        "figures": study.figures,
        "devices": [(one, keys.get(one.device)) for one in study.figures.coverage],
        "new_devices": [pair for pair in keys.items() if pair[0] not in study.known_devices],
        "runs_all": bool(due) and set(study.figures.devices) == set(study.known_devices),
        "plot": cascade(study).svg() if study.matrix and len(study.figures.devices) > 1 else "",
    }
    return render(request, "codelet/portability.html", context)


def _offered(row: models.Codelet) -> Sequence[Device]:
    if row.revision.has_source:
        with contextlib.suppress(UnavailableError), subject.opened(row) as about:
            return fleet.devices(about.codelet)
    return []
