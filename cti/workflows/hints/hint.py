"""A hint, and the list of them that a person gets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cti.execution.backend import Device
from cti.execution.comparison import MIN_GAIN
from cti.mining.evidence import Evidence
from cti.repository import models
from cti.tuning.recipe import Candidate
from cti.workflows.hints.borrowing import Borrowed

UNTRIED_BEFORE_BORROWED = 3


@dataclass(frozen=True)
class Hint:
    candidate: Candidate
    evidence: Sequence[Evidence]
    """From the most similar codelets that tried it."""
    predicted: float | None
    trial: models.Trial | None
    timed_seconds: float | None
    """What it took in a search, which is too rough for a speedup."""
    in_program: Sequence[str] = ()
    """For a captured kernel, sentences on which of the program's lines to change."""

    @property
    def exact(self) -> bool:
        return self.trial.exact if self.trial else self.candidate.exact

    @property
    def helped(self) -> list[Evidence]:
        return [e for e in self.evidence if e.outcome.is_gain and (e.gain or 0) >= MIN_GAIN]


@dataclass(frozen=True)
class Hints:
    hints: Sequence[Hint]
    """Confirmed gains, then what is still to try, then what did not help."""
    device: Device | None
    notes: Sequence[str] = ()
    borrowed: Sequence[Borrowed] = ()
    renumber: Callable[[str], str] = str
    """Gives a sentence on an extracted codelet the line numbers of its program."""

    @property
    def listed(self) -> list[Hint | Borrowed]:
        """All, as they are numbered. What CTI cannot apply follows the next few to try."""
        gains = sum(bool(hint.trial and hint.trial.is_gain) for hint in self.hints)
        untried = sum(hint.trial is None for hint in self.hints)
        place = gains + min(untried, UNTRIED_BEFORE_BORROWED)
        return [*self.hints[:place], *self.borrowed, *self.hints[place:]]
