"""The cluster map."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from cti.repository import browsing
from cti.web import access, cluster_map
from cti.workflows import mining


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    viewer = access.viewer(request)
    population = mining.population(viewer)
    context = {
        "groups": cluster_map.draw(population) if population.names else [],
        "width": cluster_map.WIDTH,
        "height": cluster_map.HEIGHT,
        "unprofiled": browsing.unprofiled(viewer),
    }
    return render(request, "clusters.html", context)
