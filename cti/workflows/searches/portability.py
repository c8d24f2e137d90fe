"""A codelet's portability, from the trials that are stored."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User

from cti import units
from cti.execution.backend import Device
from cti.mining.portability import Configuration, Fixing, Portability
from cti.repository import models, results, trials
from cti.repository.models.trials import IMPORTED
from cti.tuning import parameters
from cti.tuning.results import spelled
from cti.workflows.searches.one_size import Sized

MAX_RANKED = 10
FAR_APART = 300
"""Best times that differ by such a factor more likely differ in their unit than in their device."""


@dataclass(frozen=True)
class Row:
    """Of the matrix: a configuration, and what it stands for."""

    label: str
    title: str
    configuration: Configuration


@dataclass(frozen=True)
class Study:
    row: models.Codelet
    figures: Portability
    known_devices: Sequence[str]
    """All that have trials, chosen or not."""
    notes: Sequence[str]
    size: str
    """The problem's, in words. Empty if none is known."""
    is_of_current_size: bool

    def title(self, configuration: Configuration) -> str:
        """Without the parameters that never change."""
        if not self.row.revision.parameters:
            return configuration.title
        names = self.figures.varying or configuration.parameters
        return spelled({n: v for n, v in configuration.parameters.items() if n in names})

    @property
    def baseline(self) -> Configuration | None:
        lists, key = self.row.revision.parameters, trials.BASELINE
        if lists and self.row.revision.has_source:
            key = parameters.recipe({name: values[0] for name, values in lists.items()}).key
        return self.figures.configurations.get(key)

    @property
    def matrix(self) -> list[Row]:
        figures = self.figures
        named = [(f"Best on {one.device}", one.best) for one in figures.coverage]
        if len(figures.devices) > 1:
            named.insert(0, ("Most portable", figures.best))
        named.append(("Baseline", self.baseline))
        return [Row(label, self.title(one), one) for label, one in named if one]

    @property
    def summary(self) -> str:
        best, count = self.figures.best, len(self.figures.devices)
        if not count:
            return f"{self.row.name} has no trials to compare."
        if best is None:
            return f"No configuration has been tried on all {count} devices."
        if count == 1:
            fastest = f" Its best there: {self.title(best)}." if best.portability else ""
            return f"Portability needs more devices than {self.figures.devices[0]}.{fastest}"
        if not best.portability:
            return f"Each configuration that all {count} devices tried fails on at least one."
        return (
            f"The most portable configuration reaches {best.portability:.0%} of the best speed "
            f"over {count} devices, and {best.efficiencies[-1]:.0%} on its worst: "
            f"{self.title(best)}."
        )


def study(
    row: models.Codelet,
    chosen: Collection[str] = (),
    *,
    cold: bool = False,
    size: str | None = None,
    viewer: User | None = None,
) -> Study:
    """`row` is one that the viewer may see. By default, over every device that has trials.

    With a `viewer`, the revisions at other sizes count too.
    """
    sized = Sized(row, viewer)
    chosen = [*dict.fromkeys(map(sized.name, chosen))]
    devices = [d for d in sized.devices if not chosen or sized.name(str(d)) in chosen]
    one_size = sized.at(size, chosen, cold=cold)
    every = one_size.by_device
    figures = Portability({name: own for name, own in every.items() if name in (chosen or every)})
    cache = "cold" if cold else "warm"
    ports = row.revision.trials.filter(trials.PORTED_AWAY).select_related("device")
    lacks = {str(one.device): "trials but a port's" for one in ports}
    lacks |= dict.fromkeys(one_size.lacking, f"results of the size {one_size.size}")
    notes = [
        f"{name} has no {lacks.get(name, f'trials with {cache} caches')}, and is left out."
        for name in chosen or dict.fromkeys(sized.name(str(device)) for device in devices)
        if name not in every
    ]
    notes += [
        f"Nothing works on {one.device}, so every metric is 0. Choose the devices without it."
        for one in figures.coverage
        if not one.ok and len(figures.devices) > 1
    ]
    notes += one_size.notes
    notes += _doubts(figures, {sized.name(str(d)) for d in devices if d.runtime == IMPORTED})
    return Study(row, figures, list(every), notes, one_size.size, one_size.is_current)


def _doubts(figures: Portability, imported: Collection[str]) -> Iterator[str]:
    """CTI checks the outputs and the clock of its own trials, and of no others."""
    for device, (best, usual) in figures.lone_bests.items():
        if device in imported:
            yield (
                f"The best time on {device}, {units.duration(best)}, is far below the other fast "
                f"ones, at {units.duration(usual)}. If that kernel did not do its work, every "
                "efficiency there is too low."
            )
    times = {one.device: one.best_seconds for one in figures.coverage if one.best_seconds}
    longest = max(times.values(), default=0)
    quick = [device for device, seconds in times.items() if seconds * FAR_APART < longest]
    slowest = [device for device, seconds in times.items() if seconds == longest]
    if quick and any(device in imported for device in (*quick, *slowest)):
        shown = ", ".join(f"{units.duration(times[device])} on {device}" for device in quick)
        yield (
            f"The best times are implausibly far apart: {units.duration(longest)} on {slowest[0]}, "
            f"and {shown}. Check the files' units and problem sizes. A wrong unit alone changes "
            "no efficiency."
        )


def name_of(device: Device) -> str:
    """As a study has it."""
    return str(models.Device(runtime=device.runtime, name=device.name))


def device_names(
    row: models.Codelet, words: Sequence[str], option: str, here: Sequence[Device] = ()
) -> list[str]:
    """Each word is a name with trials, a device that is here, or a part of a name with trials."""
    tried = {str(device) for device in results.devices(row.revision)} if words else set()

    def named(word: str) -> str:
        present = (name_of(d) for d in here if d.answers_to(word) or word in (d.name, name_of(d)))
        found = word if word in tried else next(present, None)
        return found or str(results.device_named(row.revision, word, option))

    return list(dict.fromkeys(map(named, dict.fromkeys(words))))


def report(found: Study) -> dict[str, Any]:
    figures = found.figures

    def configuration(one: Configuration) -> dict[str, Any]:
        cells = zip(figures.devices, map(dataclasses.asdict, one.cells), strict=True)
        return {
            "title": found.title(one),
            "parameters": dict(one.parameters),
            "portability": one.portability,
            "cascade": one.cascade,
            "devices": dict(cells),
        }

    def fixing(one: Fixing) -> dict[str, Any]:
        return {**dataclasses.asdict(one), "specific": one.is_specific}

    return {
        "codelet": found.row.name,
        "summary": found.summary,
        "size": found.size or None,
        "best": figures.best and configuration(figures.best),
        "baseline": found.baseline and configuration(found.baseline),
        "ranking": [configuration(one) for one in figures.common[:MAX_RANKED]],
        "matrix": {one.device: one.best and configuration(one.best) for one in figures.coverage},
        "devices": [
            {"name": one.device, "ok": one.ok, "failed": one.failed, "untried": one.untried}
            for one in figures.coverage
        ],
        "configurations": len(figures.configurations),
        "tried_everywhere": len(figures.common),
        "parameters": [fixing(one) for one in figures.fixings],
        "notes": list(found.notes),
    }
