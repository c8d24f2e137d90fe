"""What each earlier search says of a point, whether it tried that one or not."""

from collections.abc import Sequence

import numpy as np

from cti.plugin.api import Experience, Points
from cti_plugins.searchers.model.likeness import Floats, Likeness
from cti_plugins.searchers.model.regression import Regression

MAX_LEARNED, FAVOURITES = 300, 50
DOUBT = 0.9
"""What was guessed counts for less than what was measured."""


class Memory:
    def __init__(self, history: Sequence[Experience], likeness: Likeness) -> None:
        self._sources = [_Source(experience, likeness) for experience in history]

    def __len__(self) -> int:
        return len(self._sources)

    def favourites(self) -> list[Points]:
        return [source.favourites for source in self._sources]

    def merits(self, points: Points) -> Floats:
        """A column for each search: a point's speed there, as a share of the best one's."""
        columns = [source.merits(points) for source in self._sources]
        return np.array(columns, np.float32).reshape(len(columns), len(points)).T


class _Source:
    def __init__(self, experience: Experience, likeness: Likeness) -> None:
        order = np.argsort(experience.costs)
        self._points, self._likeness = experience.points[order], likeness
        self._merits = np.exp(experience.costs.min() - experience.costs[order])
        rows = map(bytes, self._points[::-1].astype(np.int32))
        self._known = dict(zip(rows, self._merits[::-1].tolist(), strict=True))
        self._regression: Regression | None = None
        self.favourites = self._points[:FAVOURITES][(self._points[:FAVOURITES] >= 0).all(axis=1)]

    def merits(self, points: Points) -> Floats:
        found = np.array([self._known.get(bytes(row), np.nan) for row in points.astype(np.int32)])
        if (unknown := np.isnan(found)).any():
            found[unknown] = DOUBT * self._guessed(points[unknown]).clip(0, 1)
        return found

    def _guessed(self, points: Points) -> Floats:
        middle, spread = self._merits.mean(), self._merits.std() + 1e-9
        if self._regression is None:
            places = np.unique(
                (np.linspace(0, 1, MAX_LEARNED) ** 2 * (len(self._merits) - 1)).astype(int)
            )
            codes = self._likeness.codes(self._points[places])
            self._regression = Regression(self._likeness)
            self._regression.fit(codes, codes[:, :0], (self._merits[places] - middle) / spread, 6)
        codes = self._likeness.codes(points)
        return np.asarray(middle + spread * self._regression.mean(codes, codes[:, :0]))
