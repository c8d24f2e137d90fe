"""What a profiler can show beside its features. The command line and the pages draw each kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

TOLERANCE = 1.1
"""How far above its roof a kernel may seem, by noise."""


@dataclass(frozen=True)
class Roof:
    name: str
    rate: float


@dataclass(frozen=True)
class Roofline:
    """A device's limits, and where the baseline stands under them."""

    peak: Roof
    """In flop/s, at the codelet's precision and number of threads."""
    bandwidths: Sequence[Roof]
    """In bytes a second, from the nearest cache to memory."""
    level: str
    """The name of the one that bounds this codelet."""
    intensity: float
    flops_per_second: float
    kind: Literal["roofline"] = "roofline"

    @property
    def ceiling(self) -> float:
        bandwidth = next(roof for roof in self.bandwidths if roof.name == self.level)
        return min(self.peak.rate, self.intensity * bandwidth.rate)

    def holds(self, speedup: float) -> bool:
        return self.flops_per_second * speedup <= TOLERANCE * self.ceiling


@dataclass(frozen=True)
class Remark:
    """Shown beside a line of the source."""

    file: str
    line: int
    text: str


@dataclass(frozen=True)
class Remarks:
    remarks: Sequence[Remark]
    kind: Literal["remarks"] = "remarks"


@dataclass(frozen=True)
class Instruction:
    text: str
    line: int | None = None
    """Of the loop's file, where the compiler tells."""


@dataclass(frozen=True)
class Assembly:
    """The hot loop's machine code."""

    recipe: str
    """The title of what was built."""
    place: str
    summary: str
    instructions: Sequence[Instruction]
    kind: Literal["assembly"] = "assembly"


@dataclass(frozen=True)
class Series:
    title: str
    x_label: str
    y_label: str
    y_unit: str
    """Such as "s", "flop/s" or "×"."""
    points: Sequence[tuple[float, float]]
    is_logarithmic: bool = False
    kind: Literal["series"] = "series"


Exhibit = Roofline | Remarks | Assembly | Series
