"""Results as JSON, the same for the command line and the API."""

from typing import Any

from cti.mining.evidence import Evidence
from cti.repository import models
from cti.workflows.hinting import Hint, Hints
from cti.workflows.profiling import Characterization
from cti.workflows.tuning import Tuned

Json = dict[str, Any]


def codelet(row: models.Codelet) -> Json:
    return {
        "name": row.name,
        "owner": row.owner.username,
        "language": row.revision.language,
        "description": row.description,
        "tags": row.tags,
        "visibility": row.visibility,
        "digest": row.revision.digest,
    }


def trial(row: models.Trial) -> Json:
    fields = ("title", "status", "seconds", "parameters", "samples", "exact", "checks", "message")
    return {
        **{name: getattr(row, name) for name in (*fields, "warnings", "log", "provenance")},
        "device": str(row.device),
        "cache": "cold" if row.cold else "warm",
        "speedup": row.speedup,
        "interval": _interval(row),
        "confirmed": row.is_gain if row.comparison else None,
    }


def profile(found: Characterization) -> Json:
    return {
        "features": found.features,
        "bound": None,  # No profiler tells what limits a kernel, and a guess would mislead.
        "nests": found.nests,
        "notes": found.notes,
        "trial": found.trial and trial(found.trial),
    }


def hints(found: Hints) -> Json:
    return {
        "hints": [_hint(hint) for hint in found.hints],
        "device": found.device and found.device.name,
        "notes": found.notes,
    }


def tuned(found: Tuned) -> Json:
    best = found.best and trial(found.best)
    if best and found.best and found.best.is_baseline:
        best["speedup"] = 1.0
    return {
        "best": best,
        "trials": [trial(row) for row in found.trials],
        "space_size": found.space_size,
        "strategy": found.strategy,
        "seed": found.seed,
        "resumed": found.resumed,
    }


def _hint(hint: Hint) -> Json:
    row = hint.trial
    return {
        "title": hint.candidate.title,
        "reason": " ".join(advice.reason for advice in hint.candidate.advice),
        "recipe": hint.candidate.recipe.as_json(),
        "parameters": hint.candidate.parameters,
        "exact": hint.exact,
        "assumes": hint.candidate.assumes,
        "evidence": [_evidence(item) for item in hint.evidence],
        "predicted": hint.predicted,
        "timed_seconds": hint.timed_seconds,
        "status": row and row.status,
        "speedup": row and row.speedup,
        "interval": row and _interval(row),
        "confirmed": row and row.is_gain,
        "checks": row.checks if row else [],
        "message": row.message if row else "",
    }


def _evidence(item: Evidence) -> Json:
    outcome = item.outcome
    return {
        "codelet": outcome.codelet,
        "speedup": outcome.speedup,
        "status": outcome.status,
        "recipe": outcome.title,
        "device": outcome.device,
        "same_recipe": not item.is_loose,
        "distance": item.distance,
        "head_start": item.head_start,
    }


def _interval(row: models.Trial) -> list[float] | None:
    return [row.comparison.low, row.comparison.high] if row.comparison else None
