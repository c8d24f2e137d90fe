"""Filtering, sorting and selecting over the codelets, loop nests and trials that a viewer sees."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd
from django.contrib.auth.models import User

from cti.errors import InputError, did_you_mean
from cti.mining.filters import Filter
from cti.repository.facts import Facts
from cti.workflows.querying import codelet_table
from cti.workflows.querying.columns import Column
from cti.workflows.querying.trial_table import TrialTable

EVERY_COLUMN = "*"
ORDER = re.compile(r"(?P<minus>-?)(?P<name>.*?)(?:[ :](?P<way>asc|desc))?", re.DOTALL | re.I)


class Table(Protocol):
    @property
    def brief(self) -> Sequence[str]:
        """The few columns for a terminal."""

    def columns(self, wanted: Sequence[str] | None = None) -> Mapping[str, Column]:
        """All of them, or at least those of the wanted ones that exist."""

    def matching(self, condition: Filter, names: Sequence[str]) -> pd.DataFrame:
        """Indexed by the rows' keys."""

    def fetch(self, keys: Sequence[int], names: Sequence[str]) -> pd.DataFrame:
        """With no names, the usual columns."""


TABLES: dict[str, Callable[[Facts], Table]] = {
    "codelets": codelet_table.codelets,
    "nests": codelet_table.nests,
    "trials": TrialTable,
}


@dataclass(frozen=True)
class Query:
    table: str = "codelets"
    where: str = ""
    select: Sequence[str] = ()
    """Here and in `sort`, an item may hold several names, with commas between them."""
    sort: Sequence[str] = ()
    device: str = ""


@dataclass(frozen=True)
class Answer:
    """The rows that match, in order. Their columns are read when they are asked for."""

    table: Table
    keys: Sequence[int]
    selected: Sequence[str]
    mentioned: Sequence[str]

    def frame(self, part: slice = slice(None), *, brief: bool = False) -> pd.DataFrame:
        names = self.selected
        if brief and not names:
            names = list(dict.fromkeys([*self.table.brief, *self.mentioned]))
        return self.table.fetch(self.keys[part], names).reset_index(drop=True)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, part: slice) -> list[dict[str, Any]]:
        return records(self.frame(part))


def all_of(filters: Sequence[str]) -> str:
    given = [one for one in filters if one.strip()]
    return given[0] if len(given) == 1 else " and ".join(f"({one})" for one in given)


def table_named(viewer: User | None, name: str, device: str = "") -> Table:
    if name not in TABLES:
        advice = (
            did_you_mean(name, TABLES)
            or f" Choose among: {', '.join(TABLES)}; a filter goes in --where."
        )
        raise InputError(f'There is no table "{name}".{advice}')
    return TABLES[name](Facts(viewer, device))


def answer(viewer: User | None, query: Query) -> Answer:
    condition, selected = Filter.parse(query.where), listed(query.select)
    ascending = dict(map(_direction, listed(query.sort)))
    table = table_named(viewer, query.table, query.device)
    if EVERY_COLUMN in selected:
        selected = list(dict.fromkeys([*selected, *table.columns()]))
        selected.remove(EVERY_COLUMN)
    mentioned = [*condition.names, *ascending]
    known = table.columns([*mentioned, *selected])
    require(condition.names, known, query.table, " Text goes in quotes.")
    require([*ascending, *selected], known, query.table)
    rows = table.matching(condition, list(ascending))
    if ascending:
        rows = rows.rename_axis(None).sort_values(
            list(ascending), ascending=list(ascending.values()), kind="stable", key=_sortable
        )
    return Answer(table, rows.index.tolist(), selected, mentioned)


def listed(items: Iterable[str]) -> list[str]:
    names = (name.strip() for item in items for name in item.split(","))
    return list(dict.fromkeys(filter(None, names)))


def require(names: Iterable[str], known: Iterable[str], table: str, tip: str = "") -> None:
    for name in names:
        if name not in known:
            advice = did_you_mean(name, known) or tip
            raise InputError(
                f'The {table} have no column "{name}".{advice} '
                f"`cti query {table} --columns` lists them."
            )


def cells(frame: pd.DataFrame) -> Iterable[tuple[Any, ...]]:
    """Each row as Python's own values, with None where one is unknown."""
    return zip(*(map(_plain, frame[name].tolist()) for name in frame), strict=True)


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    names = list(frame.columns)
    return [dict(zip(names, row, strict=True)) for row in cells(frame)]


def _plain(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return list(value) if isinstance(value, tuple) else value


def _direction(written: str) -> tuple[str, bool]:
    found = ORDER.fullmatch(written)
    assert found
    return found["name"].rstrip(" :"), not (
        found["minus"] or (found["way"] or "").lower() == "desc"
    )


def _sortable(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """A parameter may be a number in one trial and text in another. Numbers come first."""
    if values.dtype != object:
        return values
    ordered = sorted(set(values.dropna()), key=lambda value: (isinstance(value, str), value))
    ranks = {value: rank for rank, value in enumerate(ordered)}
    return pd.Series([ranks.get(value) for value in values.tolist()], values.index, float)
