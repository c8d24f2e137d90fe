"""The repository in CTI_HOME as pandas DataFrames, as its owner sees it."""

import dataclasses
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import pandas as pd

from cti.errors import InputError
from cti.workflows.opening import open_repository
from cti.workflows.progress import SILENT

if TYPE_CHECKING:
    from django.contrib.auth.models import User

Names = str | Sequence[str]


def query(
    table: str = "codelets",
    where: str | Sequence[str] = "",
    *,
    select: Names = (),
    sort: Names = (),
    limit: int | None = None,
    device: str = "",
) -> pd.DataFrame:
    """As `cti query`: the "codelets", "nests" or "trials" for which `where` holds."""
    if limit is not None and limit < 0:
        raise InputError(f"limit: {limit} is no number of rows. Give 0 or more.")

    def read(owner: "User") -> pd.DataFrame:
        from cti.workflows import querying

        asked = querying.Query(
            table, querying.all_of(_listed(where)), _listed(select), _listed(sort), device
        )
        found = querying.answer(owner, asked).frame(slice(limit))
        return pd.DataFrame(list(querying.cells(found)), columns=found.columns).apply(_typed)

    return _in_the_repository(read)


def columns(table: str = "codelets") -> pd.DataFrame:
    """As `cti query --columns`: each one's name, description and kind."""

    def read(owner: "User") -> pd.DataFrame:
        from cti.workflows import querying

        found = querying.table_named(owner, table).columns().values()
        return pd.DataFrame([dataclasses.asdict(column) for column in found])

    return _in_the_repository(read)


def clusters(
    features: Names = (),
    *,
    algorithm: str = "ward",
    count: int | None = None,
    device: str = "",
    nests: bool = False,
) -> pd.DataFrame:
    """As `cti clusters`, a row for each. The scores and the dendrogram are in its `attrs`."""

    def read(owner: "User") -> pd.DataFrame:
        from cti.workflows.hints import clustering

        choice = clustering.Choice(_listed(features), algorithm, count, device, nests)
        found = clustering.group(owner, choice).as_json()
        names = [field.name for field in dataclasses.fields(clustering.Group)]
        frame = pd.DataFrame(found.pop("clusters"), columns=names)
        frame.attrs.update(found.items())
        return frame

    return _in_the_repository(read)


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _typed(values: "pd.Series[float]") -> "pd.Series[float]":
    """A feature that no row has is still a column of numbers."""
    return values.astype(float) if values.isna().all() else values


def _in_the_repository(read: Callable[["User"], pd.DataFrame]) -> pd.DataFrame:
    """On a thread of its own: Django refuses to query where an event loop runs, as in Jupyter."""

    def work() -> pd.DataFrame:
        owner = open_repository()
        from django.db import connections

        from cti.workflows.hints import mining

        try:
            mining.profile_the_rest(owner, SILENT)
            return read(owner)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()
