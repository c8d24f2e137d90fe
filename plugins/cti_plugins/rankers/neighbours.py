"""Ranks recipes by what they did for the most similar codelets."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cti.plugin.api import Candidate, Evidence, Question, Ranked

Floats = NDArray[np.float64]

NEIGHBOURS = 8
"""The distance of this many sets the scale on which a codelet's say falls off."""
LEAST_SAY = 0.02
OTHER_MODEL, OTHER_KIND = 0.7, 0.2
"""The say that is left to evidence from another device."""
FAILURE = math.log(0.7)
"""A failure wastes a trial, and counts as a slowdown."""
AGREEMENT = 0.5
"""How far, in log speedup, a neighbour may be from a measured result and still be believed."""
WORTHWHILE = 0.002


class NeighbourRanker:
    """Picks each next hint for what it would add, on similar codelets, to those before it."""

    def rank(self, question: Question) -> Sequence[Ranked]:
        candidates, evidence = question.candidates, question.evidence
        neighbours = list({e.codelet: e for found in evidence for e in found}.values())
        gains = _gains(neighbours, evidence)
        say = _say(neighbours, question)
        best = np.zeros(len(neighbours))
        tried = []
        for column, candidate in enumerate(candidates):
            if candidate.recipe.key in question.measured:
                speedup = question.measured[candidate.recipe.key]
                gap = np.nan_to_num(gains[:, column] - (math.log(speedup) if speedup else FAILURE))
                say = say * (LEAST_SAY + np.exp(-((gap / AGREEMENT) ** 2)))
                best = np.fmax(best, gains[:, column]) if speedup else best
                tried.append(column)

        predicted = _mean(gains, say)
        known = [c for c in range(len(candidates)) if c not in tried and evidence[c]]
        unknown = [c for c in range(len(candidates)) if c not in tried and not evidence[c]]
        picked = _portfolio(known, gains, say, best)
        rest = sorted(set(known) - set(picked), key=lambda column: -predicted[column])
        order = [
            *picked,
            *(column for column in rest if predicted[column] > 0),
            *_by_promise(unknown, tried + picked, candidates),
            *(column for column in rest if predicted[column] <= 0),
            *tried,
        ]
        return [
            Ranked(candidates[c], evidence[c], math.exp(predicted[c]) if evidence[c] else None)
            for c in order
        ]


def _gains(neighbours: list[Evidence], evidence: Sequence[Sequence[Evidence]]) -> Floats:
    """Log speedups, a row for each neighbour and a column for each candidate; NaN if untried."""
    rows = {neighbour.codelet: row for row, neighbour in enumerate(neighbours)}
    gains = np.full((len(rows), len(evidence)), np.nan)
    for column, found in enumerate(evidence):
        for item in found:
            gains[rows[item.codelet], column] = math.log(item.gain) if item.gain else FAILURE
    return gains


def _say(neighbours: list[Evidence], question: Question) -> Floats:
    distances = np.array([neighbour.distance for neighbour in neighbours])
    scale = max(np.sort(distances)[:NEIGHBOURS].max(initial=0), 1e-9)
    device = question.device
    trust = [
        1
        if n.outcome.device == device.name
        else OTHER_MODEL
        if n.outcome.kind == device.kind
        else OTHER_KIND
        for n in neighbours
    ]
    return np.asarray(trust * (LEAST_SAY + np.exp(-2 * (distances / scale) ** 2)))


def _mean(gains: Floats, say: Floats) -> Floats:
    """Each column's weighted mean, drawn towards no gain where few have a say."""
    doubt = 0.25 * say.max(initial=1e-9)
    return np.asarray(say @ np.nan_to_num(gains) / (say @ ~np.isnan(gains) + doubt))


def _portfolio(columns: list[int], gains: Floats, say: Floats, best: Floats) -> list[int]:
    picked: list[int] = []
    while columns:
        # A slowdown costs only a trial, so it weighs far less than a gain.
        added = gains - best[:, None]
        value = _mean(np.where(gains < 0, 0.2 * gains, np.maximum(added, 0)), say)
        column = max(columns, key=value.__getitem__)
        if value[column] < WORTHWHILE:
            break
        picked.append(column)
        columns = [other for other in columns if other != column]
        best = np.fmax(best, gains[:, column])
    return picked


def _by_promise(
    columns: list[int], before: list[int], candidates: Sequence[Candidate]
) -> list[int]:
    """With no evidence, goes by rules of thumb, and less by those that earlier hints used."""
    uses = Counter(advice.title for column in before for advice in candidates[column].advice)

    def promise(column: int) -> float:
        advice = candidates[column].advice
        return sum(math.log(a.promise) * 0.4 ** uses[a.title] - 0.03 for a in advice)

    ordered: list[int] = []
    while columns:
        ordered.append(max(columns, key=promise))
        columns = [other for other in columns if other != ordered[-1]]
        uses.update(advice.title for advice in candidates[ordered[-1]].advice)
    return ordered
