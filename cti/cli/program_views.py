"""How the terminal shows a program's hot spots, and what came of optimizing it."""

from typing import TYPE_CHECKING

from cti import units
from cti.cli import console

if TYPE_CHECKING:
    from cti.extraction.results import Extraction


def extraction(found: "Extraction") -> None:
    count = len(found.hot_spots)
    console.say(
        f"{found.program} ran for {units.duration(found.seconds)}. "
        f"{count} codelet{'s cover' if count != 1 else ' covers'} {found.coverage:.0%} of that.",
        "bold",
    )
    if count:
        console.table(
            ["Codelet", "From", ">Share", ">Calls", ">A call", ">Replayed"],
            (
                [
                    spot.codelet.name,
                    f"{spot.place.file}:{spot.place.first_line}-{spot.place.last_line}",
                    f"{spot.share:.1%}",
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
