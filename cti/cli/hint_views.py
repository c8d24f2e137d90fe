"""Hints as a person reads them in a terminal."""

from typing import TYPE_CHECKING

from rich.text import Text

from cti import decoding, units
from cti.cli import console, views
from cti.cli.console import say, text

if TYPE_CHECKING:
    from cti.repository.models import Trial
    from cti.workflows.hints.borrowing import Borrowed
    from cti.workflows.hints.hint import Hint, Hints

EVIDENCE_SHOWN = 3
SHORT_TITLE = 50
"""A like recipe with a longer title would bury the speedups. --json names it."""
DIFF_LINES_SHOWN = 40
DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def hints(name: str, found: "Hints", *, untried: int, everything: bool = False) -> None:
    """A hint keeps its number when others are hidden, since `cti patch --hint` takes it."""
    from cti.workflows.hints.borrowing import Borrowed

    here = found.device.name if found.device else ""
    say(f"Hints for {name}" + (f" on {here}" if here else ""), "bold")
    for note in found.notes:
        say(note, "yellow")
    untested = [hint for hint in found.hints if not hint.trial]
    hidden = [] if everything else untested[untried:]
    explained: set[str] = set()
    for number, hint in enumerate(found.listed, start=1):
        if isinstance(hint, Borrowed):
            _borrowed(number, hint)
        elif not any(hint is other for other in hidden):
            _hint(number, hint, found, explained)
    say()
    if len(untested) > len(hidden):
        more = f" --all shows {len(hidden)} more." if hidden else ""
        say(f"Each untried hint is the best bet in case those above it fail.{more}", "dim")


def checks(trial: "Trial") -> None:
    if trial.checks:
        say(f"Checked on: {'; '.join(trial.checks)}.", "dim", indent=3)


def _hint(number: int, hint: "Hint", found: "Hints", explained: set[str]) -> None:
    say()
    say(text(f"{number}. {found.renumber(hint.candidate.title)}", "bold"))
    say(views.verdict(hint.trial) if hint.trial else _prediction(hint), indent=3)
    reasons = [a.reason for a in hint.candidate.advice if a.reason not in explained]
    assumed = [words for words in hint.candidate.assumes if words not in explained]
    earlier = ["(and as above)"] if assumed != hint.candidate.assumes else []
    explained.update(reasons, assumed)
    if reasons:
        say(found.renumber(" ".join(reasons)), indent=3)
    if hint.evidence and found.device:
        say(_evidence(hint, found.device.name), indent=3)
    if hint.candidate.assumes:
        say(
            f"Assumes: {' '.join([*assumed, *earlier]) if assumed else 'as above.'}",
            "dim",
            indent=3,
        )
    if hint.trial:
        checks(hint.trial)
    if hint.trial and hint.trial.is_gain:
        for sentence in hint.in_program:
            say(sentence, "green", indent=3)


def _borrowed(number: int, hint: "Borrowed") -> None:
    say()
    say(text(f"{number}. {hint.title}", "bold"))
    there = f"{hint.codelet} measured {hint.trial.comparison} on {hint.trial.device}"
    say(f"CTI cannot apply this one. {there}.", "cyan", indent=3)
    say(f"{hint.variant.author} wrote: {hint.variant.note}", indent=3)
    lines = decoding.text(hint.diff).splitlines()
    for line in lines[:DIFF_LINES_SHOWN]:
        console.out.print(text(f"   {line}", DIFF_STYLES.get(line[:1], "")), soft_wrap=True)
    if (more := len(lines) - DIFF_LINES_SHOWN) > 0:
        say(f"`cti patch --hint {number}` prints it with the other {more} lines.", "dim", indent=3)
    say("Make the like change, and check it with `cti variant add`.", "dim", indent=3)


def _prediction(hint: "Hint") -> Text:
    if hint.timed_seconds:
        return text(f"took {units.duration(hint.timed_seconds)} in a search, not confirmed", "cyan")
    predicted = f"predicted {units.ratio(hint.predicted)}, " if hint.predicted else ""
    return text(f"{predicted}not tried{', exact' * hint.exact}", "cyan")


def _evidence(hint: "Hint", here: str) -> str:
    harmed = [item for item in hint.evidence if (item.gain or 0) < 1 / 1.05]
    helped = hint.helped[:EVIDENCE_SHOWN]
    named = [*helped, *harmed[:1]] or hint.evidence[:EVIDENCE_SHOWN]
    results = ", ".join(
        "but not " * (0 < len(helped) == place)
        + f"{e.codelet} {units.ratio(e.outcome.speedup) if e.gain else e.outcome.status}"
        + f" ({e.outcome.title})" * (e.is_loose and len(e.outcome.title) <= SHORT_TITLE)
        for place, e in enumerate(named)
    )
    devices = (item.outcome.device for item in named)
    where = " and ".join(dict.fromkeys("this device" if d == here else d for d in devices))
    counts = f"{len(hint.helped)} of {len(hint.evidence)}"
    subject = "Like recipes helped" if any(e.is_loose for e in hint.evidence) else "Helped"
    return f"{subject} {counts} similar codelets: {results}, on {where}."
