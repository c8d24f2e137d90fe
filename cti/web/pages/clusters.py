"""The cluster map, with a dendrogram and what helped each cluster."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from cti.errors import InputError
from cti.mining.algorithms import ALGORITHMS
from cti.repository import browsing
from cti.web import access
from cti.web.layout.filters import codelet_address
from cti.web.plots.cluster_map import ClusterMap
from cti.web.plots.tree import Tree
from cti.workflows.hints import mining

MAX_CLUSTERS = 100


@require_safe
@access.rationed
def page(request: HttpRequest) -> HttpResponse:
    from cti.workflows import querying
    from cti.workflows.hints import clustering
    from cti.workflows.querying import columns

    viewer, asked = access.viewer(request), request.GET
    members = mining.population(viewer).members.values()
    stored = set[str]().union(*(member.features for member in members))
    offered = {*map(columns.word, stored), "seconds", "flops_per_second", "bytes_per_second"}
    context: dict[str, object] = {
        "algorithms": ALGORITHMS,
        "most": MAX_CLUSTERS,
        "features": [one for n, one in sorted(columns.features(stored).items()) if n in offered],
        "unprofiled": browsing.unprofiled(viewer),
    }
    try:
        context["choice"] = choice = clustering.Choice(
            querying.listed(asked.getlist("features")),
            asked.get("algorithm") or "ward",
            _count(asked.get("count", "")),
            asked.get("device", ""),
        )
        found = clustering.group(viewer, choice)
    except InputError as error:
        return render(request, "clusters.html", context | {"problem": str(error)}, status=400)
    context |= {
        "grouping": found,
        "map": ClusterMap(
            found.population, found.groups, codelet_address, asked.get("codelet", "")
        ),
        "tree": Tree(found.clustering.tree, codelet_address),
    }
    return render(request, "clusters.html", context)


def _count(written: str) -> int | None:
    if written and written not in map(str, range(1, MAX_CLUSTERS + 1)):
        raise InputError(f'"{written}" is no count of clusters. Give 1 to {MAX_CLUSTERS}.')
    return int(written) if written else None
