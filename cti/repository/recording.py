"""Profiles and trials as lines of JSON: the form in which the starters' history ships."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from django.forms.models import model_to_dict

from cti.repository import models, records

PROFILE_FIELDS = ("profiler", "version", "features", "nests", "notes")
TRIAL_FIELDS = (
    *("title", "parameters", "traits", "status", "seconds", "exact"),
    *("checks", "message", "provenance"),
)


def profile_line(profile: models.Profile) -> str:
    return _line(profile.revision, model_to_dict(profile, PROFILE_FIELDS))


def trial_line(trial: models.Trial) -> str:
    """To stay small, it keeps each process's fastest call, which is all that is ever used."""
    record = model_to_dict(trial, TRIAL_FIELDS)
    record["device"] = model_to_dict(trial.device, ("runtime", "name", "kind"))
    record["recipe"] = json.loads(trial.recipe)
    record["created"] = trial.created.isoformat(timespec="seconds")
    if comparison := trial.comparison:
        sides = (comparison.baseline_samples, comparison.recipe_samples)
        record["pairs"] = [[min(samples) for samples in side] for side in sides]
    return _line(trial.revision, record)


def load(lines: Iterable[str], revisions: Mapping[str, models.Revision]) -> None:
    """Adds the records of these revisions, by name. Those of other content are passed over."""
    profiles, found = [], []
    for line in map(json.loads, lines):
        revision, digest = revisions.get(line.pop("codelet")), line.pop("digest")
        if revision is None or not revision.digest.startswith(digest):
            continue
        if "profiler" in line:
            profiles.append(models.Profile(revision=revision, **line))
            continue
        if "pairs" in line:
            line["pairs"] = [[[seconds] for seconds in side] for side in line["pairs"]]
        samples = [line["seconds"]] if line["seconds"] else []
        found.append((revision, records.TrialRecord(samples=samples, **line)))
    stored = models.Profile.objects.filter(revision__in=revisions.values(), device=None)
    known = set(stored.values_list("revision", "profiler"))
    models.Profile.objects.bulk_create(
        p for p in profiles if (p.revision_id, p.profiler) not in known
    )
    records.add(found)


def _line(revision: models.Revision, fields: Mapping[str, Any]) -> str:
    record = {"codelet": revision.codelet.name, "digest": revision.digest[:16], **fields}
    return json.dumps(_rounded(record), separators=(",", ":"), ensure_ascii=False) + "\n"


def _rounded(value: Any) -> Any:
    if isinstance(value, float) and not value.is_integer():
        return float(f"{value:.4g}")
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    if isinstance(value, dict):  # A recipe's numbers are its identity.
        exempt = ("recipe", "parameters")
        return {key: item if key in exempt else _rounded(item) for key, item in value.items()}
    return value
