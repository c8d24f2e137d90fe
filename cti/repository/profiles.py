"""Storing profiles, and reading features back."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Collection

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import OuterRef, Subquery

from cti.mining.features import Features, Nest, Profile
from cti.repository import codelets, models
from cti.repository.models.fields import among


@transaction.atomic
def store(revision: models.Revision, profiler: str, version: int, profile: Profile) -> None:
    fields = {"version": version, **dataclasses.asdict(profile)}
    models.Revision.objects.select_for_update(no_key=True).get(id=revision.id)
    revision.profiles.filter(profiler=profiler).delete()  # A new row, for a new stamp.
    revision.profiles.create(profiler=profiler, **fields)


def features(revision: models.Revision) -> dict[str, float]:
    found = revision.profiles.values_list("features", flat=True)
    return {name: value for features in found for name, value in features.items()}


def stamps(viewer: User | None) -> list[tuple[int, str, str, int | None]]:
    """Each visible codelet's id, name and owner, oldest first; and a stamp, if it has profiles.

    A stamp is the id of the newest, so it names one revision's features and changes with them.
    """
    newest = models.Profile.objects.filter(revision=OuterRef("current")).order_by("-id")
    rows = codelets.visible(viewer).annotate(stamp=Subquery(newest.values("id")[:1]))
    return sorted(rows.values_list("id", "name", "owner__username", "stamp"))


def stamped(wanted: Collection[int]) -> dict[int, tuple[Features, list[Nest]]]:
    """By stamp. What several profilers found on the same lines is one nest."""
    revisions = models.Profile.objects.filter(among("id", wanted)).values("revision")
    rows = models.Profile.objects.filter(revision__in=revisions).order_by("revision", "profiler")
    found: dict[int, tuple[Features, list[Nest]]] = {}
    listed = rows.values_list("revision", "id", "features", "nests")
    for _, group in itertools.groupby(listed, lambda row: row[0]):
        own = list(group)
        nests: dict[tuple[str, int, int], dict[str, float]] = defaultdict(dict)
        for nest in (nest for row in own for nest in row[3]):
            nests[nest["file"], nest["first_line"], nest["last_line"]] |= nest["features"]
        whole = {name: value for row in own for name, value in row[2].items()}
        found[max(row[1] for row in own)] = whole, [Nest(*at, of) for at, of in nests.items()]
    return found
