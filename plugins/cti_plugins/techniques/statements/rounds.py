"""Running a rewrite of statements, once or until it finds nothing more."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cti.plugin.api import Codelet
from cti.source import edits, reading
from cti_plugins.techniques import builds, outcomes, results
from cti_plugins.techniques.outcomes import Note, Outcome
from cti_plugins.techniques.results import Subject

if TYPE_CHECKING:
    from cti_plugins.techniques.statements.draft import HotDraft

Rewrite = Callable[["HotDraft"], None]
ROUNDS = 5


def outcome(codelet: Codelet, rewrite: Rewrite, *, settles: bool = False) -> Outcome:
    """`rewrite` sees of the flags little but the parser's, and whether math is fast."""
    is_fast = builds.math_mode(codelet) == "fast"
    return outcomes.of(
        Subject.of(codelet, "-ansi", "-fno-builtin-cos", "-fno-math-errno"),
        "analyse the statements",
        lambda plain: (_settled if settles else _once)(plain, is_fast, rewrite),
        [rewrite.__module__, is_fast],
    )


def _once(codelet: Codelet, is_fast: bool, rewrite: Rewrite) -> Outcome:
    from cti_plugins.techniques.statements.draft import HotDraft

    rewrite(draft := HotDraft(codelet, is_fast))
    return Outcome(draft.edits, draft.notes, list(dict.fromkeys(draft.assumes)))


def _settled(codelet: Codelet, is_fast: bool, rewrite: Rewrite) -> Outcome:
    """The last parse costs nothing, since the techniques that follow need it too."""
    changed = codelet
    notes: list[Note] = []
    assumes: dict[str, None] = {}
    for _ in range(ROUNDS):
        if not (step := _once(changed, is_fast, rewrite)).edits:
            return Outcome(results.whole_files(codelet, changed), notes, list(assumes))
        changed = edits.apply(changed, step.edits)
        notes += step.notes
        assumes |= dict.fromkeys(step.assumes)
        if problems := reading.read(changed).problems:
            raise results.FailedError(f"after the edits, {problems[0].message}")
    raise results.FailedError("the edits come to no end")
