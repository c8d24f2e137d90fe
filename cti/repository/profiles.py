"""Storing profiles, and reading features back."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Collection

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery

from cti.errors import NotFoundError
from cti.mining.features import Features, Nest, Profile
from cti.repository import codelets, models
from cti.repository.models.fields import among


@transaction.atomic
def store(
    revision: models.Revision,
    profiler: str,
    version: int,
    profile: Profile,
    device: models.Device | None = None,
    attachment: str = "",
) -> models.Profile:
    """It takes the place of that profiler's last one there. Attached reports are all kept."""
    key = {"profiler": profiler, "device": device, "attachment": attachment}
    fields = dataclasses.asdict(profile) | {"version": version, "bound": profile.bound or ""}
    fields["has_report"] = bool(profile.report)
    models.Revision.objects.select_for_update(no_key=True).get(id=revision.id)
    earlier = revision.profiles.filter(**key)
    (earlier.filter(report=profile.report) if attachment else earlier).delete()
    return revision.profiles.create(**key, **fields)  # A new row, for a new stamp.


def forget(revision: models.Revision, device: models.Device, profilers: Collection[str]) -> None:
    revision.profiles.filter(device=device, attachment="", profiler__in=list(profilers)).delete()


def listed(revision: models.Revision) -> QuerySet[models.Profile]:
    """A report may be long, and is read when it is asked for."""
    return revision.profiles.select_related("device").defer("report")


def of(revision: models.Revision, device: models.Device | None) -> list[models.Profile]:
    """The static ones, then attached reports, then the device's own, whose features thus win."""
    wanted = Q(device=None) | Q(device=device) | ~Q(attachment="")
    found = listed(revision).filter(wanted).order_by("profiler", "id")
    return sorted(found, key=lambda one: 1 if one.attachment else 2 * bool(one.device))


def report(revision: models.Revision, wanted: str) -> models.Profile:
    """The newest that has one, among those with this id or of this profiler."""
    kept = revision.profiles.exclude(report="").order_by("-id")
    listed = list(kept.values_list("id", "profiler"))
    if key := next((key for key, name in listed if wanted in ("", name, str(key))), None):
        return kept.get(id=key)
    known = ", ".join(sorted({name for _, name in listed})) or "none"
    raise NotFoundError(f'{revision.codelet.name} has no report "{wanted}". It has {known}.')


def features(revision: models.Revision) -> dict[str, float]:
    """The static ones."""
    found = revision.profiles.filter(device=None, attachment="").values_list("features", flat=True)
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
    rows = models.Profile.objects.filter(revision__in=revisions).order_by("revision", "id")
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
