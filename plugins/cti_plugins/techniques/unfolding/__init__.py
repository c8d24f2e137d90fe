"""The technique that turns hot code into plain counted nests, for the loop rewrites to work on."""

from collections.abc import Sequence

from cti.plugin.api import Advice, Choice, Codelet, Device, Site, Traits
from cti.source import edits
from cti_plugins.techniques import builds, results
from cti_plugins.techniques.unfolding import outcomes
from cti_plugins.techniques.unfolding.outcomes import Outcome

REASONS_SHOWN = 2
TITLES_SHOWN = 2


class Unfold:
    """Inlines helpers, writes out macros, and gives walking pointers plain indices."""

    version = 1
    stage = 43
    is_groundwork = True

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        if not (results.can_be_edited(codelet) and builds.suits_rewrites(codelet)):
            return []
        found = outcomes.of(codelet).edits
        return [{"result": edits.fingerprint(found)}] if found else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return edits.apply(codelet, _as_chosen(codelet, choice).edits)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        notes = _as_chosen(codelet, choice).notes
        first, *others = list(dict.fromkeys(note.title for note in notes))[:TITLES_SHOWN]
        reasons = list(dict.fromkeys(note.reason for note in notes))[:REASONS_SHOWN]
        return Advice(
            ", ".join([f"{first} at {notes[0].file}:{notes[0].first_line}", *others]),
            " ".join(reasons),
            exact=True,
            edits_source=True,
            sites=tuple(dict.fromkeys(Site(n.file, n.first_line, n.last_line) for n in notes)),
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {"unfold": "yes"} if choice else {}

    def objections(self, codelet: Codelet) -> Sequence[str]:
        failure = outcomes.of(codelet).failure if results.can_be_edited(codelet) else ""
        return [f"CTI failed to unfold the loops ({failure})."] if failure else []


def _as_chosen(codelet: Codelet, choice: Choice) -> Outcome:
    outcome = outcomes.of(codelet)
    results.require_chosen(outcome.edits, choice)
    return outcome
