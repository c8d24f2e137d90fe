"""Queries over codelets, loop nests and trials."""

import dataclasses
from collections.abc import Sequence
from typing import Annotated, Any, cast

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from cti.web import access
from cti.web.api.common import TOKEN_OR_NONE, Page, Paging, answers

router = Router(auth=TOKEN_OR_NONE)


class Source(Schema):
    table: Annotated[str, Field(description="codelets, nests or trials")] = "codelets"
    device: Annotated[str, Field(description="Only what was measured there")] = ""


class Asked(Source, Paging):
    where: Annotated[str, Field(description="As in: flops > 1e6 and language == 'c'")] = ""
    select: Annotated[
        str, Field(max_length=2000, description="Columns, with commas between them; * is all")
    ] = ""
    sort: Annotated[
        str, Field(max_length=2000, description="Columns; with a minus, highest first")
    ] = ""


@router.get("/query", response=answers(Page[dict[str, Any]]))
@access.rationed
def query(request: HttpRequest, asked: Query[Asked]) -> dict[str, object]:
    """The rows of `cti query --json`, a page at a time."""
    from cti.workflows import querying

    wanted = querying.Query(asked.table, asked.where, [asked.select], [asked.sort], asked.device)
    found = querying.answer(access.viewer(request), wanted)
    return asked.of(request, cast(Sequence[Any], found), dict)


@router.get("/query/columns", response=answers(dict[str, list[dict[str, str]]]))
@access.rationed
def columns(request: HttpRequest, source: Query[Source]) -> dict[str, object]:
    """As `cti query --columns`."""
    from cti.workflows import querying

    table = querying.table_named(access.viewer(request), source.table, source.device)
    return {"columns": [dataclasses.asdict(column) for column in table.columns().values()]}
