"""Distances between codelets' loop nests, and words for what they share.

No pandas: hints must be quick.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
MOST_HOT_NESTS = 6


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


class Population:
    """Codelets' features, by name, on one scale. One without nests stands as a single nest."""

    def __init__(
        self,
        members: Mapping[str, Features],
        catalogue: Sequence[Feature],
        nests: Mapping[str, Sequence[Nest]] | None = None,
    ) -> None:
        self.members = members
        self.names = list(members)
        self.catalogue = catalogue
        self.nests = {name: _hot(members[name], (nests or {}).get(name, ())) for name in members}
        """The hot ones, busiest first, with their codelet's features where they have none."""
        self.weighed = [feature for feature in catalogue if feature.weight > 0]
        self.weights = np.array([feature.weight for feature in self.weighed])
        values = self._values(list(members.values()))
        known = np.maximum(np.isfinite(values).sum(axis=0), 1)
        self._mean = np.nansum(values, axis=0) / known
        spread = np.sqrt(np.nansum((values - self._mean) ** 2, axis=0) / known)
        self._spread = np.where(spread > 1e-9, spread, 1)
        self.scaled = self._scale(values)
        """Standardized, a row for each member; NaN where unknown."""
        rows = [nest.features for hot in self.nests.values() for nest in hot]
        self._nest_rows = self._scale(self._values(rows))
        counts = [len(hot) for hot in self.nests.values()]
        self._first_rows = dict(zip(self.names, np.cumsum([0, *counts]).tolist(), strict=False))

    def of_nests(self) -> "Population":
        """Its hot nests as members, under names such as "blur kernel.c:4-9"."""
        found = {nest_name(name, n): n.features for name, hot in self.nests.items() for n in hot}
        return Population(found, self.catalogue)

    def distances(self, name: str, sites: Sequence[Site] = ()) -> dict[str, float]:
        """To every other member with a feature in common, nearest first.

        Each hot nest, or each that holds one of the sites, is held against the other's nearest.
        """
        shares = self._shares(name)
        edited = np.array([any(map(nest.holds, sites)) for nest in self.nests[name]])
        shares = shares * edited if edited.any() else shares
        starts = list(self._first_rows.values())
        nearest = [np.minimum.reduceat(self._gaps(row), starts) for row in self._rows(name)]
        with np.errstate(invalid="ignore"):
            distances = shares @ np.array(nearest) / shares.sum()
        return {
            self.names[row]: float(distances[row])
            for row in np.argsort(distances, kind="stable")
            if self.names[row] != name and np.isfinite(distances[row])
        }

    def footprint(self, name: str) -> Footprint:
        rows = self._rows(name)
        unit = np.sqrt(self.weights / self.weights.sum())
        points = np.hstack([np.nan_to_num(rows) * unit, np.isnan(rows) * unit])
        return Footprint(points, self._shares(name))

    def neighbours(self, name: str, count: int) -> list[Neighbour]:
        nearest = list(self.distances(name).items())[:count]
        return [Neighbour(other, d, self.reason(name, other)) for other, d in nearest]

    def label(self, names: Sequence[str], share: float, adjectives: int = 2) -> str:
        """The traits that at least `share` of these members have, and fewest others."""
        scores = {}
        for trait in dict.fromkeys(t for name in names for t in self._traits[name]):
            inside = sum(trait in self._traits[name] for name in names) / len(names)
            overall = sum(trait in traits for traits in self._traits.values()) / len(self.names)
            if inside >= share:
                scores[trait] = inside - overall
        telling = sorted(scores, key=lambda trait: -scores[trait])
        words = list(dict.fromkeys(t.words for t in telling if t.part == "adjective"))[:adjectives]
        words.sort()  # Or two clusters could differ only in the order of their words.
        noun = next((trait.words for trait in telling if trait.part == "noun"), "kernels")
        return f"{', '.join(words)} {noun}".strip()

    def reason(self, name: str, other: str) -> str:
        label = self.label([name, other], share=1, adjectives=3)
        if label != "kernels":
            return f"both are {label}"
        rows = self.scaled[[self.names.index(name), self.names.index(other)]]
        closest = np.argsort(np.abs(rows[0] - rows[1]) - 1e-3 * self.weights)[:2]
        return "alike in " + " and ".join(self.weighed[c].name.replace("_", " ") for c in closest)

    def _values(self, rows: Sequence[Features]) -> Floats:
        raw = np.array([[row.get(f.name, np.nan) for f in self.weighed] for row in rows], float)
        raw = raw.reshape(len(rows), len(self.weighed))
        logarithmic = [feature.logarithmic for feature in self.weighed]
        return np.where(np.isfinite(raw), np.where(logarithmic, np.log1p(np.abs(raw)), raw), np.nan)

    def _scale(self, values: Floats) -> Floats:
        return np.asarray(np.clip((values - self._mean) / self._spread, -CLIP, CLIP))

    def _rows(self, name: str) -> Floats:
        return self._nest_rows[self._first_rows[name] :][: len(self.nests[name])]

    def _shares(self, name: str) -> Floats:
        shares = np.array([nest.features.get(WORK_SHARE, 1.0) for nest in self.nests[name]])
        return np.asarray(shares / shares.sum())

    def _gaps(self, own: Floats) -> Floats:
        """From one nest to every nest; infinite with no feature in common."""
        gaps = self._nest_rows - own
        one_sided = np.isnan(self._nest_rows) != np.isnan(own)
        squares = np.nan_to_num(gaps**2) + one_sided * ONE_SIDED_GAP**2
        counted = (~np.isnan(gaps) | one_sided) @ self.weights
        distances = np.sqrt(squares @ self.weights / np.maximum(counted, 1e-9))
        return np.where(np.isnan(gaps).all(axis=1), np.inf, distances)

    @cached_property
    def _traits(self) -> dict[str, list[Trait]]:
        return {
            name: [
                trait
                for feature in self.catalogue
                for trait in feature.traits
                if trait.low <= features.get(feature.name, np.nan) <= trait.high
            ]
            for name, features in self.members.items()
        }


def nest_name(codelet: str, nest: Nest) -> str:
    return f"{codelet} {nest.place}".strip()


def _hot(whole: Features, nests: Sequence[Nest]) -> list[Nest]:
    def share(nest: Nest) -> float:
        return nest.features.get(WORK_SHARE, 0)

    # Most of a GPU kernel's work may lie outside its loops.
    if sum(map(share, nests)) < 0.5:
        return [Nest("", 0, 0, whole)]
    busiest = sorted(nests, key=share, reverse=True)[:MOST_HOT_NESTS]
    hot = (nest for nest in busiest if share(nest) >= HOT_SHARE * share(busiest[0]))
    return [replace(nest, features={**whole, **nest.features}) for nest in hot]
