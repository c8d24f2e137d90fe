"""A Gaussian process over log speedups. Two trials are alike as their codelets and recipes are.

Before any trial, it expects what the techniques' rules of thumb promise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cti.mining.history import Precedent
from cti.mining.similarity import Floats
from cti.plugin.api import Question
from cti_plugins.rankers.neighbours.recipes import Recipes

# Variances of what one technique does to the log speedup: on any codelet, on those with like
# nests, and on one alone. `cti evaluate` shows what other values would do.
COMMON, NEARBY, OWN = 0.3, 0.08, 0.25
LEVEL = 1.0
"""The variance of a gain that all of one codelet's recipes share."""
NOISE = 0.04
REACH = 1.0
"""The distance between nests at which their likeness has fallen to 1/e."""
WORST = math.log(0.4)
"""A slowdown costs only a trial, however bad it is."""
MAX_TRIALS = 1000
"""Of the nearest precedents. The time grows with its cube."""
MAX_OF_ONE = 40


@dataclass(frozen=True)
class Belief:
    """About the log speedups of a question's candidates."""

    mean: Floats
    covariance: Floats

    def draws(self, count: int) -> Floats:
        """Seeded, and in mirrored pairs: the same question always gets the same answer."""
        root = np.linalg.cholesky(self.covariance + NOISE * np.eye(len(self.mean)))
        half = np.random.default_rng(0).standard_normal((count // 2, len(self.mean))) @ root.T
        return np.asarray(self.mean + np.stack([half, -half], axis=1).reshape(-1, len(self.mean)))


def belief(question: Question) -> Belief:
    """Rows are the candidates, then the precedents' trials. Codelet 0 is the one in hand."""
    count, start = len(question.candidates), question.baseline.traits
    rows = [(candidate.traits, start) for candidate in question.candidates]
    verdicts = [question.verdicts.get(candidate.recipe.key) for candidate in question.candidates]
    speedups = [verdict and verdict.speedup for verdict in verdicts]
    owners, precedents = [0] * count, []
    for precedent in question.precedents:
        if len(rows) - count >= MAX_TRIALS:
            break
        precedents.append(precedent)
        measured = [outcome for outcome in precedent.outcomes if outcome.speedup]
        for outcome in measured[:: math.ceil(len(measured) / MAX_OF_ONE) or 1]:
            rows.append((outcome.traits, precedent.baseline.traits))
            speedups.append(outcome.speedup)
            owners.append(len(precedents))

    recipes = Recipes(rows, count)
    promises = [sum(math.log(a.promise) for a in one.advice) for one in question.candidates]
    prior = recipes.expectations(np.array(promises))
    covariance = (
        _codelets(question, precedents).take(owners, 0).take(owners, 1) * recipes.likeness()
    )
    covariance += np.equal.outer(owners, owners) * (LEVEL + OWN * recipes.own_likeness())
    covariance[:count, :count] += (COMMON + NEARBY) * recipes.novelty()

    seen = [row for row, speedup in enumerate(speedups) if speedup]
    surprise = np.maximum(np.log([speedups[row] or 1 for row in seen]), WORST) - prior[seen]
    across = covariance[seen, :count]
    weights = np.linalg.solve(
        covariance.take(seen, 0).take(seen, 1) + NOISE * np.eye(len(seen)), across
    )
    return Belief(
        prior[:count] + surprise @ weights, covariance[:count, :count] - across.T @ weights
    )


def _codelets(question: Question, precedents: Sequence[Precedent]) -> Floats:
    """The covariance that any two codelets' gains from one technique have in common."""
    if question.footprint is None:
        return np.array([[COMMON + NEARBY]])
    footprints = [question.footprint, *(precedent.footprint for precedent in precedents)]
    points = np.vstack([footprint.points for footprint in footprints])
    owners = np.repeat(np.arange(len(footprints)), [len(one.shares) for one in footprints])
    shares = np.eye(len(footprints))[owners].T * np.hstack([one.shares for one in footprints])
    lengths = (points**2).sum(axis=1)
    squares = lengths[:, None] + lengths - 2 * points @ points.T
    nests = shares @ np.exp(-squares / REACH**2) @ shares.T

    here = question.device
    names = np.array([here.name, *(precedent.baseline.device for precedent in precedents)])
    kinds = np.array([here.kind, *(precedent.baseline.kind for precedent in precedents)])
    devices = 0.3 + 0.5 * (kinds[:, None] == kinds) + 0.2 * (names[:, None] == names)
    return np.asarray((COMMON + NEARBY * nests) * devices)
