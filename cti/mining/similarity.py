"""Distances between codelets, and words for what they share. No pandas: hints must be quick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cti.mining.features import Feature, Features, Trait

Floats = NDArray[np.float64]

CLIP = 3.0
ONE_SIDED_GAP = 2**0.5
"""Where only one of two codelets has a feature, they count as far apart as any two would."""


@dataclass(frozen=True)
class Neighbour:
    name: str
    distance: float
    reason: str


class Population:
    """Codelets' features, by name, on one scale."""

    def __init__(self, members: Mapping[str, Features], catalogue: Sequence[Feature]) -> None:
        self.members = members
        self.names = list(members)
        self.catalogue = catalogue
        self.weighed = [feature for feature in catalogue if feature.weight > 0]
        self.weights = np.array([feature.weight for feature in self.weighed])
        raw = np.array(
            [[features.get(f.name, np.nan) for f in self.weighed] for features in members.values()]
        ).reshape(len(members), len(self.weighed))
        logarithmic = [feature.logarithmic for feature in self.weighed]
        values = np.ma.masked_invalid(np.where(logarithmic, np.log1p(np.abs(raw)), raw))
        spread = values.std(axis=0).filled(0)
        standard = (values - values.mean(axis=0)) / np.where(spread > 1e-9, spread, 1)
        self.scaled: Floats = np.clip(standard.filled(np.nan), -CLIP, CLIP)
        """Standardized, a row for each member; NaN where unknown."""
        self._traits = {name: self._traits_of(features) for name, features in members.items()}

    def distances(self, name: str) -> dict[str, float]:
        """To every other member with a feature in common, nearest first."""
        own = self.scaled[self.names.index(name)]
        gaps = self.scaled - own
        one_sided = np.isnan(self.scaled) != np.isnan(own)
        squares = np.nan_to_num(gaps**2) + one_sided * ONE_SIDED_GAP**2
        counted = (~np.isnan(gaps) | one_sided) @ self.weights
        distances = np.sqrt(squares @ self.weights / np.maximum(counted, 1e-9))
        return {
            self.names[row]: float(distances[row])
            for row in np.argsort(distances, kind="stable")
            if self.names[row] != name and not np.isnan(gaps[row]).all()
        }

    def neighbours(self, name: str, count: int) -> list[Neighbour]:
        nearest = list(self.distances(name).items())[:count]
        return [Neighbour(other, d, self._reason(name, other)) for other, d in nearest]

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
        noun = next((trait.words for trait in telling if trait.part == "noun"), "kernels")
        return f"{', '.join(words)} {noun}".strip()

    def _reason(self, name: str, other: str) -> str:
        label = self.label([name, other], share=1, adjectives=3)
        if label != "kernels":
            return f"both are {label}"
        rows = self.scaled[[self.names.index(name), self.names.index(other)]]
        closest = np.argsort(np.abs(rows[0] - rows[1]) - 1e-3 * self.weights)[:2]
        return "alike in " + " and ".join(self.weighed[c].name.replace("_", " ") for c in closest)

    def _traits_of(self, features: Features) -> list[Trait]:
        return [
            trait
            for feature in self.catalogue
            for trait in feature.traits
            if trait.low <= features.get(feature.name, np.nan) <= trait.high
        ]
