"""Ranks recipes by what their techniques did for codelets with similar loop nests."""

import math
from collections.abc import Sequence

import numpy as np

from cti.mining.similarity import Floats
from cti.plugin.api import Candidate, Question, Ranked
from cti_plugins.rankers.neighbours import gains, risks

DRAWS = 4000
STEP_COST, INEXACT_COST = 0.003, 0.02
"""In log speedup. Of recipes that are about as fast, the simple and exact one goes first."""


class NeighbourRanker:
    """Picks each next hint for what it is expected to add to the best of those before it."""

    def rank(self, question: Question) -> Sequence[Ranked]:
        candidates, verdicts = question.candidates, question.verdicts
        if not candidates:
            return []
        belief = gains.belief(question)
        merits = belief.draws(DRAWS) - np.array([_cost(one) for one in candidates])
        reached = max((v.speedup or 1 for v in verdicts.values() if v.is_gain), default=1)
        tried = [n for n, one in enumerate(candidates) if one.recipe.key in verdicts]
        untried = [n for n in range(len(candidates)) if n not in tried]
        order = _portfolio(untried, merits, risks.chances(question), math.log(reached))
        return [Ranked(candidates[n], math.exp(belief.mean[n])) for n in (*order, *tried)]


def _cost(candidate: Candidate) -> float:
    return STEP_COST * len(candidate.advice) + INEXACT_COST * (not candidate.exact)


def _portfolio(columns: list[int], merits: Floats, chances: Floats, reached: float) -> list[int]:
    """`merits` has a row for each way in which the trials might turn out."""
    best = np.full((len(merits), 1), reached)
    tie_break = 1e-4 * merits.mean(axis=0)
    order, left = [], list(columns)
    while left:
        added = np.maximum(merits[:, left] - best, 0).mean(axis=0)
        order.append(left.pop(int(np.argmax(added * chances[left] + tie_break[left]))))
        works = np.arange(len(merits))[:, None] < chances[order[-1]] * len(merits)
        best = np.where(works, np.maximum(best, merits[:, order[-1:]]), best)
    return order
