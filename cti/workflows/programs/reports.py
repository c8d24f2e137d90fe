"""What extraction and optimization found, as JSON."""

from typing import TYPE_CHECKING, Any

from cti import decoding
from cti.extraction.results import Extraction, Place

if TYPE_CHECKING:
    from cti.workflows.programs.optimizing import Outcome


def extraction(found: Extraction) -> dict[str, Any]:
    return {
        "program": found.program,
        "seconds": found.seconds,
        "coverage": min(found.coverage, 1),
        "codelets": [
            {
                "name": spot.codelet.name,
                **_place(spot.place),
                "share": spot.share,
                "status": spot.replay.status,
                "replay_ratio": spot.replay_ratio,
                "calls": spot.calls,
                "call": spot.call,
                "call_seconds": spot.seconds,
                "language": spot.codelet.language,
                "device_seconds": spot.device_seconds,
                "has_image": spot.codelet.manifest.image is not None,
            }
            for spot in found.hot_spots
        ],
        "left_out": [
            {**_place(left.place), "share": left.share, "reason": left.reason}
            for left in found.left_out
        ],
        "notes": list(found.notes),
        "build_seconds": found.build_seconds,
    }


def optimization(outcome: "Outcome") -> dict[str, Any]:
    found = extraction(outcome.extraction)
    patch = decoding.text(outcome.patch)
    return {**found, **gains(outcome), "notes": found["notes"] + outcome.notes, "patch": patch}


def gains(outcome: "Outcome") -> dict[str, Any]:
    return {
        "speedup": outcome.speedup,
        "interval": outcome.comparison and outcome.comparison.interval,
        "flags_speedup": outcome.flags_speedup,
        "rewrite_speedup": outcome.speedup / outcome.flags_speedup,
        "predicted": outcome.predicted,
        "checked_by": outcome.checked_by,
        "changes": [
            {
                "codelet": change.spot.codelet.name,
                **_place(change.spot.place),
                "title": change.title,
                "rewrites": change.rewrites,
                "speedup": change.speedup,
                "exact": change.is_exact,
                "assumes": change.assumes,
                "notes": list(change.notes),
            }
            for change in outcome.changes
        ],
        "notes": outcome.notes,
    }


def _place(place: Place) -> dict[str, Any]:
    lines = [place.first_line, place.last_line] if place.file else None
    return {"function": place.function, "file": place.file or None, "lines": lines}
