"""What unfolding makes of a codelet. It is kept, since most recipes differ in flags alone."""

from dataclasses import dataclass

from cti.plugin.api import Codelet
from cti.source.edits import Edit
from cti_plugins.techniques import results
from cti_plugins.techniques.results import Subject


@dataclass(frozen=True)
class Note:
    """What a hint says about one edit. The lines are those of the source as it was typed."""

    title: str
    reason: str
    file: str
    first_line: int
    last_line: int


@dataclass(frozen=True)
class Outcome:
    edits: tuple[Edit, ...] = ()
    notes: tuple[Note, ...] = ()
    failure: str = ""


def of(codelet: Codelet) -> Outcome:
    subject = Subject.of(codelet, "-ansi")

    def work_out() -> Outcome:
        from cti_plugins.techniques.unfolding import gains

        return gains.worthwhile(subject.codelet)

    return results.kept(Outcome, subject.key, work_out, lambda cause: Outcome(failure=cause))
