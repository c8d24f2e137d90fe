"""A hint's diff, whether or not it has been tried."""

from dataclasses import dataclass

from cti.errors import InputError
from cti.repository import models
from cti.tuning import diffs
from cti.workflows.hints.borrowing import Borrowed
from cti.workflows.hints.hint import Hints
from cti.workflows.subject import Subject


@dataclass(frozen=True)
class Preview:
    diff: bytes
    verdict: str
    """How far it may be trusted."""
    trial: models.Trial | None = None

    @property
    def is_checked(self) -> bool:
        return self.trial is not None and self.trial.ok


def of_hint(subject: Subject, found: Hints, number: int, *, source_only: bool = False) -> Preview:
    if number > len(found.listed):
        raise InputError(
            f"--hint: {subject.name} has {len(found.listed)} hints, and no hint {number}. "
            "`cti hints` numbers them."
        )
    hint = found.listed[number - 1]
    if isinstance(hint, Borrowed):
        why = f"This is a diff of {hint.codelet}, to read. It does not apply to {subject.name}."
        return Preview(hint.diff, f"Unchecked: {hint.title}\n{why}")
    between = diffs.of_source if source_only else diffs.whole
    diff = between(subject.codelet, hint.candidate.codelet)
    if hint.trial is None:
        why = "It has not passed the checks, and has no measured gain. `cti hints --try` does both."
        return Preview(diff, f"Unchecked: {hint.candidate.title}\n{why}")
    warning = "" if hint.trial.ok else "Do not apply this; it failed. "
    return Preview(diff, warning + hint.trial.summary, hint.trial)
