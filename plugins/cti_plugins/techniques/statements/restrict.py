"""The technique that marks the pointer parameters of hot functions `restrict`."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cti.plugin.api import Advice, Choice, Codelet, Device, Traits
from cti.source import edits, premises
from cti_plugins.techniques import builds, results
from cti_plugins.techniques.statements import outcomes

if TYPE_CHECKING:
    from cti_plugins.techniques.statements.draft import Draft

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
        outcome = outcomes.of(codelet, _rewrite)
        return [{"result": outcome.fingerprint}] if outcome.edits else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return edits.apply(codelet, outcomes.of(codelet, _rewrite).chosen(choice).edits)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        outcome = outcomes.of(codelet, _rewrite).chosen(choice)
        return Advice(
            f"mark pointers restrict {outcome.where('restrict')}",
            outcome.notes[0].reason,
            exact=True,
            assumes=tuple(dict.fromkeys(words for n in outcome.notes for words in n.assumes)),
            premises=(premises.APART,),
            promise=1.2,
            edits_source=True,
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return {"restrict": "yes"} if choice else {}


def _rewrite(draft: "Draft") -> None:
    from cti_plugins.techniques.statements import pointers

    for routine in draft.routines:
        pointers.rewrite(draft, routine)
