"""Speedups from paired timings: the Hodges-Lehmann estimate with Wilcoxon's exact interval."""

import itertools
import math
import random
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

MIN_GAIN = 1.05
CONFIDENCE = 0.99
FEW_PAIRS, USUAL_PAIRS, MAX_PAIRS = 6, 10, 20
HOPELESS = 1.02
SLOW_CALL_SECONDS = 2.0

Timer = Callable[[], Sequence[float]]
"""Times a few calls in a fresh process, or at least on a freshly loaded kernel."""


@dataclass(frozen=True)
class Comparison:
    """The raw samples of each pair. A pair counts once, by its two fastest calls."""

    baseline: Sequence[Sequence[float]]
    recipe: Sequence[Sequence[float]]

    @property
    def speedup(self) -> float:
        return math.exp(statistics.median(self._walsh_averages))

    @property
    def interval(self) -> tuple[float, float]:
        """At 99% confidence. Six pairs allow only their whole range, which has 97%."""
        skipped = _critical_rank_sum(len(self.baseline))
        return math.exp(self._walsh_averages[skipped]), math.exp(self._walsh_averages[-1 - skipped])

    @property
    def is_gain(self) -> bool:
        return self.speedup >= MIN_GAIN and self.interval[0] > 1

    @cached_property
    def _walsh_averages(self) -> list[float]:
        pairs = zip(self.baseline, self.recipe, strict=True)
        ratios = [math.log(min(baseline) / min(recipe)) for baseline, recipe in pairs]
        return sorted((a + b) / 2 for a, b in itertools.combinations_with_replacement(ratios, 2))


def compare(time_baseline: Timer, time_recipe: Timer) -> Comparison:
    """Times pairs, each in random order, until the answer is clear or the pairs are used up."""
    baseline: list[Sequence[float]] = []
    recipe: list[Sequence[float]] = []

    def grow_to(pairs: int) -> Comparison:
        while len(baseline) < pairs:
            sides = [(baseline, time_baseline), (recipe, time_recipe)]
            for samples, timer in random.SystemRandom().sample(sides, 2):
                samples.append(timer())
        return Comparison(tuple(baseline), tuple(recipe))

    # Giving up early costs no false gains. There are two chances to claim one, at 0.5% each,
    # or one at 1.6% for a kernel too slow to time twenty times.
    comparison = grow_to(FEW_PAIRS)
    if comparison.speedup < HOPELESS or min(baseline[0]) > SLOW_CALL_SECONDS:
        return comparison
    comparison = grow_to(USUAL_PAIRS)
    if comparison.is_gain or comparison.speedup < MIN_GAIN:
        return comparison
    return grow_to(MAX_PAIRS)


@cache
def _critical_rank_sum(pairs: int) -> int:
    """The largest signed-rank sum that chance reaches no more often than one tail allows."""
    ways = [1] + [0] * (pairs * (pairs + 1) // 2)
    for rank in range(1, pairs + 1):
        ways = [count + (ways[n - rank] if n >= rank else 0) for n, count in enumerate(ways)]
    allowed = 2**pairs * (1 - CONFIDENCE) / 2
    return max(sum(total <= allowed for total in itertools.accumulate(ways)) - 1, 0)
