"""The queries behind a list of codelets: filters, the choices for them, and each row's gain."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import QuerySet

from cti.repository import codelets, models, trials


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
    lists = codelets.visible(viewer).values_list("tags", flat=True)
    return Counter(tag for tags in lists for tag in set(tags))


def unprofiled(viewer: User | None) -> int:
    return codelets.with_source(viewer).filter(current__profiles=None).count()


def best_gains(rows: Iterable[models.Codelet]) -> dict[int, Gain]:
    """By codelet id, on any device, with warm caches and no added threads."""
    found = models.Trial.objects.filter(revision__in=[row.current_id for row in rows])
    standing = (
        trials.verdicts(found.filter(~trials.THREADED, compared__is_gain=True), cold=False)
        .order_by("compared__speedup")
        .values_list("revision__codelet_id", "compared__speedup", "device__name")
    )
    return {key: Gain(speedup, device) for key, speedup, device in standing}
