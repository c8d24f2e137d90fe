"""The queries behind a list of codelets: filters, the choices for them, and each row's gain."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Count, QuerySet

from cti.repository import codelets, models

MAX_TAGS = 300


@dataclass(frozen=True)
class Gain:
    speedup: float
    device: str


def matching(
    viewer: User | None, query: str = "", language: str = "", tag: str = "", *, mine: bool = False
) -> QuerySet[models.Codelet]:
    found = codelets.search(viewer, query)
    if language:
        found = found.filter(current__language=language)
    if tag:  # A whole item of the list has its quotes around it.
        found = found.filter(tags__icontains=json.dumps(tag))
    if mine:
        found = found.filter(owner=viewer) if viewer else found.none()
    return found


def tags(viewer: User | None) -> Counter[str]:
    """The most used."""
    counts = Counter[str]()
    for listed, count in codelets.visible(viewer).values_list("tags").annotate(Count("id")):
        counts.update(dict.fromkeys(listed, count))
    return Counter(dict(counts.most_common(MAX_TAGS)))


def unprofiled(viewer: User | None) -> int:
    return codelets.with_source(viewer).filter(current__profiles=None).count()


def best_gains(rows: Iterable[models.Codelet]) -> dict[int, Gain]:
    """By codelet id, on any device, with warm caches and no added threads."""
    best = models.Trial.objects.filter(id__in=[row.revision.best_id for row in rows])
    found = best.values_list("revision__codelet_id", "compared__speedup", "device__name")
    return {key: Gain(speedup, device) for key, speedup, device in found}
