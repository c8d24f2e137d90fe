"""How long the calls of each site took, and which of them is typical."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cti.extraction.front import Site

# As in runtime/timing.c.
RECORD = np.dtype(
    [
        *((name, np.uint64) for name in ("calls", "is_in_parallel")),
        ("total_seconds", np.float64),
        ("seconds", np.float32, 1 << 18),
    ]
)
ALIKE = 0.02
MANY_CALLS, NEAR_A_PROBE_SECONDS = 20_000, 1.5e-6


@dataclass(frozen=True)
class Calls:
    count: int
    seconds: NDArray[np.float32]
    """Of the first quarter of a million."""
    is_in_parallel: bool

    @cached_property
    def typical_seconds(self) -> float:
        """Half of the site's time goes to calls that are at least this long."""
        ordered = np.sort(self.seconds)
        sums = np.cumsum(ordered, dtype=float)
        return float(ordered[np.searchsorted(sums, sums[-1] / 2)]) if len(sums) else 0.0

    @property
    def slows_callers(self) -> bool:
        """Whether its probe, at some 60 ns a call, shows in the times of the sites around it."""
        return self.count > MANY_CALLS and self.seconds.mean(dtype=float) < NEAR_A_PROBE_SECONDS

    @property
    def typical(self) -> int:
        return self.first_typical(ALIKE)

    def first_typical(self, alike: float) -> int:
        """The earliest call whose time is that near the typical one, counted from 1."""
        return int(np.argmax(np.abs(self.seconds / self.typical_seconds - 1) <= alike)) + 1


def read(folder: Path, sites: Mapping[int, Site]) -> dict[Site, Calls]:
    """Where several processes ran, each site's calls are those of the first that had any."""
    found = dict.fromkeys(sites.values(), Calls(0, np.empty(0, np.float32), False))
    for file in sorted(folder.glob("*.times"), key=lambda file: -int(file.stem)):
        records = np.memmap(file, RECORD, "r")
        for number, site in sites.items():
            count, in_parallel = (int(records[f][number]) for f in ("calls", "is_in_parallel"))
            if count or in_parallel:
                seconds = np.array(records["seconds"][number, :count])
                found[site] = Calls(count, seconds, bool(in_parallel))
    return found
