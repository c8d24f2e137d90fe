"""The technique that marks the pointer parameters of hot functions `restrict`."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cti.plugin.api import Advice, Choice, Codelet, Device, Traits
from cti.source import edits, premises
from cti_plugins.techniques import builds, results
from cti_plugins.techniques.statements import rounds

if TYPE_CHECKING:
    from cti_plugins.techniques.statements.draft import HotDraft

LOOP = re.compile(r"\bfor\b")


class Restrict:
    """Tells gcc that a function's arrays do not overlap."""

    version = 1
    stage = 50  # That of the loop rewrites, which say for themselves what is independent.

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        may_pass_anything = codelet.manifest.wrapper
        if may_pass_anything or not (
            results.can_be_edited(codelet) and builds.suits_rewrites(codelet)
        ):
            return []
        if builds.family(codelet) != "gcc" or not results.mentions(codelet, LOOP):
            return []
        outcome = rounds.outcome(codelet, _rewrite)
        return [{"result": outcome.fingerprint}] if outcome.edits else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return edits.apply(codelet, rounds.outcome(codelet, _rewrite).chosen(choice).edits)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        outcome = rounds.outcome(codelet, _rewrite).chosen(choice)
        return Advice(
            f"mark pointers restrict {outcome.where('restrict')}",
            outcome.notes[0].reason,
            exact=True,
            assumes=tuple(outcome.assumes),
            premises=(premises.APART,),
            promise=1.2,
            edits_source=True,
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {"restrict": "yes"} if choice else {}


def _rewrite(draft: "HotDraft") -> None:
    from cti_plugins.techniques.statements import pointers

    for routine in draft.routines:
        pointers.rewrite(draft, routine)
