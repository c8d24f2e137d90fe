"""Trials in bulk and without their rows: other tools' results, replays, and a search's history."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from cti.codelet.expressions import Value
from cti.errors import InputError
from cti.execution.measurement import Status
from cti.repository import codelets, device_names, models
from cti.repository.models.fields import checksum, has_item, has_key, storable
from cti.repository.models.trials import IMPORTED
from cti.repository.trials import HURRIED, PORTED_AWAY, THREADED, WRONG
from cti.tuning import parameters
from cti.tuning.header.launching import RECIPE
from cti.tuning.recipe import Recipe
from cti.tuning.results import Result, spelled

MAX_SOURCES, FEWEST_TRIALS = 12, 4
MIN_OVERLAP = 0.5
"""The share of a codelet's parameters that another must have, to be of use to it."""
CONFIGURATIONS = (
    Q(revision__parameters={})
    | Q(recipe=Recipe().key)
    | (Q(recipe__contains=f'"technique":"{parameters.NAME}"') & ~Q(recipe__contains='},{"choice":'))
)
"""Where a codelet has parameters, the trials that changed nothing else, as a hint's flags do."""
EVERY_TRIAL = Q()
NO_SIZE = "[]"
"""In the provenance of imported results whose file states no problem size."""


def store(
    revision: models.Revision,
    device: str,
    results: Sequence[Result],
    provenance: Mapping[str, str],
    recipes: Mapping[str, str] = {},
) -> int:
    """Counts the new ones: a file may have grown since it was last imported.

    `recipes` are those of `recipes_by_parameters`, for a codelet without parameters of its own.
    """
    row, _ = models.Device.objects.get_or_create(runtime=IMPORTED, name=device)
    size = _size(provenance)
    stored = revision.trials.filter(device=row).values_list(
        "provenance", "recipe", "status", "seconds"
    )
    known = Counter(
        one[1:] for one in stored if size == NO_SIZE or _size(one[0]) in (NO_SIZE, size)
    )
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    same = {
        "revision_id": revision.id,
        "device_id": row.id,
        "created": now,
        "log": "",
        "cold": False,
        "exact": False,
        "traits": "{}",
        "checks": "[]",
        "warnings": "[]",
        "provenance": json.dumps(provenance),
    }
    own: tuple[str, ...] = ("recipe", "recipe_checksum", "title", "parameters", "status", "seconds")
    own += ("samples", "metrics", "message")
    count = 0

    def rows() -> Iterator[tuple[object, ...]]:
        nonlocal count
        for r in results:
            recipe, status = parameters.recipe(r.parameters).key, str(r.status)
            recipe = recipes.get(recipe, recipe)
            if known and known[recipe, status, r.seconds] > 0:
                known[recipe, status, r.seconds] -= 1
                continue
            count += 1
            samples = f"[{','.join(['%.6g'] * len(r.samples))}]" % tuple(r.samples)
            yield (
                *(recipe, checksum(recipe), storable(f"Set {spelled(r.parameters)}")),
                *(json.dumps(r.parameters), status, r.seconds, samples, json.dumps(r.metrics)),
                *(storable(r.message), *same.values()),
            )

    # Model instances would take three times as long.
    columns = [connection.ops.quote_name(name) for name in (*own, *same)]
    table, blanks = models.Trial._meta.db_table, ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({blanks})", rows())  # type: ignore[arg-type]
    return count


def recipes_by_parameters(row: models.Codelet) -> dict[str, str]:
    """The shortest of the tried recipes that give them. A header may add a recipe's title."""
    tried = models.Trial.objects.filter(revision__codelet=row, revision__parameters={})
    rows = sorted(tried.values_list("recipe", "parameters", "title"), key=lambda row: -len(row[0]))
    return {
        parameters.recipe(values).key: recipe
        for recipe, own, title in rows
        for values in (own, own | {RECIPE: title})
    }


def of(trials: QuerySet[models.Trial]) -> list[Result]:
    """Each configuration's last word, without samples."""
    columns = ("parameters", "status", "seconds", "metrics", "message")
    rows = trials.filter(CONFIGURATIONS).order_by("id").values_list(*columns)
    latest = {repr(sorted(row[0].items())): row for row in rows}
    return [Result(**dict(zip(columns, row, strict=True))) for row in latest.values()]


def by_device(
    revision: models.Revision, *, cold: bool, only: Q = EVERY_TRIAL
) -> dict[str, dict[str, Result]]:
    """Each configuration's last word on each device, by the key of a recipe that gives it.

    A wrong output stands, whatever came later. Results that were exported and imported again
    join those of the device that they name.
    """
    names = {device.id: str(device) for device in devices(revision)}
    rows = revision.trials.filter(CONFIGURATIONS, only, Q(cold=cold) | WRONG).order_by(
        "created", "id"
    )
    rows = rows.exclude(HURRIED).exclude(PORTED_AWAY)
    if not revision.parameters:
        rows = rows.exclude(THREADED)
    columns = ("device", "recipe", "title", "parameters", "status", "seconds", "cold")
    found: dict[str, dict[str, Result]] = {name: {} for name in names.values()}
    keys: dict[str, tuple[str, Mapping[str, Value]]] = {}
    timed = set()
    for device, recipe, title, values, status, seconds, is_cold in rows.values_list(*columns):
        if recipe not in keys and revision.parameters:
            values = _as_listed(values, revision.parameters)
            keys[recipe] = parameters.recipe(values).key, values
        key, values = keys.get(recipe, (recipe, values))
        own = found[names[device]]
        if seconds != 0 and (key not in own or own[key].status != Status.WRONG_OUTPUT):
            own[key] = Result(values, status, seconds if status == Status.OK else None, title=title)
            if is_cold == cold:
                timed.add(names[device])
    return {name: own for name, own in found.items() if name in timed}


def imported_sizes(revision: models.Revision) -> set[str]:
    """The problem sizes that its imported files state."""
    imported = revision.trials.filter(device__runtime=IMPORTED)
    found = imported.values_list("provenance", flat=True).distinct()
    return set(map(_size, found)) - {NO_SIZE}


def of_size(size: str) -> Q:
    stated = has_item("provenance", "size", size)
    return stated | ~has_key("provenance", "size") if size == NO_SIZE else stated


def devices(revision: models.Revision) -> list[models.Device]:
    used = revision.trials.values("device").distinct()
    return list(models.Device.objects.filter(id__in=used).order_by("name"))


def device_named(revision: models.Revision, wanted: str, option: str) -> models.Device:
    """By its name, its runtime or its kind; or by a part of its name that no other has."""
    found = devices(revision)
    runtime = re.sub(r"^(\w+):\d+$", r"\1", wanted)  # An id means nothing to a stored trial.
    for matches in device_names.readings(found, runtime):
        if len(matches) == 1:
            return matches[0]
    choices = f"Choose among: {', '.join(map(str, found))}." if found else "It has none at all."
    name = revision.codelet.name
    raise InputError(f'{option}: "{wanted}" names no one device with trials of {name}. {choices}')


def history(
    viewer: User,
    revision: models.Revision,
    *,
    hidden_device: str | None = None,
    hidden_own: Collection[int] = (),
    hidden_search: models.Search | None = None,
    nearest_first: Callable[[], Sequence[int]] = list,
) -> list[list[Result]]:
    """The codelet's trials on each device and at each size or, lacking those, similar codelets'.

    `hidden_own` are devices whose trials of this very revision are left out.
    """
    names = set(revision.parameters)
    found = models.Trial.objects.filter(cold=False).exclude(
        revision=revision, device__in=hidden_own
    )
    found = found.exclude(device__name=hidden_device) if hidden_device else found
    found = found.exclude(search=hidden_search) if hidden_search else found
    own = codelets.revisions(viewer, revision.codelet).values_list("id", "parameters")
    keys = [revision.id, *(key for key, values in own if _overlap(names, values))]
    if sources := _sources(found, keys):
        return sources
    others = codelets.visible(viewer).exclude(id=revision.codelet_id)
    rows = others.values_list("id", "current", "current__parameters")
    alike = {(key, current): _overlap(names, values) for key, current, values in rows}
    alike = {keys: overlap for keys, overlap in alike.items() if overlap >= MIN_OVERLAP}
    rank = {key: n for n, key in enumerate(nearest_first() if len(alike) > 1 else ())}
    ordered = sorted(alike, key=lambda keys: (-alike[keys], rank.get(keys[0], len(rank))))
    return _sources(found, [current for _, current in ordered[: 4 * MAX_SOURCES]])


def _sources(trials: QuerySet[models.Trial], revisions: Sequence[int]) -> list[list[Result]]:
    """Of the first revisions, the devices and problem sizes with the most trials."""
    found = trials.filter(CONFIGURATIONS, revision__in=revisions)
    groups = found.values_list("revision", "device", "provenance").annotate(Count("id"))
    counts = Counter[tuple[int, int, str]]()
    for revision, device, provenance, count in groups:
        counts[revision, device, _size(provenance)] += count
    enough = (source for source, count in counts.items() if count >= FEWEST_TRIALS)
    chosen = sorted(enough, key=lambda one: (revisions.index(one[0]), -counts[one], one))
    return [
        of(trials.filter(of_size(size), revision=revision, device=device))
        for revision, device, size in chosen[:MAX_SOURCES]
    ]


def _size(provenance: Mapping[str, str]) -> str:
    return provenance.get("size", NO_SIZE)


def _as_listed(
    values: Mapping[str, Value], lists: Mapping[str, Sequence[Value]]
) -> dict[str, Value]:
    """In the lists' order. Of a value beyond its list, one file may write 64 and another 64.0."""
    found = {name: values[name] for name in lists if name in values}
    for name, value in found.items():
        if isinstance(value, float) and value.is_integer() and value not in lists[name]:
            found[name] = int(value)
    return found


def _overlap(names: set[str], others: Collection[str]) -> float:
    return len(names.intersection(others)) / max(len(names), 1)
