"""Facts about the current revisions of all the codelets that a viewer may see, read in bulk."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Exists, Max, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from cti.errors import InputError
from cti.mining.features import Features
from cti.repository import codelets, device_names, models, naming, trials
from cti.repository.models.fields import among

IDS_AT_ONCE = 50_000
JSON_FIELDS = ("parameters", "metrics", "provenance")


@dataclass(frozen=True)
class Listed:
    name: str
    """The viewer's."""
    owner: str
    language: str
    tags: tuple[str, ...]
    description: str


@dataclass(frozen=True)
class Profiled:
    device: int | None
    is_attached: bool
    features: Features
    bound: str
    nests: Sequence[dict[str, Any]] = ()


@dataclass(frozen=True)
class Best:
    speedup: float
    title: str
    recipe: str
    device: int


class Facts:
    """Each answer is by revision id. With `device`, other devices' measurements are left out."""

    def __init__(self, viewer: User | None, device: str = "") -> None:
        self._visible = codelets.visible(viewer)
        self._viewer, self._current = viewer, self._visible.values("current")
        self.devices = {row.id: row for row in models.Device.objects.all()}
        self._wanted = self._named(device) if device else None

    def codelets(self) -> dict[int, Listed]:
        """In the order of their names."""
        fields = ("id", "name", "owner__username", "current", "current__language")
        rows = list(self._visible.order_by("id").values_list(*fields, "tags", "description"))
        names = naming.shortest(self._viewer, [row[:3] for row in rows])
        return {
            revision: Listed(names[key], owner, language, tuple(tags), description)
            for key, _, owner, revision, language, tags, description in sorted(
                rows, key=lambda row: names[row[0]]
            )
        }

    def profiles(self, *, nests: bool = False) -> dict[int, list[Profiled]]:
        """Oldest first."""
        rows = models.Profile.objects.filter(revision__in=self._current)
        if self._wanted is not None:
            rows = rows.filter(Q(device=None) | Q(device__in=self._wanted) | ~Q(attachment=""))
        fields = ["id", "revision", "device", "attachment", "features", "bound", *["nests"] * nests]
        found = defaultdict(list)
        for _, revision, device, attachment, *rest in sorted(rows.values_list(*fields)):
            found[revision].append(Profiled(device, bool(attachment), *rest))
        return dict(found)

    def baseline_seconds(self) -> dict[int, dict[int, float]]:
        """The latest with warm caches on each device, by its id, oldest first."""
        ran = self._trials().filter(trials.OF_THE_BASELINE, status="ok", cold=False)
        latest = ran.values("revision", "device").annotate(last=Max("id")).values("last")
        rows = models.Trial.objects.filter(id__in=latest)
        found: dict[int, dict[int, float]] = defaultdict(dict)
        for _, revision, device, seconds in sorted(
            rows.values_list("id", "revision", "device", "seconds")
        ):
            if seconds:
                found[revision][device] = seconds
        return dict(found)

    def best(self) -> dict[int, Best]:
        """The highest standing gains, with warm caches and no added threads."""
        noted = models.Trial.objects.filter(id__in=self._visible.values("current__best"))
        parts = [noted]
        if self._wanted is not None:
            elsewhere = noted.exclude(device__in=self._wanted).values("revision")
            gains = models.Trial.objects.filter(
                ~trials.THREADED,
                revision__in=elsewhere,
                device__in=self._wanted,
                compared__is_gain=True,
            )
            parts = [noted.filter(device__in=self._wanted), trials.verdicts(gains, cold=False)]
        fields = ("compared__speedup", "title", "recipe", "device", "revision")
        rows = sorted(row for part in parts for row in part.values_list(*fields))
        return {row[4]: Best(*row[:4]) for row in rows}

    def tried_on(self) -> list[tuple[int, int]]:
        """Each revision with each device that it has trials on."""
        return sorted(self._trials().values_list("revision", "device").distinct())

    def distinct_texts(self, field: str) -> list[str]:
        """Of one of the trials' JSON fields."""
        return list(self._trials().values_list(_column(field), flat=True).distinct())

    def trials_of(self, revisions: Collection[int], fields: Sequence[str]) -> list[tuple[Any, ...]]:
        """JSON comes as text: most of it repeats, and is parsed once."""
        found = self._on_the_devices(models.Trial.objects.filter(among("revision", revisions)))
        return list(found.values_list(*map(_column, fields)))

    def trials_by_id(self, keys: Sequence[int], fields: Sequence[str]) -> Iterator[tuple[Any, ...]]:
        """For ids that `trials_of` gave."""
        for start in range(0, len(keys), IDS_AT_ONCE):
            found = models.Trial.objects.filter(among("id", keys[start : start + IDS_AT_ONCE]))
            yield from found.values_list(*map(_column, fields))

    def _trials(self) -> QuerySet[models.Trial]:
        return self._on_the_devices(models.Trial.objects.filter(revision__in=self._current))

    def _on_the_devices(self, found: QuerySet[models.Trial]) -> QuerySet[models.Trial]:
        return found if self._wanted is None else found.filter(device__in=self._wanted)

    def _named(self, wanted: str) -> list[int]:
        """A name, a runtime or a kind, or a part of a name. It may mean several."""
        used = models.Trial.objects.filter(device=OuterRef("id"), revision__in=self._current)
        seen = list(models.Device.objects.filter(Exists(used)))
        for matches in device_names.readings(seen, wanted):
            if matches:
                return [one.id for one in matches]
        choices = f" Choose among: {'; '.join(sorted(map(str, seen)))}." if seen else ""
        raise InputError(f'No device with trials is named "{wanted}".{choices}')


def _column(field: str) -> Any:
    return Cast(field, TextField()) if field in JSON_FIELDS else field
