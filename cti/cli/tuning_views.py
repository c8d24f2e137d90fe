"""A search's outcome, as a person reads it in a terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from cti import units
from cti.cli import console, views
from cti.cli.console import say, text

if TYPE_CHECKING:
    from cti.tuning.results import Tried
    from cti.workflows.searches.tuning import Tuned

SHOWN = 10
NO_GAIN = "No gain was confirmed in paired runs: keep the baseline."
ALL_DIFFER = (
    "If the outputs should differ by configuration, as partial sums do, add a step that combines "
    "them. docs/tasks/tune-a-gpu-kernel.md shows how."
)
ENDINGS = {
    "until": "It had found one that is good enough.",
    "patience": "It had stopped finding better ones.",
    "seconds": "The time was up.",
}


def tuned(found: "Tuned", changes: Sequence[str] = (), program: "Tried | None" = None) -> None:
    """`program` is a whole program's baseline, which need not be among the trials."""
    outside = [program] if program and program not in found.trials else []
    ranked = found.goal.ranked([*found.trials, *outside])
    baseline = [row for row in ranked[SHOWN:] if getattr(row, "is_baseline", False)]
    failed = [row for row in found.trials if row.seconds is None]
    _table(found, [*ranked[:SHOWN], *baseline, *failed[:SHOWN]])
    say(f"\n{_summary(found)}")
    if len(found.goal.objectives) > 1:
        say("The Pareto front:", "bold")
        _table(found, found.goal.front(found.trials))
    say(_best_of_program(found) if program else _best(found))
    others = [row for row in found.trials if not getattr(row, "is_baseline", False)]
    if found.best and others and not program and all(r.status == "wrong-output" for r in others):
        say(ALL_DIFFER, "dim")
    for sentence in changes:
        say(sentence, indent=2)


def _summary(found: "Tuned") -> str:
    statuses = Counter(trial.status for trial in found.trials)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    size = f"{found.space_size:,}" if found.is_counted else f"about {found.space_size:.2g}"
    manner = found.strategy
    if found.history and found.strategy == "model":
        manner += f", guided by {found.history} set{'s' * (found.history > 1)} of stored trials"
    tried = f"{'Replayed' if found.replayed else 'Tried'} {len(found.trials):,} of {size}"
    return f"{tried} configurations ({manner}): {counts}. {ENDINGS.get(found.ending, '')}".rstrip()


def _best_of_program(found: "Tuned") -> Text:
    best, aim = found.best, found.goal.objectives[0].expression.text
    if getattr(best, "is_baseline", False):
        return text(NO_GAIN, "bold")
    if best is None or not (pairs := getattr(best, "comparison", None)):
        return _best(found)
    better = "as fast as the baseline" if found.goal.is_time else f"better in {aim}"
    verdict = f"{pairs} {better}, in {len(pairs.baseline_samples)} pairs of runs"
    return Text.assemble(text(f"Best: {_title(best)}, ", "bold"), text(verdict, "green"))


def _best(found: "Tuned") -> Text:
    from cti.repository.models import Trial

    if (best := found.best) is None:
        return text("No configuration ran correctly.", "bold red")
    if not isinstance(best, Trial) or not found.goal.is_time:
        return text(f"Best: {_title(best)}, with {found.goal.shown(best)}", "bold")
    if best.is_baseline:
        return text(NO_GAIN, "bold")
    if best.comparison is None:
        return text(f"Best: {best.summary}. The baseline fails, so there is no speedup.", "bold")
    return Text.assemble(text(f"Best: {best.title}, ", "bold"), views.verdict(best))


def _table(found: "Tuned", rows: Sequence["Tried"]) -> None:
    aims = [o.expression.text for o in found.goal.objectives if o.expression.text != "seconds"]
    usual = ("registers", "spilled_bytes", "occupancy")
    more = [n for n in usual if n not in aims and any(row.metrics.get(n) for row in rows)]

    def cells(row: "Tried") -> list[object]:
        values = {**row.metrics, **found.goal.values(row)}
        numbers = ("–" if values.get(n) is None else f"{values[n]:.4g}" for n in (*aims, *more))
        message = getattr(row, "message", "")
        result = Text.assemble((row.status, "red"), text(f": {message}" * bool(message)))
        return [_title(row), units.duration(row.seconds), *numbers, "ok" if row.seconds else result]

    console.table(
        ["Recipe", ">Time", *(f">{n}" for n in (*aims, *more)), "Result"], map(cells, rows)
    )


def _title(row: "Tried") -> str:
    from cti.tuning.results import spelled

    return getattr(row, "title", "") or spelled(row.parameters)
