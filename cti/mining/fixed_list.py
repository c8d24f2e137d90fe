"""The yardstick for a ranker: one order of recipes for all codelets, less what does not apply."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence

from cti.tuning.recipe import Candidate

Identity = frozenset[tuple[str, str | float]]
"""The traits in which a recipe differs from its baseline."""
Gains = Mapping[Identity, float]
"""One codelet's log speedups."""

DOUBT = 1.0


def identity(candidate: Candidate, baseline: Candidate) -> Identity:
    return frozenset(candidate.traits.items() - baseline.traits.items())


class FixedList:
    """Built greedily, for the best result after so many tries."""

    def __init__(self, codelets: Sequence[Gains], tries: int) -> None:
        self._tries = tries
        self._places = {one: place for place, one in enumerate(_order(codelets, tries))}

    def picks(self, baseline: Candidate, candidates: Sequence[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=lambda c: self._place(identity(c, baseline)))[: self._tries]

    def _place(self, wanted: Identity) -> tuple[int, int]:
        """A recipe that the list lacks stands with the one most like it; the fuller goes first."""

        def overlap(known: Identity) -> float:
            return len(known & wanted) / len(known | wanted) if known or wanted else 1

        nearest = max(self._places, key=overlap, default=wanted)
        return self._places.get(nearest, 0), -len(wanted)


def _order(codelets: Sequence[Gains], tries: int) -> list[Identity]:
    """Next is the recipe that leaves least to regret, on codelets that would still try it."""
    reached, used = [0.0] * len(codelets), [0] * len(codelets)
    best = [max(gains.values(), default=0) for gains in codelets]
    left = dict.fromkeys(one for gains in codelets for one in gains)
    order: list[Identity] = []
    while left:
        waiting = [n for n, count in enumerate(used) if count < tries and reached[n] < best[n]]
        regrets = _regrets(codelets, waiting, reached, best, left)
        if not regrets:
            break
        order.append(chosen := min(regrets, key=regrets.__getitem__))
        del left[chosen]
        for n in waiting:
            if chosen in codelets[n]:
                reached[n], used[n] = max(reached[n], codelets[n][chosen]), used[n] + 1
    regrets = _regrets(codelets, range(len(codelets)), [0.0] * len(codelets), best, left)
    return order + sorted(left, key=regrets.__getitem__)


def _regrets(
    codelets: Sequence[Gains],
    waiting: Sequence[int],
    reached: Sequence[float],
    best: Sequence[float],
    left: Mapping[Identity, None],
) -> dict[Identity, float]:
    """Each recipe's mean, drawn towards the usual one where few codelets have it."""
    found = defaultdict(list)
    for n in waiting:
        for one, gain in codelets[n].items():
            if one in left:
                found[one].append(best[n] - max(gain, reached[n]))
    usual = statistics.fmean([regret for row in found.values() for regret in row] or [0])
    return {one: (sum(row) + DOUBT * usual) / (len(row) + DOUBT) for one, row in found.items()}
