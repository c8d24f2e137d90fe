"""How the terminal shows a program's hot spots, and what came of optimizing it."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from cti import decoding, units
from cti.cli import console

if TYPE_CHECKING:
    from cti.extraction.results import Extraction
    from cti.workflows.programs.optimizing import Outcome


def extraction(found: "Extraction") -> None:
    count = len(found.hot_spots)
    console.say(
        f"{found.program} ran for {units.duration(found.seconds)}. "
        f"{count} codelet{'s cover' if count != 1 else ' covers'} {found.coverage:.0%} of that.",
        "bold",
    )
    has_kernels = any(spot.device_seconds for spot in found.hot_spots)
    on_device = [">On the device"] if has_kernels else []
    if count:
        console.table(
            ["Codelet", "From", ">Share", *on_device, ">Calls", ">A call", ">Replayed"],
            (
                [
                    spot.codelet.name,
                    f"{spot.place.file}:{spot.place.first_line}-{spot.place.last_line}"
                    if spot.place.file
                    else "unknown",
                    f"{spot.share:.1%}",
                    *(units.duration(spot.device_seconds or 0) for _ in on_device),
                    f"{spot.calls:,}",
                    units.duration(spot.seconds),
                    units.ratio(spot.replay_ratio),
                ]
                for spot in found.hot_spots
            ),
        )
    for left in found.left_out:
        console.say(f"Left out, with {left.share:.0%}: {left.place}", "yellow")
        console.say(left.reason, indent=2)
    for note in found.notes:
        console.warn(note)


def optimization(outcome: "Outcome", output: Path | None) -> None:
    extraction(outcome.extraction)
    console.say()
    for number, change in enumerate(outcome.changes, 1):
        bits = ", bit-identical" if change.is_exact else ""
        how = "by its time in the system" if change.is_of_program else "as a codelet"
        console.say(f"{number}. {change.place}: {units.ratio(change.speedup)} {how}{bits}", "bold")
        reasons = (advice.reason for advice in change.candidate.advice if advice.edits_source)
        for words in (f"{change.title}.", *map(change.in_program, reasons), *change.notes):
            console.say(words, indent=3)
        if change.assumes:
            console.say(f"Assumes: {' '.join(change.assumes)}", "dim", indent=3)
    for note in outcome.notes:
        console.say(note, "dim")
    if outcome.comparison is None:
        console.say("No gain was confirmed, so the patch is empty.", "bold")
        return
    if output is None:
        console.say(f"\n{decoding.text(outcome.patch)}")
    low, high = outcome.comparison.interval
    console.say(
        f"The patched program is {units.ratio(outcome.speedup)} as fast ({low:.2f}–{high:.2f}, "
        f"{len(outcome.comparison.baseline)} pairs of runs).",
        "bold green",
    )
    console.say(
        f"The best patch with flags alone gives {units.ratio(outcome.flags_speedup)}, and this "
        f"one {units.ratio(outcome.speedup / outcome.flags_speedup)} that. "
        f"The codelets predicted {units.ratio(outcome.predicted)}."
    )
    console.say(outcome.checked_by)
    if output:
        console.say(f"Apply it with: patch -p1 < {shlex.quote(str(output))}", "dim")
