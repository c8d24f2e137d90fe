"""A device's measured limits."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

MEMORY = 0


@dataclass(frozen=True)
class Sweep:
    """Bytes a second over a working set, counted as the feature `bytes` counts them."""

    level: int
    size_bytes: int
    read: float
    write: float
    """Copying or filling, whichever is faster. It is 0 for a set that was only read."""
    update: float


@dataclass(frozen=True)
class Level:
    number: int
    """From 1 for the caches; 0 is memory."""
    capacity_bytes: int | None
    read: float
    write: float
    update: float

    @property
    def name(self) -> str:
        return f"L{self.number}" if self.number else "memory"


@dataclass(frozen=True)
class Roofs:
    float32: float
    float64: float
    """In flop/s; 0 on a device without that type."""
    capacities: dict[int, int]
    """Each cache's bytes at most, by level."""
    sweeps: Sequence[Sweep]
    """By rising size. The last is in memory."""
    surveys: int = 1

    @property
    def levels(self) -> list[Level]:
        """From the nearest cache to memory."""
        numbers = dict.fromkeys(sweep.level for sweep in self.sweeps)
        return [self._level(n, [s for s in self.sweeps if s.level == n]) for n in numbers]

    def raised_by(self, later: "Roofs") -> "Roofs":
        """Other work can only slow a probe down, so the higher rate is the truer."""
        sweeps = [
            dataclasses.replace(
                a,
                read=max(a.read, b.read),
                write=max(a.write, b.write),
                update=max(a.update, b.update),
            )
            for a, b in zip(self.sweeps, later.sweeps, strict=True)
        ]
        peaks = max(self.float32, later.float32), max(self.float64, later.float64)
        return Roofs(*peaks, self.capacities, sweeps, self.surveys + later.surveys)

    def _level(self, number: int, sweeps: Sequence[Sweep]) -> Level:
        read, capacity = max(s.read for s in sweeps), self.capacities.get(number)
        if capacity and len(sweeps) > 1:
            # A virtual machine gets a part of the cache that it is told of; a GPU tells nothing.
            halfway = (read * min(read, self.sweeps[-1].read)) ** 0.5
            held_bytes = max(s.size_bytes for s in sweeps if s.read >= min(halfway, read))
            capacity = min(capacity, held_bytes * 3 // 2)
        write, update = max(s.write for s in sweeps), max(s.update for s in sweeps)
        return Level(number, capacity, read, write, update)
