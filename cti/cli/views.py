"""Results as a person reads them in a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from cti import units
from cti.cli import console
from cti.cli.console import say, text

if TYPE_CHECKING:
    from cti.mining.similarity import Neighbour
    from cti.repository.models import Trial
    from cti.workflows.profiles.profiling import Characterization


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
    threads = f"; {row.threads} threads" * (row.threads > 1)
    say(f"{values}; on {row.device}{threads}{'; caches flushed' * row.cold}", "dim")
    if row.log:
        say(row.log.rstrip())
    for warning in row.warnings:
        console.warn(warning)


def trials(rows: Sequence["Trial"]) -> None:
    console.table(
        ["Recipe", ">Time", "Result"],
        ([row.title, units.duration(row.seconds), verdict(row)] for row in rows),
    )


def rates(name: str, found: "Characterization") -> None:
    if found.trial:
        trial(name, found.trial)
    for amount, unit in (("flops", "flop"), ("bytes", "B")):
        if (count := found.features.get(amount)) is not None:
            rate = found.features.get(f"{amount}_per_second")
            achieved = f", at {units.quantity(rate, unit)}/s" if rate else ""
            say(f"{units.quantity(count, unit)} a call{achieved}")


def neighbours(found: Sequence["Neighbour"]) -> None:
    if not found:
        say("There is no other codelet to compare it with.")
        return
    console.table(
        ["Codelet", ">Distance", "Why"], ([n.name, f"{n.distance:.2f}", n.reason] for n in found)
    )


def verdict(row: "Trial") -> Text:
    if not row.ok:
        return Text.assemble((row.status, "red"), text(f": {row.message}"))
    if row.comparison is None:
        return text("ok")
    bits = "bit-identical" if row.exact else "within tolerance"
    gain = "a confirmed gain" if row.is_gain else "no confirmed gain"
    threads = f" on {row.threads} threads" * (row.threads > 1)
    return text(
        f"measured {row.comparison}{threads}, {gain}, {bits}", "green" if row.is_gain else ""
    )
