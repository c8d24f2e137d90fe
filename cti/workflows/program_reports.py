"""What extraction and optimization found, as JSON."""

from typing import Any

from cti.extraction.results import Extraction, Place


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


def _place(place: Place) -> dict[str, Any]:
    lines = [place.first_line, place.last_line] if place.file else None
    return {"function": place.function, "file": place.file or None, "lines": lines}
