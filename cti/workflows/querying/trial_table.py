"""The table of trials. Of a million, only the columns that a query uses are read."""

import functools
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from cti.mining.filters import Filter
from cti.repository import trials
from cti.repository.facts import Facts
from cti.workflows.querying import codelet_table, columns
from cti.workflows.querying.columns import Column

FIELDS = {
    "recipe": "title",
    "baseline": "recipe_checksum",
    "speedup": "compared__speedup",
    "speedup_low": "compared__low",
    "speedup_high": "compared__high",
    "confirmed": "compared__is_gain",
    "threads": "provenance",
    "flops_per_second": "seconds",
    "bytes_per_second": "seconds",
    **{name: name for name in ("id", "status", "seconds", "exact", "cold", "created")},
}
PLACE = ["revision", "device"]


class TrialTable:
    """A trial has its codelet's features on its own device, and its own rates."""

    brief: Sequence[str] = ("id", "codelet", "device", "recipe", "status", "seconds", "speedup")

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        listed, profiles = facts.codelets(), facts.profiles()
        places = [place for place in facts.tried_on() if place[0] in listed]
        rows = [
            codelet_table.on_device(facts, listed[key], profiles.get(key, []), device)
            | {"codelet": listed[key].name}
            for key, device in places
        ]
        first = columns.OF_A_TRIAL | columns.OF_A_CODELET | columns.OF_A_TRIAL
        self._described = codelet_table.with_features(first, rows)
        self._shared = pd.DataFrame(
            rows,
            pd.MultiIndex.from_tuples(places, names=PLACE),
            [name for name in self._described if name not in FIELDS],
        )
        self._taken = set(self._described)
        self._keys: dict[str, tuple[str, str]] = {}
        """The JSON field and the key of each parameter's and metric's column."""

    def columns(self, wanted: Sequence[str] | None = None) -> Mapping[str, Column]:
        if wanted is None or not set(wanted) <= self._described.keys():
            for field in ("parameters", "metrics"):
                self._learn(field, self._facts.distinct_texts(field))
        return self._described

    def matching(self, condition: Filter, names: Sequence[str]) -> pd.DataFrame:
        early = condition.within(self._described.keys() - FIELDS.keys() - self._keys.keys())
        places, late = early.apply(self._shared).index, condition.without(early)
        used = list(dict.fromkeys([*late.names, *names]))
        fields = self._fields(used)
        read = self._facts.trials_of(set(places.get_level_values(0)), fields)
        raw = _frame(read, fields).sort_index()
        if early.conditions:
            raw = raw[pd.MultiIndex.from_frame(raw[PLACE]).isin(places)]
        return late.apply(self._derive(raw, used))[list(names)]

    def fetch(self, keys: Sequence[int], names: Sequence[str]) -> pd.DataFrame:
        """By default, a trial's own columns, and the parameters and metrics that these have."""
        extra = [] if names else ["parameters", "metrics"]
        chosen = list(names or columns.OF_A_TRIAL)
        fields = [*self._fields(chosen), *extra]
        raw = _frame(self._facts.trials_by_id(keys, fields), fields)
        raw = raw.loc[pd.Index(keys, dtype=int).intersection(raw.index, sort=False)]
        for field in extra:
            chosen += self._learn(field, raw[field].unique())
        return self._derive(raw, chosen)

    def _learn(self, field: str, texts: Iterable[str]) -> list[str]:
        """Where its own name is taken, a column is named like parameter_flops or metric_flops."""
        found = []
        for key in sorted({key for text in texts for key in json.loads(text)}):
            is_metric, name = field == "metrics", columns.word(key)
            while name in self._taken or self._keys.get(name, (field, key)) != (field, key):
                name = f"{field[:-1]}_{name}"
            self._keys[name] = (field, key)
            self._described[name] = Column(
                name, f'The {field[:-1]} "{key}"', "metric" if is_metric else "parameter"
            )
            found.append(name)
        return found

    def _fields(self, names: Sequence[str]) -> list[str]:
        own = [self._keys[n][0] if n in self._keys else FIELDS.get(n, "id") for n in names]
        return list(dict.fromkeys(["id", *PLACE, *own]))

    def _derive(self, raw: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        parsed = functools.cache(json.loads)

        @functools.cache
        def places() -> Any:
            return self._shared.index.get_indexer(pd.MultiIndex.from_frame(raw[PLACE]))

        def shared(name: str) -> "pd.Series[Any]":
            values = self._shared[name].reset_index(drop=True)
            return values.reindex(places()).set_axis(raw.index)

        def inside(field: str, key: str, default: object = None) -> "pd.Series[Any]":
            values = {text: _plain(parsed(text).get(key, default)) for text in raw[field].unique()}
            return pd.Series([values[text] for text in raw[field].tolist()], raw.index, object)

        def column(name: str) -> "pd.Series[Any]":
            if name in self._keys:
                return inside(*self._keys[name])
            if name not in FIELDS:
                return shared(name)
            values = raw[FIELDS[name]]
            match name:
                case "baseline":
                    return values == trials.BASELINE_CHECKSUM
                case "threads":
                    return inside("provenance", "threads", 1).map(int)
                case "created":
                    return values.map(lambda moment: moment.isoformat(timespec="seconds"))
                case "flops_per_second" | "bytes_per_second":
                    return shared(name.removesuffix("_per_second")) / values.astype(float)
            return values

        return pd.DataFrame({name: column(name) for name in names}, raw.index)


def _frame(rows: Iterable[tuple[Any, ...]], fields: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(fields)).set_index("id", drop=False)


def _plain(value: object) -> object:
    return json.dumps(value) if isinstance(value, list | dict) else value
