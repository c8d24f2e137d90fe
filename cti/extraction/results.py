"""What extraction finds in a program."""

import dataclasses
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cti.codelet import manifest_text
from cti.codelet.codelet import Codelet
from cti.execution.measurement import Measurement


@dataclass(frozen=True)
class Place:
    """A function or a loop in the program's own files."""

    function: str
    file: str
    first_line: int
    last_line: int
    is_loop: bool = False

    def __str__(self) -> str:
        what = f"a loop in {self.function}" if self.is_loop else self.function
        return f"{what} ({self.file}:{self.first_line})" if self.file else what


@dataclass(frozen=True)
class HotSpot:
    """One that replays with the outputs that it had in the program."""

    place: Place
    calls: int
    call: int
    """The one that was captured, counted from 1."""
    seconds: float
    """What that call took in the program."""
    codelet: Codelet
    replay: Measurement
    files: Mapping[str, str]
    """The path in the program's folder of each of the codelet's files that came from there."""
    outlined: Mapping[str, bytes]
    """For a loop, the program's file in which it has become a function."""
    share: float = 0
    whole_share: float = 0
    """With that of the other hot spots that it calls."""
    device_seconds: float | None = None
    """For a kernel, the time of all its launches."""

    @property
    def replay_ratio(self) -> float:
        return statistics.median(self.replay.samples) / self.seconds

    def with_shares(self, share: float, whole_share: float) -> "HotSpot":
        origin = self.codelet.manifest.origin
        origin = origin and origin.model_copy(update={"share": round(share, 4)})
        changed = self.codelet.with_keys(origin=origin)
        written = manifest_text.render(changed.manifest, changed.written)
        codelet = dataclasses.replace(changed, written=written)
        return dataclasses.replace(self, share=share, whole_share=whole_share, codelet=codelet)


@dataclass(frozen=True)
class LeftOut:
    place: Place
    share: float
    reason: str
    """Sentences: why, and what to do."""


@dataclass(frozen=True)
class Extraction:
    program: str
    seconds: float
    """Of one run."""
    hot_spots: Sequence[HotSpot]
    left_out: Sequence[LeftOut]
    notes: Sequence[str] = ()
    build_seconds: float = 0.0
    """The part of the extraction that went to the program's own builds."""

    @property
    def coverage(self) -> float:
        return sum(spot.share for spot in self.hot_spots)
