"""Two revisions, two codelets or two trials, side by side."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

from django.contrib.auth.models import User

from cti.codelet import folder
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.codelet.manifest import FILE_NAME
from cti.errors import NotFoundError, UnavailableError
from cti.repository import codelets, models, profiles
from cti.tuning import diffs
from cti.workflows import subject
from cti.workflows.hints import mining
from cti.workflows.profiles import profiling

MAX_DIFFED_BYTES = 200_000
"""Of one file. The time of a diff can grow with the square of this."""


@dataclass(frozen=True)
class Changes:
    diff: bytes
    others: Mapping[str, str]
    """The data and the large files that differ: "added", "removed" or "changed", by path."""


@dataclass(frozen=True)
class TwoCodelets:
    rows: tuple[models.Codelet, models.Codelet]
    features: Mapping[str, tuple[float | None, float | None]]
    distance: float | None
    changes: Changes


@dataclass(frozen=True)
class TwoTrials:
    """There is no ratio: two trials were timed apart, and only a comparison gives a speedup."""

    trials: tuple[models.Trial, models.Trial]
    changes: Changes | None
    """Between what they built. None if a recipe cannot be applied here."""


def revisions(old: models.Revision | None, new: models.Revision) -> Changes:
    return _changes(_content(old) if old else ({}, {}), _content(new))


def predecessor(viewer: User | None, revision: models.Revision) -> models.Revision | None:
    return codelets.revisions(viewer, revision.codelet).filter(id__lt=revision.id).first()


def two_codelets(viewer: User | None, first: str, second: str) -> TwoCodelets:
    one, other = codelets.find(viewer, first), codelets.find(viewer, second)
    a, b = (profiles.features(row.revision) for row in (one, other))
    known = (feature.name for feature in profiling.catalogue())
    features = {name: (a.get(name), b.get(name)) for name in known if name in a or name in b}
    distance = mining.distance(viewer, one, other)
    return TwoCodelets((one, other), features, distance, revisions(one.revision, other.revision))


def two_trials(viewer: User | None, first: int, second: int) -> TwoTrials:
    one, other = trial(viewer, first), trial(viewer, second)
    changes = None
    if one.revision.has_source and other.revision.has_source:
        with contextlib.suppress(UnavailableError):
            changes = _changes(_split(_built(one)), _split(_built(other)))
    return TwoTrials((one, other), changes)


def trial(viewer: User | None, key: int) -> models.Trial:
    seen = models.Trial.objects.filter(revision__in=codelets.visible_revisions(viewer))
    if (
        found := seen.select_related("device", "compared", "revision__codelet")
        .filter(id=key)
        .first()
    ):
        return found
    raise NotFoundError(f"There is no trial {key}.")


Content = tuple[Mapping[str, File], Mapping[str, File]]
"""The code with the manifest, and the data."""


def _built(tried: models.Trial) -> Codelet:
    row = tried.revision.codelet
    row.current = tried.revision
    with subject.opened(row) as about:
        return about.cookbook.recall(about.codelet, tried.recipe).codelet


def _content(revision: models.Revision) -> Content:
    if not revision.has_source:
        return {FILE_NAME: File.of(bytes(revision.manifest))}, {}
    return _split(codelets.load(revision))


def _split(codelet: Codelet) -> Content:
    data = {path: file for path, file in codelet.files.items() if path not in codelet.code}
    return {**codelet.code, FILE_NAME: folder.contents(codelet)[FILE_NAME]}, data


def _changes(old: Content, new: Content) -> Changes:
    before, after = ({**code, **data} for code, data in (old, new))
    large = {p for side in (before, after) for p, f in side.items() if f.size > MAX_DIFFED_BYTES}
    apart = sorted({*old[1], *new[1], *large})
    emptied = dict.fromkeys(before, File.of(b"")) | after
    return Changes(
        diffs.between(before, {path: file for path, file in emptied.items() if path not in apart}),
        {
            path: "added" if path not in before else "removed" if path not in after else "changed"
            for path in apart
            if before.get(path) != after.get(path)
        },
    )
