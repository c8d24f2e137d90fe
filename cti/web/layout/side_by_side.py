"""How a page lays out two things: rows that differ, samples on one axis, and a diff."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cti import units
from cti.repository import models
from cti.web.layout import listings
from cti.web.layout.filters import feature_value
from cti.workflows.codelets import comparing
from cti.workflows.profiles import profiling

MAX_DOTS = 200
LANES = 5
"""Dots take turns in these, so that equal samples do not hide each other."""


@dataclass(frozen=True)
class Row:
    label: str
    a: str | None
    b: str | None

    @property
    def differs(self) -> bool:
        return self.a != self.b


@dataclass(frozen=True)
class Strip:
    trial: models.Trial
    fastest: float
    median: float
    slowest: float
    dots: Sequence[tuple[float, int]]
    """Each one's share of the axis, in percent, and its height."""


@dataclass(frozen=True)
class Samples:
    strips: Sequence[Strip]
    end_seconds: float


@dataclass(frozen=True)
class Changes:
    diff: listings.Diff | None
    others: Sequence[tuple[str, str]]


def changes(found: comparing.Changes) -> Changes:
    diff = listings.diff(found.diff, listings.SHOWN_BYTES) if found.diff else None
    return Changes(diff, list(found.others.items()))


def of_features(features: Mapping[str, tuple[float | None, float | None]]) -> list[Row]:
    return [
        Row(one.description, *(feature_value(value, one.name) for value in features[one.name]))
        for one in profiling.catalogue()
        if one.name in features
    ]


def of_trials(a: models.Trial, b: models.Trial) -> list[tuple[str, list[Row]]]:
    tables = {
        "Result": _rows(_facts(a), _facts(b)),
        "Parameters": _rows(a.parameters, b.parameters),
        "Metrics": _rows(a.metrics, b.metrics),
        "Provenance": _rows(a.provenance, b.provenance),
    }
    return [(title, rows) for title, rows in tables.items() if rows]


def samples(trials: Sequence[models.Trial]) -> Samples | None:
    timed = [trial for trial in trials if trial.samples]
    end = max((max(trial.samples) for trial in timed), default=0)
    return Samples([_strip(trial, end) for trial in timed], end) if end > 0 else None


def _strip(trial: models.Trial, end_seconds: float) -> Strip:
    times = sorted(trial.samples)
    shown = enumerate(times[:: 1 + len(times) // MAX_DOTS])
    dots = [(round(100 * time / end_seconds, 2), 8 + 5 * (n % LANES)) for n, time in shown]
    return Strip(trial, times[0], statistics.median(times), times[-1], dots)


def _facts(trial: models.Trial) -> dict[str, object]:
    verdict = "a confirmed gain" if trial.is_gain else "no confirmed gain"
    exactness = "bit-identical" if trial.exact else "within tolerance"
    return {
        "Status": trial.status,
        "Message": trial.message or None,
        "A call": trial.seconds and units.duration(trial.seconds),
        "Speedup over its own baseline": trial.comparison and f"{trial.comparison}, {verdict}",
        "Output": exactness if trial.comparison else None,
        "Device": trial.device,
        "Threads": trial.threads,
        "Caches": "cold" if trial.cold else "warm",
        "Revision": trial.revision,
        "When": f"{trial.created:%F %R} UTC",
    }


def _rows(a: Mapping[str, object], b: Mapping[str, object]) -> list[Row]:
    rows = (Row(key, _text(a.get(key)), _text(b.get(key))) for key in {**a, **b})
    return [row for row in rows if row.a or row.b]


def _text(value: object) -> str | None:
    if value is None:
        return None
    return f"{value:.6g}" if isinstance(value, float) else str(value)
