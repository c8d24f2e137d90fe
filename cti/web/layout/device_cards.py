"""The devices on a codelet's page: those that can run it, then those where it once ran."""

from collections.abc import Sequence
from dataclasses import dataclass

from cti.execution.backend import Device
from cti.repository import models, standings


@dataclass(frozen=True)
class Card:
    key: str
    is_present: bool
    baseline: models.Trial | None
    speedup: float | None


def of(revision: models.Revision, able: Sequence[Device], *, threads: bool) -> list[Card]:
    baselines = standings.latest_baselines(revision)
    speedups = standings.best_speedups(revision, threads=threads)
    present = [device.key for device in able]
    return [
        Card(key, key in present, baselines.get(key), speedups.get(key))
        for key in dict.fromkeys([*present, *sorted({*baselines, *speedups})])
    ]
