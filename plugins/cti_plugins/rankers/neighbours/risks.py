"""The chance that a recipe builds, runs and passes its checks."""

import math
from collections import defaultdict

import numpy as np

from cti.mining import traits
from cti.mining.similarity import Floats
from cti.mining.traits import Word
from cti.plugin.api import Question, Status

BENEFIT_OF_DOUBT = 2.0
"""Passed trials that are credited to each technique, so that one failure does not ban it."""
BLAME = 0.9
"""How sure a recipe is to fail if it has all that may have made another fail here."""


def chances(question: Question) -> Floats:
    start = question.baseline.traits
    changes = [traits.added(candidate.traits, start) for candidate in question.candidates]
    rates = _failure_rates(question)
    found = 1 - np.array([max([0.0, *(rates.get(w, 0) for w in words)]) for words in changes])
    inexact = np.array([not candidate.exact for candidate in question.candidates])
    verdicts = [question.verdicts.get(candidate.recipe.key) for candidate in question.candidates]
    passed = [n for n, verdict in enumerate(verdicts) if verdict and verdict.speedup]
    cleared = {word for n in passed for word in changes[n]}
    for n, verdict in enumerate(verdicts):
        if verdict is None or verdict.speedup:
            continue
        if verdict.status == Status.WRONG_OUTPUT and inexact[n] and not inexact[passed].any():
            found *= 1 - BLAME * inexact  # Most likely, the codelet bears no change in rounding.
        elif suspects := (changes[n] - cleared) or changes[n]:
            found *= [1 - BLAME * len(words & suspects) / len(suspects) for words in changes]
    return np.asarray(found)


def _failure_rates(question: Question) -> dict[Word, float]:
    """Of each technique, on precedents. A failure is not held against one that passed there."""
    failed: dict[Word, float] = defaultdict(float)
    tried: dict[Word, float] = defaultdict(float)
    for precedent in question.precedents:
        say, outcomes = math.exp(-(precedent.distance**2)), precedent.outcomes
        passed = set[Word]().union(*(outcome.words for outcome in outcomes if outcome.speedup))
        for word in passed.union(*(o.words for o in outcomes)) - precedent.baseline.words:
            tried[word] += say
            failed[word] += say * (word not in passed)
    return {word: failed[word] / (tried[word] + BENEFIT_OF_DOUBT) for word in tried}
