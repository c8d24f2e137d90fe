"""Evidence: what a recipe, or the nearest thing to it, did for codelets with like loop nests."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from cti.mining import traits
from cti.mining.history import Outcome, Precedent
from cti.mining.ranking import Question
from cti.mining.traits import Word
from cti.tuning.recipe import STARTS_THREADS, Candidate
from cti.tuning.technique import Traits

MAX_GAP = 0.7
"""The mean gap between numeric traits, mostly logarithms to base 2, that still counts as alike."""
MIN_OVERLAP = 0.6
"""The share of two recipes' changes that must be common to both. Rare changes weigh more."""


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
        """Beyond the head start. Only the outcome's speedup was measured."""
        return self.outcome.speedup and self.outcome.speedup / self.head_start


class Witnesses:
    """The precedents of one question, ready to be asked about each candidate."""

    def __init__(self, question: Question) -> None:
        self._start = question.baseline.traits
        self._records = [_Record(precedent, self._start) for precedent in question.precedents]
        counts = Counter(word for record in self._records for word in record.words)
        self._weights = {word: math.log1p(len(self._records) / n) for word, n in counts.items()}

    def on(self, candidate: Candidate, distances: Mapping[str, float], most: int) -> list[Evidence]:
        """At most one piece from each codelet. A near one with the same recipe comes first."""
        wanted, numbers = (
            traits.added(candidate.traits, self._start),
            traits.numbers(candidate.traits),
        )
        # A rewrite's gain must not be credited to the flags that it was built with.
        is_rewrite = any(advice.edits_source for advice in candidate.advice)
        found: list[tuple[float, Evidence]] = []
        for record in sorted(self._records, key=lambda record: distances[record.name]):
            distance = distances[record.name]
            if len(found) >= most and distance >= found[most - 1][0]:
                break
            # What the other's baseline has already, none of its trials can speak for.
            testable = wanted - record.start_words
            matches = (
                (overlap, -gap, changes, outcome)
                for changes, outcome in record.tried
                if (overlap := self._overlap(testable, changes, bool(numbers))) >= MIN_OVERLAP
                and (gap := _gap(numbers, outcome.traits)) < MAX_GAP
                and (candidate.threads or STARTS_THREADS not in outcome.traits)
                and (is_rewrite or all(name in candidate.traits for name, _ in changes))
            )
            if match := max(matches, key=lambda match: match[:2], default=None):
                overlap, _, changes, outcome = match
                differs = any(outcome.traits.get(name) != n for name, n in numbers.items())
                is_loose = changes != testable or (differs and outcome.title != candidate.title)
                evidence = Evidence(outcome, distance, record.head_start, is_loose)
                found.append((distance + 1 - overlap, evidence))
                found.sort(key=lambda pair: pair[0])
        return [evidence for _, evidence in found[:most]]

    def _overlap(self, one: frozenset[Word], other: frozenset[Word], has_numbers: bool) -> float:
        """A change that nobody has tried leaves room for evidence on the rest of a recipe."""
        if one.isdisjoint(other):
            return float(has_numbers and not (one or other))
        both, either = (sum(self._weights.get(w, 0) for w in s) for s in (one & other, one | other))
        return round(both / either, 6)


class _Record:
    """A precedent's trials, as changes to the state that is nearest to this codelet's start."""

    def __init__(self, precedent: Precedent, start: Traits) -> None:
        words, numbers = traits.words(start), traits.numbers(start)
        origins = [
            outcome
            for outcome in (precedent.baseline, *precedent.outcomes)
            if outcome.speedup
            and outcome.words == words
            and _gap(numbers, outcome.traits) < MAX_GAP
        ]
        origin = min(origins, key=lambda o: _gap(numbers, o.traits), default=precedent.baseline)
        self.name, self.head_start = precedent.name, origin.speedup or 1.0
        self.start_words = origin.words
        self.tried = [
            (outcome.words - self.start_words, outcome)
            for outcome in precedent.outcomes
            if outcome is not origin
        ]
        self.words = {word for changes, _ in self.tried for word in changes}


def _gap(numbers: Mapping[str, float], other: Traits) -> float:
    theirs = traits.numbers(other) if numbers else {}
    gaps = [abs(n - theirs[name]) for name, n in numbers.items() if name in theirs]
    return sum(gaps) / len(gaps) if gaps else 0
