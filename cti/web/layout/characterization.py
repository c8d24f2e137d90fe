"""A characterization, laid out for `codelet/characterization.html`."""

from cti.mining.exhibits import Assembly, Remarks, Roofline, Series
from cti.repository import models
from cti.web.plots import exhibits
from cti.workflows.profiles.profiling import Characterization


def of(found: Characterization, best: models.Trial | None) -> dict[str, object]:
    here = best if best and found.trial and best.device_id == found.trial.device_id else None
    rooflines = (
        exhibits.roofline(one, here) for one in found.exhibits if isinstance(one, Roofline)
    )
    series = (
        exhibits.series(one) for one in found.exhibits if isinstance(one, Series) and one.points
    )
    loops = [one for one in found.exhibits if isinstance(one, Assembly)]
    return {
        "verdict": found.verdict,
        "device": found.trial and found.trial.device,
        "figures": [*rooflines, *series],
        "loops": loops,
        "lacks_the_best": bool(here and loops and loops[-1].recipe != here.title),
        "is_static": bool(found.profiles) and not any(one.device_id for one in found.profiles),
        "reports": [one for one in found.profiles if one.has_report],
    }


def remarks(found: Characterization) -> dict[tuple[str, int], list[str]]:
    """By file and line."""
    placed: dict[tuple[str, int], list[str]] = {}
    for exhibit in found.exhibits:
        for remark in exhibit.remarks if isinstance(exhibit, Remarks) else ():
            placed.setdefault((remark.file, remark.line), []).append(remark.text)
    return placed
