"""Storing profiles, and reading features back."""

import dataclasses
from collections import defaultdict

from django.contrib.auth.models import User

from cti.mining.features import Nest, Profile
from cti.repository import codelets, models


def store(revision: models.Revision, profiler: str, version: int, profile: Profile) -> None:
    fields = {"version": version, **dataclasses.asdict(profile)}
    models.Profile.objects.update_or_create(revision=revision, profiler=profiler, defaults=fields)


def features(revision: models.Revision) -> dict[str, float]:
    found = revision.profiles.values_list("features", flat=True)
    return {name: value for features in found for name, value in features.items()}


def visible_features(viewer: User | None) -> dict[int, dict[str, float]]:
    """By codelet id, for those that have any."""
    rows = models.Profile.objects.filter(revision__current_of__in=codelets.visible(viewer))
    merged: dict[int, dict[str, float]] = defaultdict(dict)
    for key, found in rows.order_by("id").values_list("revision__codelet_id", "features"):
        merged[key].update(found)
    return {key: found for key, found in merged.items() if found}


def visible_nests(viewer: User | None) -> dict[int, list[Nest]]:
    """By codelet id. What several profilers found on the same lines is one nest."""
    rows = models.Profile.objects.filter(revision__current_of__in=codelets.visible(viewer))
    merged: dict[int, dict[tuple[str, int, int], dict[str, float]]] = defaultdict(dict)
    for key, nests in rows.order_by("id").values_list("revision__codelet_id", "nests"):
        for nest in nests:
            place = nest["file"], nest["first_line"], nest["last_line"]
            merged[key].setdefault(place, {}).update(nest["features"])
    return {key: [Nest(*at, found) for at, found in nests.items()] for key, nests in merged.items()}
