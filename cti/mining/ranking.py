"""What a hint ranker is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

from cti.execution.backend import Device
from cti.mining.features import Features
from cti.mining.history import History, Precedent
from cti.mining.similarity import Footprint
from cti.tuning.recipe import Candidate


@dataclass(frozen=True)
class Verdict:
    """What came of trying a recipe on the codelet in hand."""

    status: str
    speedup: float | None
    """None for a failure."""
    is_gain: bool = False


@dataclass(frozen=True)
class Question:
    features: Features
    footprint: Footprint | None
    """None for a codelet without features, which has no precedents either."""
    device: Device
    baseline: Candidate
    candidates: Sequence[Candidate]
    """The recipes that apply, and that this machine can build."""
    precedents: Sequence[Precedent]
    """From the nearest on."""
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    """On the recipes tried so far, by key."""

    @classmethod
    def about(
        cls,
        name: str,
        history: History,
        device: Device,
        baseline: Candidate,
        candidates: Sequence[Candidate],
    ) -> Self:
        member = history.population.members.get(name)
        features = member.features if member else {}
        footprint = history.population.footprint(name) if member else None
        precedents = history.precedents(name, device, candidates)
        return cls(features, footprint, device, baseline, candidates, precedents)

    def after(self, verdicts: Mapping[str, Verdict]) -> Self:
        return replace(self, verdicts=verdicts)


@dataclass(frozen=True)
class Ranked:
    candidate: Candidate
    predicted: float | None
    """Its speedup. It is shown only beside evidence."""


class Ranker(Protocol):
    def rank(self, question: Question) -> Sequence[Ranked]:
        """Every candidate once, in the order in which to try them."""
