"""Results as a person reads them in a terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from cti import units
from cti.cli import console
from cti.cli.console import say, text

if TYPE_CHECKING:
    from cti.mining.features import Feature
    from cti.mining.similarity import Neighbour
    from cti.repository.models import Trial
    from cti.workflows.hinting import Hint, Hints
    from cti.workflows.profiling import Characterization
    from cti.workflows.tuning import Tuned

FASTEST_SHOWN, EVIDENCE_SHOWN = 10, 3


def trial(name: str, row: "Trial") -> None:
    if row.ok:
        calls = f"the fastest of {len(row.samples)}" if len(row.samples) > 1 else "timed once"
        say(
            Text.assemble(
                text(f"{name}: "),
                ("ok", "green"),
                f", {units.duration(row.seconds)} a call ({calls})",
            )
        )
    else:
        say(Text.assemble(text(f"{name}: "), (row.status, "red"), text(f". {row.message}")))
    values = ", ".join(f"{key}={value}" for key, value in row.parameters.items() if value != "")
    say(f"{values}; on {row.device}{'; caches flushed' * row.cold}", "dim")
    if row.log:
        say(row.log.rstrip())
    for warning in row.warnings:
        console.warn(warning)


def trials(rows: Sequence["Trial"]) -> None:
    console.table(
        ["Recipe", ">Time", "Result"],
        ([row.title, units.duration(row.seconds), _verdict(row)] for row in rows),
    )


def rates(name: str, found: "Characterization") -> None:
    if found.trial:
        trial(name, found.trial)
    for amount, unit in (("flops", "flop"), ("bytes", "B")):
        if (count := found.features.get(amount)) is not None:
            rate = found.features.get(f"{amount}_per_second")
            achieved = f", at {units.quantity(rate, unit)}/s" if rate else ""
            say(f"{units.quantity(count, unit)} a call{achieved}")


def profile(name: str, found: "Characterization", catalogue: Sequence["Feature"]) -> None:
    rates(name, found)
    say()
    console.table(
        ["Feature", ">Value", "Meaning"],
        ([f.name, _number(found.features[f.name]), text(f.description, "dim")] for f in catalogue),
    )
    for note in found.notes:
        say(note, "dim")


def neighbours(found: Sequence["Neighbour"]) -> None:
    if not found:
        say("There is no other codelet to compare it with.")
        return
    console.table(
        ["Codelet", ">Distance", "Why"], ([n.name, f"{n.distance:.2f}", n.reason] for n in found)
    )


def tuned(found: "Tuned") -> None:
    working = sorted((row for row in found.trials if row.ok), key=lambda row: row.seconds or 0)
    failed = [row for row in found.trials if not row.ok]
    shown = [row for rank, row in enumerate(working) if rank < FASTEST_SHOWN or row.is_baseline]
    trials([*shown, *failed[:FASTEST_SHOWN]])
    counts = Counter(row.status for row in found.trials)
    say(
        f"\nTried {len(found.trials)} of {found.space_size} configurations ({found.strategy}): "
        f"{', '.join(f'{count} {status}' for status, count in counts.items())}."
    )
    if found.best is None:
        say("No configuration ran correctly.", "bold red")
    elif found.best.is_baseline:
        say("No gain was confirmed in paired runs: keep the baseline.", "bold")
    elif found.best.comparison is None:
        say(f"Best: {found.best.summary}. The baseline fails, so there is no speedup.", "bold")
    else:
        say(Text.assemble(text(f"Best: {found.best.title}, ", "bold"), _verdict(found.best)))


def hints(name: str, found: "Hints", *, untried: int, everything: bool = False) -> None:
    say(f"Hints for {name}" + (f" on {found.device.name}" if found.device else ""), "bold")
    for note in found.notes:
        say(note, "yellow")
    hidden = [] if everything else [hint for hint in found.hints if not hint.trial][untried:]
    shown = [hint for hint in found.hints if not any(hint is other for other in hidden)]
    explained: set[str] = set()
    for number, hint in enumerate(shown, start=1):
        say()
        say(text(f"{number}. {hint.candidate.title}", "bold"))
        say(_verdict(hint.trial) if hint.trial else _prediction(hint), indent=3)
        reasons = [a.reason for a in hint.candidate.advice if a.reason not in explained]
        assumed = [words for words in hint.candidate.assumes if words not in explained]
        earlier = ["(and as above)"] if assumed != hint.candidate.assumes else []
        explained.update(reasons, assumed)
        if reasons:
            say(" ".join(reasons), indent=3)
        if hint.evidence and found.device:
            say(_evidence(hint, found.device.name), indent=3)
        if hint.candidate.assumes:
            say(
                f"Assumes: {' '.join([*assumed, *earlier]) if assumed else 'as above.'}",
                "dim",
                indent=3,
            )
    say()
    if any(not hint.trial for hint in shown):
        more = f" --all shows {len(hidden)} more." if hidden else ""
        say(f"Each untried hint is the best bet in case those above it fail.{more}", "dim")


def _verdict(row: "Trial") -> Text:
    if not row.ok:
        return Text.assemble((row.status, "red"), text(f": {row.message}"))
    if row.comparison is None:
        return text("ok")
    bits = "bit-identical" if row.exact else "within tolerance"
    verdict = "a confirmed gain" if row.is_gain else "no confirmed gain"
    return text(f"measured {row.comparison}, {verdict}, {bits}", "green" if row.is_gain else "")


def _prediction(hint: "Hint") -> Text:
    if hint.timed_seconds:
        return text(f"took {units.duration(hint.timed_seconds)} in a search, not confirmed", "cyan")
    predicted = f"predicted {units.ratio(hint.predicted)}, " if hint.predicted else ""
    return text(f"{predicted}not tried{', exact' * hint.exact}", "cyan")


def _evidence(hint: "Hint", here: str) -> str:
    harmed = [item for item in hint.evidence if (item.gain or 0) < 1 / 1.05]
    named = [*hint.helped[:EVIDENCE_SHOWN], *harmed[:1]] or hint.evidence[:EVIDENCE_SHOWN]
    results = ", ".join(
        f"{e.codelet} {units.ratio(e.outcome.speedup) if e.gain else e.outcome.status}"
        + f" ({e.outcome.title})" * e.is_loose
        for e in named
    )
    devices = (item.outcome.device for item in named)
    where = " and ".join(dict.fromkeys("this device" if d == here else d for d in devices))
    counts = f"{len(hint.helped)} of {len(hint.evidence)}"
    subject = "Like settings helped" if any(e.is_loose for e in hint.evidence) else "Helped"
    return f"{subject} {counts} similar codelets: {results}, on {where}."


def _number(value: float | None) -> str:
    if value is None:
        return "unknown"
    return units.quantity(value) if abs(value) >= 1e4 else f"{value:.4g}"
