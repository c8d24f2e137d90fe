"""The technique that gives a range's edges loops of their own, so that the rest has no tests."""

import re
from collections.abc import Sequence

from cti.plugin.api import Advice, Choice, Codelet, Device, Traits
from cti.source import edits
from cti_plugins.techniques import builds, outcomes, results
from cti_plugins.techniques.outcomes import Outcome
from cti_plugins.techniques.results import Subject

MAY_TEST = re.compile(r"\b(if|while|min|max|clamp|l?abs)\b|[?%]|\w\s*&\s*[\w(]|\)\s*&|[=!]=")
FITS = "Sizes and indices are far from overflowing an int, and no array overlaps a size."
REASONS_SHOWN = 2


class Boundaries:
    """Splits the border of a loop from its interior, which then needs no boundary conditions."""

    version = 1
    stage = 44
    is_groundwork = True

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        if not (_may_apply(codelet) and builds.suits_rewrites(codelet)):
            return []
        outcome = _outcome(codelet)
        return [{"result": outcome.fingerprint}] if outcome.edits else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return edits.apply(codelet, _outcome(codelet).chosen(choice).edits)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        outcome = _outcome(codelet).chosen(choice)
        parts = " and ".join(dict.fromkeys(note.kind for note in outcome.notes))
        others = len(outcome.notes) - 1
        more = f" and in {others} more loop{'s' * (others > 1)}" if others else ""
        return Advice(
            f"split off the {parts} at {outcomes.place(outcome.notes[0].site)}{more}",
            outcome.reasons(REASONS_SHOWN),
            exact=True,
            assumes=(FITS,),
            premises=tuple(outcome.premises),
            promise=2.0,
            edits_source=True,
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {} if choice is None else {"boundaries": "split"}

    def objections(self, codelet: Codelet) -> Sequence[str]:
        return _outcome(codelet).refusals if _may_apply(codelet) else []


def _may_apply(codelet: Codelet) -> bool:
    return results.can_be_edited(codelet) and results.mentions(codelet, MAY_TEST)


def _outcome(codelet: Codelet) -> Outcome:
    return outcomes.of(Subject.of(codelet), "analyse boundary conditions", _split)


def _split(codelet: Codelet) -> Outcome:
    from cti_plugins.techniques.boundaries import splitting

    return splitting.split(codelet)
