"""How well configurations carry from one device to another, from their times on each."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cti.codelet.expressions import Value
from cti.tuning.results import Result

UNTRIED = "untried"
SPECIFIC_BELOW = 0.95
"""A smaller loss is within the noise of timing, as a smaller gain is."""
LONE_FACTOR, FEWEST_FOR_LONE = 5, 20
"""Among so many times, a best that is so far ahead of the fastest hundredth stands alone."""


def pennycook(efficiencies: Sequence[float]) -> float:
    """Their harmonic mean, and 0 if one is."""
    if not efficiencies or not all(efficiencies):
        return 0.0
    return len(efficiencies) / sum(1 / efficiency for efficiency in efficiencies)


@dataclass(frozen=True, slots=True)
class Cell:
    """One configuration on one device."""

    status: str = UNTRIED
    seconds: float | None = None
    efficiency: float | None = None
    """The device's best time over this one. It is 0 on failure, and None if untried."""


@dataclass(frozen=True)
class Configuration:
    key: str
    title: str
    parameters: Mapping[str, Value]
    cells: Sequence[Cell]
    """One for each device."""

    @cached_property
    def efficiencies(self) -> list[float]:
        """Where it was tried, from the highest down."""
        return sorted((c.efficiency for c in self.cells if c.efficiency is not None), reverse=True)

    @property
    def is_tried_everywhere(self) -> bool:
        return len(self.efficiencies) == len(self.cells)

    @property
    def portability(self) -> float | None:
        """None while a gap hides it. One failure settles it."""
        is_known = self.is_tried_everywhere or not all(self.efficiencies)
        return pennycook(self.efficiencies) if is_known else None

    @property
    def cascade(self) -> list[float]:
        """The metric over its best device, its best two, and so on."""
        return [pennycook(self.efficiencies[: n + 1]) for n in range(len(self.efficiencies))]

    @property
    def merit(self) -> tuple[int, float]:
        """Orders as the metric does, and still tells apart those that fail somewhere."""
        working = [efficiency for efficiency in self.efficiencies if efficiency]
        return len(working) - len(self.efficiencies), pennycook(working)


@dataclass(frozen=True)
class Coverage:
    device: str
    ok: int
    failed: int
    untried: int
    """Of the configurations that another device has tried."""
    best: Configuration | None
    best_seconds: float | None


@dataclass(frozen=True)
class Fixing:
    """What it costs to give a parameter one value everywhere, while each device tunes the rest."""

    name: str
    value: Value | None
    """The one that costs the worst-hit device least. None: the recipes that do not set it."""
    efficiency: float | None
    """What that device keeps. None if no value was tried on every device."""
    device: str
    best_values: Mapping[str, Value | None]
    """By device."""

    @property
    def shown_value(self) -> str:
        return "not set" if self.value in (None, "") else str(self.value)

    @property
    def is_specific(self) -> bool | None:
        return None if self.efficiency is None else self.efficiency < SPECIFIC_BELOW


class Portability:
    def __init__(self, results: Mapping[str, Mapping[str, Result]]) -> None:
        """`results` are by device, and then by a key that is the same on every device."""
        self.devices = list(results)
        columns = [_cells(own) for own in results.values()]
        described = {key: one for own in results.values() for key, one in own.items()}
        gap = Cell()
        self.configurations = {
            key: Configuration(key, one.title, one.parameters, [c.get(key, gap) for c in columns])
            for key, one in described.items()
        }

    @cached_property
    def common(self) -> list[Configuration]:
        """Those tried on every device, the most portable first."""
        found = (one for one in self.configurations.values() if one.is_tried_everywhere)
        return sorted(found, key=lambda one: one.merit, reverse=True)

    @property
    def best(self) -> Configuration | None:
        return self.common[0] if self.common else None

    @cached_property
    def coverage(self) -> list[Coverage]:
        found = []
        for n, device in enumerate(self.devices):
            cells = [one.cells[n].efficiency for one in self.configurations.values()]
            failed, untried = cells.count(0), cells.count(None)
            fastest = (one for one in self.configurations.values() if one.cells[n].efficiency == 1)
            best = max(fastest, key=lambda one: (len(one.efficiencies), one.merit), default=None)
            ok, seconds = len(cells) - failed - untried, best.cells[n].seconds if best else None
            found.append(Coverage(device, ok, failed, untried, best, seconds))
        return found

    @property
    def lone_bests(self) -> dict[str, tuple[float, float]]:
        """By device, a best time that stands alone, and the time of the other fast ones."""
        found = {}
        for n, device in enumerate(self.devices):
            times = sorted(s for one in self.configurations.values() if (s := one.cells[n].seconds))
            if len(times) >= FEWEST_FOR_LONE:
                best, usual = times[0], times[1 + len(times) // 100]
                if best * LONE_FACTOR < usual:
                    found[device] = best, usual
        return found

    def gaps(self, device: str, most: int) -> list[Configuration]:
        """What only others have tried: their bests, and then what did well wherever it ran."""
        found: Iterable[Configuration] = self.configurations.values()
        if device in self.devices:
            n = self.devices.index(device)
            found = (one for one in found if one.cells[n].efficiency is None)
        bests = {one.best.key for one in self.coverage if one.best}
        return heapq.nlargest(most, found, key=lambda one: (one.key in bests, one.merit))

    @cached_property
    def varying(self) -> list[str]:
        """The parameters that were tried with more than one value."""
        every = [one.parameters for one in self.configurations.values()]
        names = dict.fromkeys(name for one in every for name in one)
        return [n for n in names if any(repr(o.get(n)) != repr(every[0].get(n)) for o in every)]

    @cached_property
    def fixings(self) -> list[Fixing]:
        """The most specific to a device first. A device on which nothing works has no say."""
        bests = {n: one.best for n, one in enumerate(self.coverage) if one.best}
        found = [self._fixing(name, bests) for name in self.varying] if len(bests) > 1 else []
        return sorted(found, key=lambda one: (one.efficiency is None, one.efficiency))

    def _fixing(self, name: str, bests: Mapping[int, Configuration]) -> Fixing:
        groups: dict[str, list[Configuration]] = {}
        for one in self.configurations.values():
            groups.setdefault(repr(one.parameters.get(name)), []).append(one)
        choices = []
        for group in groups.values():
            tried = {
                n: [e for o in group if (e := o.cells[n].efficiency) is not None] for n in bests
            }
            if all(tried.values()):
                kept = sorted((max(own), self.devices[n]) for n, own in tried.items())
                choices.append((kept, group[0].parameters.get(name)))
        best_values = {self.devices[n]: one.parameters.get(name) for n, one in bests.items()}
        if not choices:
            return Fixing(name, None, None, "", best_values)
        kept, value = max(choices, key=lambda choice: [efficiency for efficiency, _ in choice[0]])
        efficiency, device = kept[0]
        return Fixing(name, value, efficiency, device if efficiency < 1 else "", best_values)


def _cells(results: Mapping[str, Result]) -> dict[str, Cell]:
    least = min((one.seconds for one in results.values() if one.seconds), default=0.0)
    return {
        key: Cell(one.status, one.seconds, least / one.seconds if one.seconds else 0.0)
        for key, one in results.items()
    }
