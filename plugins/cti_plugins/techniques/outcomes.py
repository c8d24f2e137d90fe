"""What a rewrite makes of a codelet. It is kept, since most recipes differ in flags alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cti.plugin.api import Choice, Codelet, Site
from cti.source import edits, reading
from cti.source.edits import Edit
from cti.source.premises import Premise
from cti_plugins.techniques import results
from cti_plugins.techniques.results import Subject


class RefusedError(Exception):
    """An edit would change the result, or cannot be written. The message ends a sentence."""


@dataclass(frozen=True)
class Note:
    """What a hint says about one change. The lines are those before any edit."""

    kind: str
    site: Site
    reason: str


@dataclass(frozen=True)
class Outcome:
    edits: Sequence[Edit] = ()
    notes: Sequence[Note] = ()
    assumes: Sequence[str] = ()
    premises: Sequence[Premise] = ()
    refusals: Sequence[str] = ()
    """Where it might have helped and could not, and why."""

    @property
    def fingerprint(self) -> str:
        return edits.fingerprint(self.edits)

    @property
    def kinds(self) -> set[str]:
        return {note.kind for note in self.notes}

    def reasons(self, most: int) -> str:
        return " ".join(list(dict.fromkeys(note.reason for note in self.notes))[:most])

    def places(self, kind: str) -> list[str]:
        return list(dict.fromkeys(place(note.site) for note in self.notes if note.kind == kind))

    def where(self, kind: str) -> str:
        first, *others = self.places(kind)
        return f"at {first} and {len(others)} more" if others else f"at {first}"

    def chosen(self, choice: Choice) -> "Outcome":
        results.require_chosen(self.edits, choice)
        return self


def of(
    subject: Subject, task: str, rewrite: Callable[[Codelet], Outcome], key: object = None
) -> Outcome:
    """`task` follows "CTI failed to". With `key`, it tells the rewrite from all others."""

    def work_out() -> Outcome:
        program = reading.read(subject.codelet)
        if program.problems and not program.functions:  # The parser may only have been killed.
            raise results.FailedError(program.problems[0].message)
        return rewrite(subject.codelet)

    def failed(cause: str) -> Outcome:
        return Outcome(refusals=[f"CTI failed to {task} ({cause})."])

    return results.kept(Outcome, [task, key, subject.key], work_out, failed)


def place(site: Site) -> str:
    lines = dict.fromkeys((site.first_line, site.last_line))
    return f"{site.file}:{'-'.join(map(str, lines))}"
