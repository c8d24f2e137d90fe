"""What the notes of earlier runs say of one problem, for the dynamic tuner to go on from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cti.tuner.notebook import Kind, Note
from cti.tuner.problem import Settings
from cti.tuning.results import Result


@dataclass
class Recalled:
    worked: list[Settings]
    """When `tune` last tried them."""
    failed: list[Settings]
    """Likewise."""
    results: list[Result] = field(default_factory=list)
    """Of the trials inside the application: failures, and others since its data last changed."""
    winner: Settings | None = None


def recalled(notes: Sequence[Note], baseline: Settings) -> Recalled:
    notes = _since_failure(notes, baseline)
    tried = {
        repr(n.result.parameters): n.result for n in notes if n.result and n.kind == Kind.TRIED
    }
    found = Recalled(
        worked=[result.parameters for result in tried.values() if result.seconds is not None],
        failed=[result.parameters for result in failures([*tried.values()])],
    )
    unended: dict[str, Result] = {}
    for note in notes:
        match note:
            case Note(Kind.CHANGED):
                found.results, found.winner = failures(found.results), None
            case Note(Kind.BEGAN, Result() as result):
                unended[repr(result.parameters)] = result
            case Note(Kind.ABANDONED, Result() as result):
                unended.pop(repr(result.parameters), None)
            case Note(Kind.REHEARSED, Result() as result):
                unended.pop(repr(result.parameters), None)
                found.results.append(result)
                found.winner = result.parameters if result.is_gain else found.winner
    found.results += unended.values()
    return found


def failures(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.seconds is None]


def _since_failure(notes: Sequence[Note], baseline: Settings) -> Sequence[Note]:
    """From where `tune` last saw the baseline fail. What came before was judged by its outputs."""
    start = 0
    for place, note in enumerate(notes):
        if note.kind == Kind.TRIED and note.result and note.result.parameters == baseline:
            start = place if note.result.seconds is None else start
    return notes[start:]
