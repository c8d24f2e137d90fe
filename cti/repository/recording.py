"""Profiles and trials as lines of JSON: the form in which the starters' history ships."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from django.forms.models import model_to_dict

from cti.execution.comparison import Comparison
from cti.repository import models, trials
from cti.tuning.recipe import Recipe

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
    profiles, trial_rows, pairs = [], [], []
    devices: dict[str, models.Device] = {}
    for record in map(json.loads, lines):
        revision = revisions.get(record["codelet"])
        if revision is None or not revision.digest.startswith(record["digest"]):
            continue
        if "profiler" in record:
            profiles.append(models.Profile(revision=revision, **_pick(record, PROFILE_FIELDS)))
            continue
        if (key := str(record["device"])) not in devices:
            devices[key], _ = models.Device.objects.get_or_create(**record["device"])
        trial = models.Trial(
            revision=revision,
            device=devices[key],
            recipe=Recipe.from_json(record["recipe"]).key,
            samples=[record["seconds"]] if record["seconds"] else [],
            **_pick(record, (*TRIAL_FIELDS, "created")),
        )
        trial_rows.append(trial)
        if "pairs" in record:
            pairs.append((trial, Comparison(*([[s] for s in side] for side in record["pairs"]))))
    models.Profile.objects.bulk_create(profiles, ignore_conflicts=True)
    models.Trial.objects.bulk_create(trial_rows)
    models.Comparison.objects.bulk_create(trials.comparison_row(*pair) for pair in pairs)


def _pick(record: Mapping[str, Any], fields: Iterable[str]) -> dict[str, Any]:
    return {field: record[field] for field in fields}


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
