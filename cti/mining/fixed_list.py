"""The yardstick for a ranker: one order of recipes for all codelets, less what does not apply.

A list that named whole recipes would be a weak rival, as many are offered for few codelets. This
one gives each trait a worth, by least squares, and so has a place for every combination.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from cti.mining.similarity import Floats
from cti.tuning.recipe import Candidate

Identity = frozenset[tuple[str, str | float]]
"""The traits in which a recipe differs from its baseline."""
Gains = Mapping[Identity, float]
"""One codelet's log speedups."""

RIDGE = 3.0


def identity(candidate: Candidate, baseline: Candidate) -> Identity:
    return frozenset(candidate.traits.items() - baseline.traits.items())


class FixedList:
    def __init__(self, codelets: Sequence[Gains]) -> None:
        self._traits = sorted({t for gains in codelets for one in gains for t in one}, key=str)
        gram, moments = RIDGE * np.eye(len(self._traits)), np.zeros(len(self._traits))
        for gains in filter(None, codelets):
            rows = np.array([self._row(one) for one in gains])
            rows -= rows.mean(axis=0)  # Only how a codelet's recipes differ bears on their order.
            gram += rows.T @ rows
            moments += rows.T @ np.array(list(gains.values()))
        self._worth = np.linalg.solve(gram, moments)

    def order(self, baseline: Candidate, candidates: Sequence[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=lambda c: -self._row(identity(c, baseline)) @ self._worth)

    def _row(self, recipe: Identity) -> Floats:
        return np.array([trait in recipe for trait in self._traits], float)
