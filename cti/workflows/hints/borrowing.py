"""Variants that won on similar codelets: hints that a person can apply, and CTI cannot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User

from cti.codelet.manifest import NATIVE_LANGUAGES
from cti.mining.features import Feature, Features
from cti.repository import codelets, models, variants
from cti.tuning import diffs
from cti.tuning.variant import Variant
from cti.workflows.hints.recall import Known
from cti.workflows.subject import Subject

MAX_SHOWN = 3
MAX_DIFFERENCE = 1 / 3
"""A table's column sums are within this of its column maxima, and not of its row sums."""
CARRIES_OVER = "What helped there carries over to this code. Nothing here was checked."


@dataclass(frozen=True)
class Borrowed:
    variant: Variant
    codelet: str
    """Where it won, by the name that the viewer knows."""
    trial: models.Trial
    diff: bytes
    """Against that codelet."""
    is_same_code: bool
    """Whether that is a copy of this very revision, so that a pull brings the variant over."""

    @property
    def title(self) -> str:
        return f"By hand, as in {self.codelet}: {self.variant.summary}"


def borrowed(
    subject: Subject, viewer: User | None, known: Known, *, threads: bool
) -> list[Borrowed]:
    """The best variant of each of the nearest codelets that have one."""
    best: dict[int, models.Trial] = {}
    for trial in variants.gains(viewer).exclude(revision=subject.revision):
        is_native = trial.revision.language in NATIVE_LANGUAGES
        if is_native == subject.codelet.manifest.is_native and (
            threads or not trial.starts_threads
        ):
            best.setdefault(trial.revision.codelet_id, trial)
    if not best:
        return []
    names, members = known.names, known.population.members
    features = {
        key: members[names[key]].features
        for key in (subject.row.id, *best)
        if names.get(key) in members
    }
    own, catalogue = features.get(subject.row.id, {}), known.population.catalogue
    near = sorted((difference(own, features.get(key, {}), catalogue), key) for key in best)
    return [
        _borrowed(best[key], names[key], subject)
        for gap, key in near[:MAX_SHOWN]
        if gap <= MAX_DIFFERENCE
    ]


def difference(one: Features, other: Features, catalogue: Sequence[Feature]) -> float:
    """From 0 to 1: the mean relative gap in the features that either has and that are not zero.

    Standardized distances cannot tell what is similar: among two codelets, twins are far apart.
    """
    gaps = weights = 0.0
    for feature in catalogue:
        a, b = (abs(features.get(feature.name, 0)) for features in (one, other))
        if feature.logarithmic:
            a, b = math.log1p(a), math.log1p(b)
        gaps += feature.weight * abs(a - b) / max(a, b, 1)
        weights += feature.weight * min(max(a, b), 1)
    return gaps / weights if weights else 1.0


def _borrowed(trial: models.Trial, name: str, subject: Subject) -> Borrowed:
    variant = variants.find(trial.revision, variants.digest_of(trial))
    before = codelets.load(trial.revision)
    diff = diffs.whole(before, variant.apply(before))
    return Borrowed(variant, name, trial, diff, before.digest == subject.codelet.digest)
