"""What rewrites make of a codelet. It is kept, since most recipes differ in flags alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cti.plugin.api import Choice, Codelet
from cti.source import edits, reading
from cti.source.edits import Edit
from cti_plugins.techniques import builds, results
from cti_plugins.techniques.results import Subject

if TYPE_CHECKING:
    from cti_plugins.techniques.statements.draft import Draft

Rewrite = Callable[["Draft"], None]
ROUNDS = 5


@dataclass(frozen=True)
class Note:
    """What a hint says about one edit."""

    kind: str
    place: str
    reason: str
    assumes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    edits: tuple[Edit, ...] = ()
    notes: tuple[Note, ...] = ()
    failure: str = ""

    @property
    def fingerprint(self) -> str:
        return edits.fingerprint(self.edits)

    def where(self, kind: str) -> str:
        first, *others = dict.fromkeys(note.place for note in self.notes if note.kind == kind)
        return f"at {first} and {len(others)} more" if others else f"at {first}"

    def chosen(self, choice: Choice) -> "Outcome":
        results.require_chosen(self.edits, choice)
        return self


def of(codelet: Codelet, rewrite: Rewrite, *, settles: bool = False) -> Outcome:
    """`rewrite` sees of the flags little but the parser's, and whether math is fast.

    With `settles`, it is repeated until it finds nothing more.
    """
    is_fast = builds.math_mode(codelet) == "fast"
    subject = Subject.of(codelet, "-ansi", "-fno-builtin-cos", "-fno-math-errno")
    return results.kept(
        Outcome,
        [rewrite.__module__, is_fast, subject.key],
        lambda: (_settled if settles else _once)(subject.codelet, is_fast, rewrite),
        lambda cause: Outcome(failure=cause),
    )


def _once(codelet: Codelet, is_fast: bool, rewrite: Rewrite) -> Outcome:
    from cti_plugins.techniques.statements.draft import Draft

    rewrite(draft := Draft(codelet, is_fast))
    return Outcome(tuple(draft.edits), tuple(draft.notes))


def _settled(codelet: Codelet, is_fast: bool, rewrite: Rewrite) -> Outcome:
    """The last parse costs nothing, since the techniques that follow need it too."""
    changed = codelet
    notes: list[Note] = []
    for _ in range(ROUNDS):
        if not (step := _once(changed, is_fast, rewrite)).edits:
            break
        changed = edits.apply(changed, step.edits)
        notes += step.notes
        if problems := reading.read(changed).problems:
            return Outcome(failure=f"after the edits, {problems[0].message}")
    else:
        return Outcome(failure="the edits come to no end")
    return Outcome(results.whole_files(codelet, changed), tuple(notes))
