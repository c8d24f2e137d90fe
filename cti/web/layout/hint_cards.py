"""How a page lays out hints: which are in view, and which show their diff."""

from dataclasses import dataclass

from cti.codelet.codelet import Codelet
from cti.tuning import diffs
from cti.web.layout import listings
from cti.workflows.hints.hint import Hint, Hints

HINTS_OPEN = 5
UNTRIED_OPEN = 2

Card = tuple[Hint, "Change | None"]


@dataclass(frozen=True)
class Change:
    diff: listings.Diff
    is_open: bool


def arranged(codelet: Codelet, advice: Hints) -> dict[str, object]:
    """The best of what won and of what is left to try are in view, and the rest folded away."""
    cards = _cards(codelet, advice)
    gains = [card for card in cards if card[0].trial and card[0].trial.is_gain]
    untried = [card for card in cards if card[0].trial is None]
    gains_open = HINTS_OPEN - min(len(untried), UNTRIED_OPEN)
    untried_open = HINTS_OPEN - min(len(gains), gains_open)
    return {
        "leading": [*gains[:gains_open], *untried[:untried_open]],
        "borrowed": [(hint, listings.diff(hint.diff)) for hint in advice.borrowed],
        "lesser_gains": gains[gains_open:],
        "later": untried[untried_open:],
        "untried": untried,
        "no_gains": [card for card in cards if card[0].trial and not card[0].trial.is_gain],
    }


def _cards(codelet: Codelet, advice: Hints) -> list[Card]:
    """Many hints differ in flags alone, so each diff is worked out once.

    The first is open, unless it is the winner's, which stands beside it as the patch.
    """
    known: dict[tuple[str, ...], listings.Diff] = {}
    cards: list[Card] = []
    for hint in advice.hints:
        changed, is_first = hint.candidate.codelet, not known
        if changed.files == codelet.files:
            cards.append((hint, None))
            continue
        key = tuple(file.digest for file in changed.files.values())
        if key not in known:
            known[key] = listings.diff(diffs.of_source(codelet, changed))
        is_the_patch = not cards and hint.trial is not None and hint.trial.is_gain
        cards.append((hint, Change(known[key], is_first and not is_the_patch)))
    return cards
