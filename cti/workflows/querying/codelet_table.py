"""The tables of codelets and of loop nests, which are small enough to hold whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cti.mining.filters import Filter
from cti.repository.facts import Facts, Listed, Profiled
from cti.workflows.querying import columns
from cti.workflows.querying.columns import Column

Row = dict[str, Any]


@dataclass(frozen=True)
class HeldTable:
    rows: pd.DataFrame
    described: Mapping[str, Column]
    brief: Sequence[str]

    @property
    def numeric(self) -> list[str]:
        found = self.described.items()
        return [name for name, one in found if one.kind == "feature" or name == "best_speedup"]

    def columns(self, wanted: Sequence[str] | None = None) -> Mapping[str, Column]:
        return self.described

    def matching(self, condition: Filter, names: Sequence[str]) -> pd.DataFrame:
        return condition.apply(self.rows)[list(names)]

    def fetch(self, keys: Sequence[int], names: Sequence[str]) -> pd.DataFrame:
        return self.rows.loc[list(keys), list(names or self.described)]


def codelets(facts: Facts) -> HeldTable:
    """Indexed by revision id."""
    listed, profiles, times = facts.codelets(), facts.profiles(), facts.baseline_seconds()
    best, rows = facts.best(), []
    for revision, codelet in listed.items():
        own, seconds = profiles.get(revision, []), times.get(revision, {})
        device = usual_device(own, seconds)
        row = on_device(facts, codelet, own, device) | {"name": codelet.name}
        if device is not None and device in seconds:
            row["seconds"] = seconds[device]
        if gain := best.get(revision):
            where = str(facts.devices[gain.device])
            row |= {"best_speedup": gain.speedup, "best_recipe": gain.title, "best_device": where}
        rows.append(row)
    first = columns.facts(name="The codelet's name") | columns.OF_A_CODELET | columns.OF_THE_BEST
    described = with_features(first, rows)
    frame = pd.DataFrame(rows, list(listed), list(described))
    for amount in {"flops", "bytes"} & described.keys():
        frame[f"{amount}_per_second"] = frame[amount] / frame["seconds"]
    brief = ("name", "language", "flops", "bytes", "seconds", "bound", "best_speedup")
    return HeldTable(frame, described, [name for name in brief if name in described])


def nests(facts: Facts) -> HeldTable:
    profiles, rows = facts.profiles(nests=True), []
    for revision, codelet in facts.codelets().items():
        own = profiles.get(revision, [])
        found: dict[tuple[str, int, int], Row] = {}
        for nest in (n for one in _in_force(own, usual_device(own, {})) for n in one.nests):
            place = (nest["file"], nest["first_line"], nest["last_line"])
            found.setdefault(place, {}).update(_as_words(nest["features"]))
        about = {"codelet": codelet.name, "language": codelet.language}
        rows += [
            features | about | {"file": file, "first_line": first, "last_line": last}
            for (file, first, last), features in sorted(found.items())
        ]
    described = with_features(
        columns.OF_A_NEST | {"language": columns.OF_A_CODELET["language"]}, rows
    )
    brief = (*columns.OF_A_NEST, "work_share", "flops", "bytes")
    frame = pd.DataFrame(rows, columns=list(described))
    return HeldTable(frame, described, [name for name in brief if name in described])


def usual_device(profiles: Sequence[Profiled], seconds: Mapping[int, float]) -> int | None:
    """Where it was last profiled, or else where its baseline last ran."""
    measured = [one.device for one in profiles if one.device and not one.is_attached]
    return next(reversed(measured or list(seconds)), None)


def on_device(facts: Facts, codelet: Listed, own: Sequence[Profiled], device: int | None) -> Row:
    chosen = _in_force(own, device)
    return {
        **{name: value for one in chosen for name, value in _as_words(one.features).items()},
        "owner": codelet.owner,
        "language": codelet.language or None,
        "tags": codelet.tags,
        "description": codelet.description,
        "device": str(facts.devices[device]) if device else None,
        "bound": next((one.bound for one in reversed(chosen) if one.bound), None),
    }


def with_features(first: Mapping[str, Column], rows: Sequence[Row]) -> dict[str, Column]:
    return {**first, **columns.features(set[str]().union(*rows) - first.keys()), **first}


def _in_force(own: Sequence[Profiled], device: int | None) -> list[Profiled]:
    """As on a codelet's page: static profiles, then attached reports, then the device's own."""
    found = (one for one in own if one.is_attached or one.device in (None, device))
    return sorted(found, key=lambda one: 1 if one.is_attached else 2 * bool(one.device))


def _as_words(features: Mapping[str, float]) -> Row:
    return {columns.word(name): value for name, value in features.items()}
