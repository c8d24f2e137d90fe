"""Which of a device's roofs bound a codelet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from cti.codelet.codelet import Codelet
from cti.mining.exhibits import Roof
from cti.mining.features import Features
from cti_plugins.profilers.roofline.roofs import Level, Roofs

LINE_OVER_ELEMENT, SCATTERED = 16, 0.2


@dataclass(frozen=True)
class Work:
    flops: float
    bytes: float
    written_bytes: float
    updated_bytes: float
    """The sizes of the `out` and of the `inout` arrays, as far as `bytes` allows."""
    is_float64: bool
    scattered_bytes: float = 0
    """The arrays' whole size, if its accesses are scattered: each takes a cache line."""

    @classmethod
    def of(cls, codelet: Codelet, features: Features) -> Self:
        def held(role: str) -> int:
            return sum(codelet.size_bytes(a) for a in codelet.arrays if a.role == role)

        moved, types = features["bytes"], {array.type for array in codelet.arrays}
        guess = bool(types & {"float64", "complex128"}) and not types & {"float32", "complex64"}
        is_float64 = features.get("float64_share", guess) >= 0.95
        written, updated = min(held("out"), moved), min(held("inout"), moved / 2)
        span = min(sum(map(codelet.size_bytes, codelet.arrays)), LINE_OVER_ELEMENT * moved)
        scattered = span if features.get("indirect_share", 0) >= SCATTERED else 0
        return cls(features["flops"], moved, written, updated, is_float64, scattered)

    @property
    def footprint_bytes(self) -> float:
        """An element that is updated counts twice in `bytes`, and takes room once."""
        return max(self.bytes - self.updated_bytes, self.scattered_bytes)

    def bandwidth(self, level: Level) -> float:
        """That of reading, raised as far as this mix of traffic can be faster."""
        gains = (max(level.write - level.read, 0), max(level.update - level.read, 0))
        shares = (2 * one / (self.bytes or 1) for one in (self.written_bytes, self.updated_bytes))
        mixed = sum(gain * share for gain, share in zip(gains, shares, strict=True))
        return level.read + min(mixed, max(gains))


@dataclass(frozen=True)
class Place:
    work: Work
    peak: Roof
    bandwidths: Sequence[Roof]
    bound: Roof
    """One of the bandwidths."""
    level: int

    def peak_share(self, seconds: float) -> float:
        return self.work.flops / seconds / self.peak.rate

    def bandwidth_share(self, seconds: float) -> float:
        return self.work.bytes / seconds / self.bound.rate

    def share(self, seconds: float) -> float:
        return max(self.peak_share(seconds), self.bandwidth_share(seconds))


def places(work: Work, roofs: Roofs, *, cold: bool) -> Iterator[Place]:
    """The expected one, and then ever higher ones, for a codelet that proves to be faster."""
    levels = roofs.levels
    rates = [Roof(level.name, work.bandwidth(level)) for level in levels]
    peaks = [Roof("float64", roofs.float64)] if work.is_float64 and roofs.float64 else []
    holds = [not cold and work.footprint_bytes <= (one.capacity_bytes or 0) for one in levels]
    first = holds.index(True) if any(holds) else len(levels) - 1
    for peak in (*peaks, Roof("float32", roofs.float32)):
        for n in range(first, -1, -1):
            yield Place(work, peak, rates, rates[n], levels[n].number)
            if n and work.bytes:
                # A cache that is too small still keeps a part of the data from call to call.
                near, far = rates[n - 1], rates[n]
                hits = min((levels[n - 1].capacity_bytes or 0) / work.footprint_bytes, 1)
                rate = 1 / (hits / near.rate + (1 - hits) / far.rate)
                both = Roof(f"{near.name} and {far.name}", rate)
                yield Place(work, peak, [*rates[:n], both, *rates[n:]], both, levels[n].number)
