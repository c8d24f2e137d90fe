"""Each device's trials at one problem size: a codelet's own and imported ones, of any revision."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Q

from cti.execution.measurement import Status
from cti.repository import codelets, models, results
from cti.repository.models.trials import IMPORTED
from cti.tuning.results import Result, spelled
from cti.workflows.searches import sizes
from cti.workflows.searches.headers.gathering import Version


@dataclass(frozen=True)
class AtOneSize:
    by_device: Mapping[str, Mapping[str, Result]]
    size: str
    """In words. Empty if none is known."""
    is_current: bool
    """Whether a trial that ran now would count."""
    lacking: Collection[str]
    """The devices that have only other sizes."""
    notes: Sequence[str]


class Sized:
    """Sizes are JSON lists. Only those as long as the codelet's own are compared with it."""

    def __init__(self, row: models.Codelet, viewer: User | None) -> None:
        """Without a viewer, the current revision alone."""
        self._current = current = _version(row.revision)
        others = codelets.revisions(viewer, row) if viewer and current.codelet else ()
        resized = (v for v in map(_version, others) if v.sizes != current.sizes)
        self._versions = [current, *(v for v in resized if v.kernel == current.kernel)][::-1]
        self._devices = {v.revision.id: results.devices(v.revision) for v in self._versions}
        self.devices = list(dict.fromkeys(d for own in self._devices.values() for d in own))
        self._known_as = {d.name: str(d) for d in self.devices if d.runtime != IMPORTED}

    def name(self, written: str) -> str:
        """A file names a device as its driver does, without the runtime."""
        return self._known_as.get(written, written)

    def at(self, wanted: str | None, chosen: Collection[str], *, cold: bool) -> AtOneSize:
        """By default, at the size that most of the chosen devices have, or else the current one."""
        own, holders = _size(self._current), self._holders(chosen)
        ranked = sorted(holders, key=lambda size: (-len(holders[size]), size != own, size))
        alike = [size for size in ranked if _are_alike(size, own)]
        target = next(iter(alike), None)
        if wanted is not None:
            target = sizes.named(wanted, [*filter(None, dict.fromkeys([*ranked, own]))])
        stated = sizes.stated_by(self._current.revision, self._among(self._current, chosen))
        loose = [d for d in stated if wanted is None and stated[d].keys().isdisjoint(alike)]
        apart = sizes.choose(self._current.revision, loose, None)
        found: dict[str, dict[str, Result]] = {}
        for version in self._versions:
            is_current = version is self._current
            only = self._counted(version, target, loose if is_current else ())
            only &= apart.trials if is_current else Q()
            for name, trials in results.by_device(version.revision, cold=cold, only=only).items():
                kept = found.setdefault(self.name(name), {})
                kept |= trials | {k: r for k, r in kept.items() if r.status == Status.WRONG_OUTPUT}
        used = {*apart.used, *filter(None, [target])}
        notes = list(apart.notes)
        if wanted is None and target and len(alike) > 1:
            notes.append(f"It has trials of several problem sizes. {sizes.choices(ranked)}")
        lacking = set[str]().union(*holders.values()) - holders.get(target or "", set())
        is_current = target is None or target == own or not _are_alike(target, own)
        shown = "; ".join(map(self._shown, sorted(used)))
        return AtOneSize(dict(sorted(found.items())), shown, is_current, lacking, notes)

    def _among(self, version: Version, chosen: Collection[str]) -> list[models.Device]:
        devices = self._devices[version.revision.id]
        return [d for d in devices if not chosen or self.name(str(d)) in chosen]

    def _holders(self, chosen: Collection[str]) -> dict[str, set[str]]:
        found = defaultdict[str, set[str]](set)
        for version in self._versions:
            devices = self._among(version, chosen)
            stated = sizes.stated_by(version.revision, devices)
            for device in devices:
                own = stated.get(device, ()) if device.runtime == IMPORTED else [_size(version)]
                for size in filter(None, own):
                    found[size].add(self.name(str(device)))
        return dict(found)

    def _counted(self, version: Version, target: str | None, loose: Collection[models.Device]) -> Q:
        counted, own = Q(), _size(version)
        stated = sizes.stated_by(version.revision, self._devices[version.revision.id])
        for device in stated.keys() - set(loose):
            for size in stated[device].keys() - {target}:
                counted &= ~(Q(device=device) & results.of_size(size))
        if own != target and version is not self._current:
            counted &= ~results.of_size(results.NO_SIZE)
        elif target and own != target and _are_alike(own, target):
            counted &= Q(device__runtime=IMPORTED)
        return counted

    def _shown(self, size: str) -> str:
        if not _are_alike(size, _size(self._current)):
            return sizes.shown(size)
        return spelled(dict(zip(self._current.sizes, json.loads(size), strict=True)))


def _version(revision: models.Revision) -> Version:
    return Version(revision, codelets.load(revision) if revision.has_source else None)


def _size(version: Version) -> str:
    """Empty if it has none."""
    return json.dumps([*version.sizes.values()]) if version.sizes else ""


def _are_alike(size: str, other: str) -> bool:
    return bool(size and other) and size.count(",") == other.count(",")
