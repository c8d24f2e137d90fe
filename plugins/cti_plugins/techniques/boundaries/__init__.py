"""The technique that gives a range's edges loops of their own, so that the rest has no tests."""

import re
from collections.abc import Sequence

from cti.plugin.api import Advice, Choice, Codelet, Device, Traits
from cti.source import edits
from cti.source.premises import Premise
from cti_plugins.techniques import builds, results
from cti_plugins.techniques.boundaries.outcome import Outcome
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
        found = _outcome(codelet).edits
        return [{"result": edits.fingerprint(found)}] if found else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return edits.apply(codelet, _as_chosen(codelet, choice).edits)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        splits = _as_chosen(codelet, choice).splits
        parts = " and ".join(dict.fromkeys(split.part for split in splits))
        others = len(splits) - 1
        more = f" and in {others} more loop{'s' * (others > 1)}" if others else ""
        return Advice(
            f"split off the {parts} at {splits[0].place}{more}",
            " ".join(list(dict.fromkeys(split.reason for split in splits))[:REASONS_SHOWN]),
            exact=True,
            assumes=(FITS,),
            premises=tuple(dict.fromkeys(Premise("sizes", split.function) for split in splits)),
            promise=2.0,
            edits_source=True,
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {} if choice is None else {"boundaries": "split"}

    def objections(self, codelet: Codelet) -> Sequence[str]:
        return _outcome(codelet).refusals if _may_apply(codelet) else []


def _may_apply(codelet: Codelet) -> bool:
    return results.can_be_edited(codelet) and results.mentions(codelet, MAY_TEST)


def _as_chosen(codelet: Codelet, choice: Choice) -> Outcome:
    outcome = _outcome(codelet)
    results.require_chosen(outcome.edits, choice)
    return outcome


def _outcome(codelet: Codelet) -> Outcome:
    subject = Subject.of(codelet)

    def work_out() -> Outcome:
        from cti_plugins.techniques.boundaries import splitting

        return splitting.split(subject.codelet)

    def failed(cause: str) -> Outcome:
        return Outcome(refusals=[f"CTI failed to analyse boundary conditions ({cause})."])

    return results.kept(Outcome, subject.key, work_out, failed)
