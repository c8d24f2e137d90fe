"""Your programs that codelets were cut from."""

from typing import Any

from django.http import HttpRequest
from ninja import Query, Router

from cti import decoding
from cti.repository import models, programs
from cti.web.api.common import TOKEN, Page, Paging, answers, member
from cti.workflows.reports import Json

router = Router(auth=TOKEN)


@router.get("/programs", response=answers(Page[dict[str, Any]]))
def list_programs(request: HttpRequest, paging: Query[Paging]) -> Json:
    return paging.of(request, programs.visible(member(request)).defer("patch"), _program)


@router.get("/programs/{int:key}", response=answers(dict[str, Any]))
def show_program(request: HttpRequest, key: int) -> Json:
    """With what `cti optimize` reported, and its patch."""
    row = programs.find(member(request), key)
    patch = decoding.text(bytes(row.patch))
    return _program(row) | {"left_out": row.left_out, "outcome": row.outcome, "patch": patch}


def _program(row: models.Program) -> Json:
    facts = ("place", "share", "calls", "seconds", "replay_ratio")
    return {
        **{
            name: getattr(row, name)
            for name in ("id", "name", "build", "run", "seconds", "coverage")
        },
        "codelets": [
            {"name": spot.revision.codelet.name, **{name: getattr(spot, name) for name in facts}}
            for spot in row.hot_spots.all()
        ],
    }
