"""Distances between codelets' loop nests, and words for what they share.

No pandas: hints must be quick.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cti.mining.features import WORK_SHARE, Feature, Features, Nest, Trait
from cti.tuning.technique import Site

Floats = NDArray[np.float64]

CLIP = 3.0
ONE_SIDED_GAP = 2**0.5
"""Where only one of two nests has a feature, they count as far apart as any two would."""
HOT_SHARE = 0.1
"""Of the work of the codelet's busiest nest."""
MAX_HOT_NESTS = 6
DIGITS = 6


@dataclass(frozen=True)
class Neighbour:
    name: str
    distance: float
    reason: str


@dataclass(frozen=True)
class Footprint:
    """A codelet's hot nests as points. Unrelated nests lie about 1.4 apart."""

    points: Floats
    shares: Floats
    """Of the work. They sum to 1."""


@dataclass(frozen=True, eq=False)
class Member:
    """A codelet's features, and the same as numbers. No other codelet has a say in them."""

    features: Features
    nests: Sequence[Nest]
    """The hot ones, busiest first, with their codelet's features where they have none."""
    rows: Floats
    """The whole codelet's, then each of those nests'; NaN where unknown."""
    traits: NDArray[np.bool_]
    """Whether it has each of the catalogue's."""

    @classmethod
    def of(cls, features: Features, nests: Sequence[Nest], catalogue: Sequence[Feature]) -> Self:
        hot, weighed = _hot(features, nests), _weighed(catalogue)
        found = (features, *(nest.features for nest in hot))
        raw = np.array([[row.get(f.name, np.nan) for f in weighed] for row in found], float)
        values = np.where([f.logarithmic for f in weighed], np.log1p(np.abs(raw)), raw)
        traits = [
            trait.low <= features.get(feature.name, np.nan) <= trait.high
            for feature in catalogue
            for trait in feature.traits
        ]
        return cls(
            features, hot, np.where(np.isfinite(raw), values, np.nan), np.array(traits, bool)
        )


class Population:
    """Codelets' features, by name, on one scale. One without nests stands as a single nest."""

    def __init__(self, members: Mapping[str, Member], catalogue: Sequence[Feature]) -> None:
        self.members, self.names, self.catalogue = members, list(members), catalogue
        self.weighed = _weighed(catalogue)
        self.weights = np.array([feature.weight for feature in self.weighed])
        own = [member.rows for member in members.values()]
        rows = np.concatenate([np.empty((0, len(self.weighed))), *own])
        firsts = np.cumsum([0, *map(len, own)])[:-1]
        self._values = rows[firsts]
        known = np.maximum(np.isfinite(self._values).sum(axis=0), 1)
        self._mean = np.nansum(self._values, axis=0) / known
        spread = np.sqrt(np.nansum((self._values - self._mean) ** 2, axis=0) / known)
        self._spread = np.where(spread > 1e-9, spread, 1)
        self._first_rows = firsts - np.arange(len(own))
        nests = self._scale(np.delete(rows, firsts, axis=0))
        self._is_known = np.isfinite(nests).astype(float)
        self._nest_rows = np.where(self._is_known, nests, 0)
        self._squares = self._nest_rows**2

    @classmethod
    def of(
        cls,
        features: Mapping[str, Features],
        catalogue: Sequence[Feature],
        nests: Mapping[str, Sequence[Nest]] = {},
    ) -> Self:
        found = {n: Member.of(own, nests.get(n, ()), catalogue) for n, own in features.items()}
        return cls(found, catalogue)

    @cached_property
    def scaled(self) -> Floats:
        """Standardized, a row for each member; NaN where unknown."""
        return self._scale(self._values)

    def of_nests(self) -> "Population":
        """Its hot nests as members, under names such as "blur kernel.c:4-9"."""
        found = {
            nest_name(name, nest): nest.features
            for name, member in self.members.items()
            for nest in member.nests
        }
        return Population.of(found, self.catalogue)

    def distances(self, name: str, sites: Sequence[Site] = ()) -> dict[str, float]:
        """To every other member with a feature in common, nearest first.

        Each hot nest, or each that holds one of the sites, is held against the other's nearest.
        """
        shares = self._shares(name)
        edited = np.array([any(map(nest.holds, sites)) for nest in self.members[name].nests])
        shares = shares * edited if edited.any() else shares
        nearest = [
            np.minimum.reduceat(self._gaps(row), self._first_rows) for row in self._rows(name)
        ]
        with np.errstate(invalid="ignore"):  # Rounded, so that twins keep their order.
            distances = np.round(shares @ np.array(nearest) / shares.sum(), DIGITS)
        order = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
        found = dict(
            zip((self.names[row] for row in order.tolist()), distances[order].tolist(), strict=True)
        )
        found.pop(name, None)
        return found

    def footprint(self, name: str) -> Footprint:
        rows = self._rows(name)
        weights = self.weights * self._is_known.any(axis=0)  # What none has must not dilute.
        unit = np.sqrt(weights / (weights.sum() or 1))
        points = np.hstack([np.nan_to_num(rows) * unit, np.isnan(rows) * unit])
        return Footprint(points, self._shares(name))

    def neighbours(self, name: str, count: int) -> list[Neighbour]:
        nearest = itertools.islice(self.distances(name).items(), count)
        return [Neighbour(other, d, self.reason(name, other)) for other, d in nearest]

    def label(self, names: Sequence[str], share: float, adjectives: int = 2) -> str:
        """The traits that at least `share` of these members have, and fewest others."""
        inside = self._have_traits[[self._places[name] for name in names]].mean(axis=0)
        gains = zip(self._traits, inside, inside - self._have_traits.mean(axis=0), strict=True)
        scores = {trait: gain for trait, held, gain in gains if held and held >= share}
        telling = sorted(scores, key=lambda trait: -scores[trait])
        words = list(dict.fromkeys(t.words for t in telling if t.part == "adjective"))[:adjectives]
        words.sort()  # Or two clusters could differ only in the order of their words.
        noun = next((trait.words for trait in telling if trait.part == "noun"), "kernels")
        return f"{', '.join(words)} {noun}".strip()

    def reason(self, name: str, other: str) -> str:
        label = self.label([name, other], share=1, adjectives=3)
        if label != "kernels":
            return f"both are {label}"
        rows = self._scale(self._values[[self._places[name], self._places[other]]])
        closest = np.argsort(np.abs(rows[0] - rows[1]) - 1e-3 * self.weights)[:2]
        return "alike in " + " and ".join(self.weighed[c].name.replace("_", " ") for c in closest)

    def _scale(self, values: Floats) -> Floats:
        return np.asarray(np.clip((values - self._mean) / self._spread, -CLIP, CLIP))

    def _rows(self, name: str) -> Floats:
        return self._scale(self.members[name].rows[1:])

    def _shares(self, name: str) -> Floats:
        shares = np.array([nest.features.get(WORK_SHARE, 1.0) for nest in self.members[name].nests])
        return np.asarray(shares / shares.sum())

    def _gaps(self, own: Floats) -> Floats:
        """From one nest to every nest; infinite with no feature in common."""
        has, values = self.weights * np.isfinite(own), np.nan_to_num(own)
        common, theirs = self._is_known @ has, self._is_known @ self.weights
        one_sided = theirs + has.sum() - 2 * common
        # The squared gaps, multiplied out: no table as large as the population is made.
        squares = self._squares @ has - 2 * self._nest_rows @ (has * values)
        squares += self._is_known @ (has * values**2) + one_sided * ONE_SIDED_GAP**2
        distances = np.sqrt(np.maximum(squares, 0) / np.maximum(common + one_sided, 1e-9))
        return np.where(common > 0, distances, np.inf)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def _traits(self) -> list[Trait]:
        return [trait for feature in self.catalogue for trait in feature.traits]

    @cached_property
    def _have_traits(self) -> NDArray[np.bool_]:
        found = np.array([member.traits for member in self.members.values()], bool)
        return found.reshape(len(self.names), len(self._traits))


def _weighed(catalogue: Sequence[Feature]) -> list[Feature]:
    return [feature for feature in catalogue if feature.weight > 0]


def nest_name(codelet: str, nest: Nest) -> str:
    return f"{codelet} {nest.place}".strip()


def _hot(whole: Features, nests: Sequence[Nest]) -> list[Nest]:
    def share(nest: Nest) -> float:
        return nest.features.get(WORK_SHARE, 0)

    # Most of a GPU kernel's work may lie outside its loops.
    if sum(map(share, nests)) < 0.5:
        return [Nest("", 0, 0, whole)]
    busiest = sorted(nests, key=share, reverse=True)[:MAX_HOT_NESTS]
    hot = (nest for nest in busiest if share(nest) >= HOT_SHARE * share(busiest[0]))
    return [replace(nest, features={**whole, **nest.features}) for nest in hot]
