"""Any feature against any other."""

from collections.abc import Mapping

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from cti.errors import InputError
from cti.repository.facts import Facts
from cti.web import access
from cti.web.layout.filters import codelet_address

COLOURS = ("language", "cluster", "bound", "device")
SCALES = ("auto", "log", "linear")
USUAL = {
    "x": "arithmetic_intensity",
    "y": "flops_per_second",
    "x_scale": "auto",
    "y_scale": "auto",
    "colour": "language",
    "where": "",
    "device": "",
}


@require_safe
@access.rationed
def page(request: HttpRequest) -> HttpResponse:
    chosen = {key: request.GET.get(key) or usual for key, usual in USUAL.items()}
    context: dict[str, object] = {"chosen": chosen, "colours": COLOURS, "scales": SCALES}
    try:
        _fill(context, access.viewer(request), chosen, is_asked="y" in request.GET)
    except InputError as error:
        return render(request, "mining/plot.html", context | {"problem": str(error)}, status=400)
    return render(request, "mining/plot.html", context)


def _fill(
    context: dict[str, object], viewer: User | None, chosen: dict[str, str], *, is_asked: bool
) -> None:
    """Step by step, so that the form has its choices whichever step fails."""
    from cti.mining.filters import Filter
    from cti.web.plots import scatter
    from cti.workflows import querying
    from cti.workflows.hints import clustering
    from cti.workflows.querying import codelet_table, columns

    context["columns"] = columns.features(()).values()
    table = codelet_table.codelets(Facts(viewer, chosen["device"]))
    if not is_asked and table.rows[chosen["y"]].isna().all():
        chosen["y"] = "flops"
    context["columns"] = [
        table.described[name]
        for name in sorted(table.numeric)
        if name in (chosen["x"], chosen["y"]) or table.rows[name].notna().any()
    ]
    _check(chosen)
    querying.require([chosen["x"], chosen["y"]], table.numeric, "codelets")
    condition = Filter.parse(chosen["where"])
    querying.require(condition.names, table.described, "codelets", " Text goes in quotes.")
    if chosen["colour"] == "cluster":
        found = clustering.group(viewer, clustering.Choice()).groups
        groups = {name: one.label for one in found for name in one.codelets}
    else:
        groups = scatter.by_column(table.rows, chosen["colour"])
    x, y = (scatter.Along(chosen[axis], chosen[f"{axis}_scale"]) for axis in "xy")
    context["scatter"] = scatter.draw(condition.apply(table.rows), x, y, groups, codelet_address)
    context["meanings"] = [table.described[name] for name in dict.fromkeys([y.column, x.column])]


def _check(chosen: Mapping[str, str]) -> None:
    for key, allowed in (("colour", COLOURS), ("x_scale", SCALES), ("y_scale", SCALES)):
        if chosen[key] not in allowed:
            raise InputError(f'{key}: "{chosen[key]}" is not one of {", ".join(allowed)}.')
