"""Results as JSON, the same for the command line and the API."""

from typing import Any

from django.contrib.auth.models import User

from cti import decoding
from cti.execution.measurement import TRANSFERS
from cti.mining.evidence import Evidence
from cti.repository import models
from cti.tuning.results import Tried
from cti.workflows.codelets.comparing import Changes
from cti.workflows.hints import variants
from cti.workflows.hints.borrowing import CARRIES_OVER, Borrowed
from cti.workflows.hints.hint import Hint, Hints
from cti.workflows.ports.porting import Ported
from cti.workflows.profiles.profiling import Characterization
from cti.workflows.searches.tuning import Tuned

Json = dict[str, Any]


def codelet(row: models.Codelet) -> Json:
    return {
        "name": row.name,
        "owner": row.owner.username,
        "language": row.revision.language or None,
        "description": row.description,
        "tags": row.tags,
        "visibility": row.visibility,
        "group": row.group.name if row.group else None,
        "digest": row.revision.digest,
    }


def member(user: User) -> Json:
    return {"name": user.username, "groups": sorted(group.name for group in user.groups.all())}


def token(row: models.Token) -> Json:
    times = {"created": row.created.isoformat(), "used": row.used and row.used.isoformat()}
    return {"id": row.id, "label": row.label, **times}


def changes(found: Changes) -> Json:
    return {"diff": decoding.text(found.diff), "others": found.others}


def trial(row: models.Trial) -> Json:
    fields = (
        "id",
        "title",
        "status",
        "seconds",
        "parameters",
        "samples",
        "exact",
        "checks",
        "message",
    )
    return {
        **{
            name: getattr(row, name)
            for name in (*fields, "warnings", "log", "provenance", "metrics")
        },
        "device": str(row.device),
        "created": row.created.isoformat(),
        "cache": "cold" if row.cold else "warm",
        "threads": row.threads,
        "speedup": row.speedup,
        "interval": _interval(row),
        "confirmed": row.is_gain if row.comparison else None,
    }


def ported(found: Ported) -> Json:
    return {
        "files": [str(file) for file in found.files],
        **trial(found.trial),
        "transfer_seconds": found.trial.metrics.get(TRANSFERS, 0.0) if found.trial.ok else None,
        "assumes": found.candidate.assumes,
        "notes": found.notes,
        "warnings": found.warnings,
        "baseline": trial(found.baseline),
        "trials": [trial(row) for row in found.trials],
    }


def profile(found: Characterization) -> Json:
    return {
        "features": found.features,
        "bound": (found.verdict and found.verdict.bound) or None,
        "verdict": found.verdict and found.verdict.verdict,
        "exhibits": [exhibit for one in found.profiles for exhibit in one.exhibits],
        "nests": found.nests,
        "notes": found.notes,
        "trial": found.trial and trial(found.trial),
    }


def stored_profile(row: models.Profile) -> Json:
    same = ("id", "profiler", "version", "features", "nests", "notes", "exhibits")
    optional = {name: getattr(row, name) or None for name in ("attachment", "bound", "verdict")}
    device = {"device": row.device and str(row.device), "created": row.created.isoformat()}
    return {name: getattr(row, name) for name in same} | optional | device


def hints(found: Hints) -> Json:
    return {
        "hints": [_hint(h, found) if isinstance(h, Hint) else _borrowed(h) for h in found.listed],
        "device": found.device and found.device.name,
        "notes": found.notes,
    }


def tuned(found: Tuned) -> Json:
    def tried(one: Tried) -> Json:
        names = ("parameters", "status", "seconds", "metrics", "message", "speedup")
        own = trial(one) if isinstance(one, models.Trial) else {n: getattr(one, n) for n in names}
        return own | {"objectives": found.goal.values(one)}

    best = found.best and tried(found.best)
    if best and getattr(found.best, "is_baseline", False):
        best["speedup"] = 1.0
    has_front = len(found.goal.objectives) > 1
    return {
        "best": best,
        "trials": list(map(tried, found.trials)),
        "pareto": list(map(tried, found.goal.front(found.trials))) if has_front else None,
        "space_size": found.space_size,
        "space_size_is_exact": found.is_counted,
        "strategy": found.strategy,
        "seed": found.seed,
        "stopped_by": found.ending,
        "history": found.history,
        "resumed": found.resumed,
    }


def variant(tried: variants.Tried) -> Json:
    """The fields of its trial, if it has run, and its own."""
    unrun = dict.fromkeys(("status", "seconds", "speedup", "confirmed"))
    return {
        **(trial(tried.trial) if tried.trial else unrun),
        "replaces": tried.variant.path,
        "flags": tried.variant.flags,
        "note": tried.variant.note,
        "author": tried.variant.author,
        "diff": decoding.text(tried.diff),
    }


def _hint(hint: Hint, found: Hints) -> Json:
    row = hint.trial
    return {
        "title": found.renumber(hint.candidate.title),
        "reason": found.renumber(" ".join(advice.reason for advice in hint.candidate.advice)),
        "recipe": hint.candidate.recipe.as_json(),
        "key": hint.candidate.recipe.key,
        "parameters": hint.candidate.parameters,
        "exact": hint.exact,
        "threads": hint.candidate.threads,
        "applicable": True,
        "assumes": hint.candidate.assumes,
        "in_program": list(hint.in_program),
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


def _borrowed(hint: Borrowed) -> Json:
    """With every field of another hint, so that a program can read both alike."""
    there = hint.trial
    evidence = {
        "codelet": hint.codelet,
        "speedup": there.speedup,
        "status": there.status,
        "recipe": there.title,
        "device": there.device.name,
    }
    return {
        "title": hint.title,
        "reason": hint.variant.note,
        "parameters": {},
        "exact": False,
        "threads": there.starts_threads,
        "applicable": False,
        "in_program": [],
        "assumes": [CARRIES_OVER],
        "evidence": [evidence],
        **dict.fromkeys(("recipe", "key", "predicted", "timed_seconds")),
        **dict.fromkeys(("status", "speedup", "interval", "confirmed")),
        "checks": [],
        "message": "",
        "diff": decoding.text(hint.diff),
        "note": hint.variant.note,
        "author": hint.variant.author,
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
