"""The technique that bundles the edits to hot statements. Loop rewrites build on its result."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cti.plugin.api import Advice, Choice, Codelet, Device, Traits
from cti.source import edits, premises
from cti_plugins.techniques import builds, results
from cti_plugins.techniques.outcomes import Outcome
from cti_plugins.techniques.statements import rounds

if TYPE_CHECKING:
    from cti_plugins.techniques.statements.draft import HotDraft

WORDS = {
    "hoist": "move a call out of its loop",
    "select": "turn an `if` into a select",
    "compare": "compare in place of fmin and fmax",
    "precision": "keep float arithmetic in float",
    "reciprocal": "multiply by a reciprocal",
}
PROMISES = {"hoist": 2.0, "select": 1.8, "compare": 1.8, "precision": 1.5, "reciprocal": 1.3}
INEXACT = {"precision", "reciprocal"}
ALWAYS = r"\bif\b|\b(f(min|max)|sqrt|cbrt|exp|log|pow|hypot|a?(sin|cos|tan)|erf|[lt]gamma)\w*\s*\("
MIGHT_APPLY = {
    False: re.compile(ALWAYS),
    True: re.compile(rf"{ALWAYS}|\bfloat\b|/=|[\w)\]] ?/ ?\w"),
}


class Arithmetic:
    """Selects, comparisons for fmin, float literals, reciprocals and hoisted calls."""

    version = 1
    stage = 45
    is_groundwork = True

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        outcome = _outcome(codelet) if builds.suits_rewrites(codelet) else Outcome()
        kinds = "+".join(_kinds(outcome))
        return [{"edits": kinds, "result": outcome.fingerprint}] if kinds else []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return edits.apply(codelet, _outcome(codelet).chosen(choice).edits)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        outcome = _outcome(codelet).chosen(choice)
        first, *others = kinds = _kinds(outcome)
        reasons = (next(n.reason for n in outcome.notes if n.kind == kind) for kind in kinds)
        assumes = tuple(outcome.assumes)
        return Advice(
            ", ".join([f"{WORDS[first]} {outcome.where(first)}", *(WORDS[k] for k in others)]),
            " ".join(reasons),
            exact=not INEXACT & set(kinds),
            assumes=assumes,
            premises=(premises.APART,) * (results.NO_OVERLAP in assumes),
            promise=math.prod(PROMISES[kind] for kind in kinds),
            edits_source=True,
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        return dict.fromkeys(str(choice["edits"]).split("+"), "yes") if choice else {}

    def objections(self, codelet: Codelet) -> Sequence[str]:
        return _outcome(codelet).refusals


def _outcome(codelet: Codelet) -> Outcome:
    if not results.can_be_edited(codelet):
        return Outcome()
    might_apply = results.mentions(codelet, MIGHT_APPLY[builds.math_mode(codelet) == "fast"])
    return rounds.outcome(codelet, _rewrite, settles=True) if might_apply else Outcome()


def _kinds(outcome: Outcome) -> list[str]:
    return [kind for kind in WORDS if kind in outcome.kinds]


def _rewrite(draft: "HotDraft") -> None:
    """From the smallest edits to the largest, since each takes over the text of those inside it."""
    from cti_plugins.techniques.statements import extremes, invariants, precision, selects

    extremes.rewrite(draft, draft.routines)
    for routine in draft.routines:
        precision.rewrite(draft, routine)
        invariants.rewrite(draft, routine)
        selects.rewrite(draft, routine)
