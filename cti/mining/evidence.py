"""Evidence: what a recipe, or the nearest thing to it, did for other codelets."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from cti.execution.backend import Device
from cti.tuning.recipe import Candidate
from cti.tuning.technique import Traits

MAX_GAP = 0.7
"""The mean gap between numeric traits, mostly logarithms to base 2, that still counts as alike."""


@dataclass(frozen=True)
class Outcome:
    """The verdict on one recipe, for one codelet on one device."""

    codelet: str
    title: str
    traits: Traits
    device: str
    kind: str
    status: str
    speedup: float | None
    """From a comparison; 1 for the baseline itself, and None for a failure."""
    is_baseline: bool = False
    is_gain: bool = False


@dataclass(frozen=True)
class Evidence:
    outcome: Outcome
    distance: float
    head_start: float = 1.0
    """What that codelet gained from just reaching the state that this one starts in."""
    is_loose: bool = False
    """Whether that recipe only resembles this one, as a 16×16 work-group does one of 32×8."""

    @property
    def codelet(self) -> str:
        return self.outcome.codelet

    @property
    def gain(self) -> float | None:
        """An estimate for ranking. Only the outcome's speedup was measured."""
        return self.outcome.speedup and self.outcome.speedup / self.head_start


def gather(
    baseline: Candidate,
    candidates: Sequence[Candidate],
    device: Device,
    distances: Mapping[str, float],
    outcomes: Iterable[Outcome],
) -> list[list[Evidence]]:
    """For each candidate, at most one piece of evidence from each codelet, nearest first."""
    records: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for outcome in outcomes:
        records[outcome.codelet][outcome.device].append(outcome)
    wanted = [_Wanted(candidate.traits) for candidate in candidates]
    start = _Wanted(baseline.traits)
    evidence: list[list[Evidence]] = [[] for _ in candidates]
    for name, distance in distances.items():
        by_device = [found for found in records[name].values() if len(found) > 1]
        if not by_device:
            continue
        record = _Record(max(by_device, key=lambda found: _relevance(found, device)))
        origin = record.nearest(start)
        head_start = (origin and origin.speedup) or 1.0
        for found, traits, candidate in zip(evidence, wanted, candidates, strict=True):
            match = record.nearest(traits)
            if match and match is not origin and not match.is_baseline:
                differs = any(match.traits.get(key) != n for key, n in traits.numbers.items())
                is_loose = differs and match.title != candidate.title
                found.append(Evidence(match, distance, head_start, is_loose))
    return evidence


def _relevance(outcomes: list[Outcome], device: Device) -> tuple[bool, bool, int]:
    return outcomes[0].device == device.name, outcomes[0].kind == device.kind, len(outcomes)


class _Wanted:
    def __init__(self, traits: Traits) -> None:
        self.words = frozenset(item for item in traits.items() if isinstance(item[1], str))
        self.numbers = {name: n for name, n in traits.items() if not isinstance(n, str)}


class _Record:
    """One codelet's outcomes on one device."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        self._by_words = defaultdict(list)
        for outcome in sorted(outcomes, key=lambda outcome: not outcome.is_baseline):
            traits = _Wanted(outcome.traits)
            self._by_words[traits.words].append((traits.numbers, outcome))

    def nearest(self, wanted: _Wanted) -> Outcome | None:
        best, best_gap = None, MAX_GAP
        for numbers, outcome in self._by_words.get(wanted.words, ()):
            gaps = [
                abs(n - wanted.numbers[name])
                for name, n in numbers.items()
                if name in wanted.numbers
            ]
            gap = sum(gaps) / len(gaps) if gaps else 0
            if gap < best_gap:
                best, best_gap = outcome, gap
        return best
