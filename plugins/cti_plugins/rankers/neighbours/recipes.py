"""Recipes as vectors of traits, so that one speaks for another as far as they share them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cti.mining import traits
from cti.mining.similarity import Floats
from cti.plugin.api import Traits

KEPT = 0.87
"""The correlation that is left between two recipes' gains for each trait in which they differ."""
SETTING_WEIGHT = 3.0
"""On a single codelet, a new value of a baseline's setting, such as its compiler, counts as this
many traits: it decides anew, and unforeseeably, which loops are vectorized."""
PROMISE_KEPT = 0.5
"""How much of a rule of thumb still counts once its trait has been tried on a precedent."""
NUMBER_SCALE = 0.6
"""Numbers are mostly logarithms to base 2. A doubling is this much of a differing word."""
MAX_WORDS = 500
"""Far more than CTI's techniques have. Trials from elsewhere may name any."""


class Recipes:
    """Pairs of a recipe's traits and its baseline's. The first `count` are the candidates."""

    def __init__(self, rows: Sequence[tuple[Traits, Traits]], count: int) -> None:
        self._count = count
        changes = [traits.added(*row) for row in rows]
        counts = Counter(word for one in changes for word in sorted(one))
        words = sorted(set().union(*changes[:count], dict(counts.most_common(MAX_WORDS))))
        self._words = np.array([[word in one for word in words] for one in changes], float)
        self._is_known = self._words[count:].any(axis=0)
        settings = {name for _, baseline in rows for name in baseline}
        self._weights = np.array([SETTING_WEIGHT if name in settings else 1 for name, _ in words])
        names = sorted({name for recipe, _ in rows[:count] for name in traits.numbers(recipe)})
        ends, starts = (
            np.array(
                [[one.get(name, np.nan) for name in names] for one in map(traits.numbers, side)]
            )
            for side in zip(*rows, strict=True)
        )
        usual = np.nanmean(ends, axis=0)
        self._ends, self._starts = (
            NUMBER_SCALE * np.nan_to_num(side - usual) for side in (ends, starts)
        )

    def likeness(self) -> Floats:
        """The covariance of gains, each from its baseline; 1 for a recipe with one trait.

        It leaves out words that no precedent tried, such as -O3 where all start from it, so that
        they do not estrange a recipe from all that is known.
        """
        known = self._words[:, self._is_known]
        return _covariance(np.hstack([known, self._ends]), np.hstack([0 * known, self._starts]))

    def own_likeness(self) -> Floats:
        """The same, for what is peculiar to one codelet."""
        own = self._words * np.sqrt(self._weights)
        return _covariance(np.hstack([own, self._ends]), np.hstack([0 * own, self._starts]))

    def novelty(self) -> Floats:
        """The same among the candidates, for the words that `likeness` leaves out."""
        new = self._words[: self._count, ~self._is_known]
        return _covariance(new, 0 * new)

    def expectations(self, promises: Floats) -> Floats:
        """For every row, from the candidates' promises, by what each word seems to add to them."""
        own = self._words[: self._count]
        each = np.linalg.solve(own.T @ own + 0.01 * np.eye(own.shape[1]), own.T @ promises)
        promised = np.hstack([promises, self._words[self._count :] @ each])
        return np.asarray(promised - (1 - PROMISE_KEPT) * self._words @ (each * self._is_known))


def _covariance(ends: Floats, starts: Floats) -> Floats:
    """Many rows are the same step from the same start, so each is worked out once."""
    firsts: dict[bytes, int] = {}
    steps = [firsts.setdefault(row.tobytes(), n) for n, row in enumerate(np.hstack([ends, starts]))]
    distinct, index = np.unique(steps, return_inverse=True)
    ends, starts = ends[distinct], starts[distinct]
    mixed = _correlation(ends, starts)
    total = _correlation(ends, ends) - mixed - mixed.T + _correlation(starts, starts)
    return np.asarray(total / (2 - 2 * KEPT)).take(index, 0).take(index, 1)


def _correlation(one: Floats, other: Floats) -> Floats:
    squares = (one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1) - 2 * one @ other.T
    return np.asarray(np.exp(np.log(KEPT) * squares))
