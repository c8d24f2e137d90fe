"""What a hint ranker is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from cti.execution.backend import Device
from cti.mining.evidence import Evidence
from cti.mining.features import Features
from cti.tuning.recipe import Candidate


@dataclass(frozen=True)
class Question:
    features: Features
    device: Device
    candidates: Sequence[Candidate]
    """The recipes that apply, and that this machine can build."""
    evidence: Sequence[Sequence[Evidence]]
    """For each candidate, from the nearest codelet on."""
    measured: Mapping[str, float | None]
    """The speedups of recipes tried on this codelet, by key; None for a failure."""


@dataclass(frozen=True)
class Ranked:
    candidate: Candidate
    evidence: Sequence[Evidence]
    predicted: float | None
    """None where there is nothing to predict from."""


class Ranker(Protocol):
    def rank(self, question: Question) -> Sequence[Ranked]:
        """Every candidate once, in the order in which to try them."""
