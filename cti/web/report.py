"""The report: one HTML file that needs no server, no script and no network."""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db.models import F
from django.template.loader import render_to_string
from django.utils import timezone

from cti.errors import CtiError
from cti.repository import models, trials
from cti.repository.facts import Facts
from cti.tuning import diffs
from cti.web.layout import characterization, listings
from cti.web.layout.filters import feature_value
from cti.web.plots import scatter
from cti.web.plots.drawing import style_sheet
from cti.web.plots.tree import Tree
from cti.workflows import querying, subject
from cti.workflows.codelets import exporting
from cti.workflows.hints import clustering, mining
from cti.workflows.profiles import profiling
from cti.workflows.querying import codelet_table

STYLES = ("base", "controls", "plots", "mining", "listing", "characterization", "report")
GAINS_SHOWN, TRIALS_SHOWN, SIMILAR_SHOWN = 25, 20, 6


def html(viewer: User, rows: Sequence[models.Codelet], device: str = "") -> str:
    """About these codelets, or with none about all that the viewer may see."""
    facts = Facts(viewer, device)
    context = {
        "styles": style_sheet(*(f"{name}.css" for name in STYLES)),
        "is_report": True,
        "written": timezone.now(),
        "device": device,
    }
    if not rows:
        return render_to_string("report/overview.html", context | _overview(viewer, facts, device))
    profiles, seconds, best = facts.profiles(), facts.baseline_seconds(), facts.best()
    chapters = []
    for row in rows:
        key = row.revision.id
        here = codelet_table.usual_device(profiles.get(key, []), seconds.get(key, {}))
        chapters.append(_chapter(viewer, row, here, best[key].device if key in best else None))
    return render_to_string("report/codelets.html", context | {"chapters": chapters})


def _overview(viewer: User, facts: Facts, device: str) -> dict[str, object]:
    table = codelet_table.codelets(facts)
    rows, found = table.rows, clustering.group(viewer, clustering.Choice(device=device))
    groups = {name: one.label for one in found.groups for name in one.codelets}
    gains = rows.dropna(subset="best_speedup").sort_values("best_speedup", ascending=False)
    pairs = (("arithmetic_intensity", "flops_per_second"), ("bytes", "best_speedup"))
    drawn = [
        scatter.draw(rows, scatter.Along(x), scatter.Along(y), groups)
        for x, y in pairs
        if x in table.numeric
    ]
    return {
        "count": len(rows),
        "improved": len(gains),
        "median": gains["best_speedup"].median() if len(gains) else None,
        "languages": rows["language"].fillna("").value_counts().to_dict().items(),
        "bounds": rows["bound"].value_counts().to_dict().items(),
        "gains": querying.records(gains.head(GAINS_SHOWN)),
        "grouping": found,
        "tree": Tree(found.clustering.tree),
        "scatters": [one for one in drawn if one.plot],
    }


def _chapter(
    viewer: User, row: models.Codelet, device: int | None, best_device: int | None
) -> dict[str, object]:
    """The best recipe is that of the device where it was profiled, if any has won there."""
    own = trials.of(row.revision)
    baseline = own.filter(trials.OF_THE_BASELINE, device=device, cold=False, status="ok").last()
    gains = trials.gains(own.filter(device=device)) or trials.gains(own.filter(device=best_device))
    best = gains[0] if gains else None
    found = profiling.characterization(row.revision, baseline)
    there = own.filter(device=best.device_id if best else device)
    tried = trials.verdicts(there, cold=False).order_by(
        F("compared__speedup").desc(nulls_last=True), "id"
    )
    if not tried.exists():
        tried = (there if device else own).order_by(F("seconds").asc(nulls_last=True), "id")
    meanings = {feature.name: feature.description for feature in profiling.catalogue()}
    return {
        "row": row,
        "baseline": baseline,
        "best": best,
        **(_change(row, best) if best else {}),
        "shown": characterization.of(found, best),
        "trials": tried[:TRIALS_SHOWN],
        "trial_count": tried.count(),
        "notes": found.notes,
        "features": [
            (name, meanings.get(name, ""), feature_value(value, name))
            for name, value in found.features.items()
            if value is not None
        ],
        "similar": mining.similar(row, viewer, SIMILAR_SHOWN),
    }


def _change(row: models.Codelet, best: models.Trial) -> dict[str, object]:
    try:
        with subject.opened(row) as about:
            patch = diffs.whole(about.codelet, exporting.applied(about, best))
    except CtiError as error:
        return {"no_diff": str(error)}
    return {"diff": listings.diff(patch, listings.SHOWN_BYTES)}
