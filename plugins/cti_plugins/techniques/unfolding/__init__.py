"""The technique that turns hot code into plain counted nests, for the loop rewrites to work on."""

from collections.abc import Sequence

from cti.plugin.api import Advice, Choice, Codelet, Device, Traits
from cti.source import edits
from cti_plugins.techniques import builds, outcomes, results
from cti_plugins.techniques.outcomes import Outcome
from cti_plugins.techniques.results import Subject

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
        outcome = _outcome(codelet)
        return [{"result": outcome.fingerprint}] if outcome.edits else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return edits.apply(codelet, _outcome(codelet).chosen(choice).edits)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        outcome = _outcome(codelet).chosen(choice)
        first, *others = list(dict.fromkeys(note.kind for note in outcome.notes))[:TITLES_SHOWN]
        site = outcome.notes[0].site
        return Advice(
            ", ".join([f"{first} at {site.file}:{site.first_line}", *others]),
            outcome.reasons(REASONS_SHOWN),
            exact=True,
            edits_source=True,
            sites=tuple(dict.fromkeys(note.site for note in outcome.notes)),
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {"unfold": "yes"} if choice else {}

    def objections(self, codelet: Codelet) -> Sequence[str]:
        return _outcome(codelet).refusals if results.can_be_edited(codelet) else []


def _outcome(codelet: Codelet) -> Outcome:
    return outcomes.of(Subject.of(codelet, "-ansi"), "unfold the loops", _unfold)


def _unfold(codelet: Codelet) -> Outcome:
    from cti_plugins.techniques.unfolding import gains

    return gains.worthwhile(codelet)
