"""What the repository says about a codelet: hints, neighbours, clusters and comparisons."""

import dataclasses
from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from cti.mining.algorithms import ALGORITHMS
from cti.repository import codelets
from cti.web import access
from cti.web.api import schemas
from cti.web.api.common import TOKEN_OR_NONE, answers
from cti.workflows import reports, subject
from cti.workflows.codelets import comparing
from cti.workflows.hints import advising, hinting, mining
from cti.workflows.jobs import fleet
from cti.workflows.reports import Json

router = Router(auth=TOKEN_OR_NONE)


class Wishes(Schema):
    device: Annotated[str, Field(description="By default, the one on which it last ran")] = ""
    exact: bool = False
    threads: bool = False


class Nearest(Schema):
    count: Annotated[int, Field(ge=1, le=100)] = 10


class Clustered(Schema):
    features: Annotated[list[str], Field(description="By default, those of similarity")] = []  # noqa: RUF012
    algorithm: Annotated[str, Field(description=", ".join(ALGORITHMS))] = "ward"
    count: Annotated[int | None, Field(ge=1, le=100)] = None
    device: str = ""
    nests: bool = False


class TwoTrials(schemas.Open):
    trials: list[schemas.Trial]
    changes: schemas.Changes | None


class TwoCodelets(schemas.Open):
    codelets: list[schemas.Codelet]
    features: dict[str, list[float | None]]
    distance: float | None
    changes: schemas.Changes


@router.get("/codelets/{path:name}/hints", response=answers(schemas.Hints))
def hints(request: HttpRequest, name: str, wishes: Query[Wishes]) -> Json:
    """As `cti hints --json`, from what is stored. A job tries them."""
    viewer = access.viewer(request)
    with subject.opened(codelets.find(viewer, name)) as about:
        device = fleet.usual_device(about, wishes.device)
        options = advising.Options(device, exact=wishes.exact, threads=wishes.threads)
        return reports.hints(hinting.stored_hints(about, viewer, options))


@router.get("/codelets/{path:name}/similar", response=answers(dict[str, list[dict[str, Any]]]))
def similar(request: HttpRequest, name: str, nearest: Query[Nearest]) -> Json:
    """As `cti similar --json`."""
    viewer = access.viewer(request)
    found = mining.similar(codelets.find(viewer, name), viewer, nearest.count)
    return {"similar": [dataclasses.asdict(one) for one in found]}


@router.get("/clusters", response=answers(dict[str, Any]))
@access.rationed
def clusters(request: HttpRequest, wanted: Query[Clustered]) -> Json:
    """As `cti clusters --json`."""
    from cti.workflows.hints import clustering

    choice = clustering.Choice(**wanted.model_dump())
    return clustering.group(access.viewer(request), choice).as_json()


@router.get("/trials/{int:key}", response=answers(schemas.Trial))
def trial(request: HttpRequest, key: int) -> Json:
    return reports.trial(comparing.trial(access.viewer(request), key))


@router.get("/compare/trials", response=answers(TwoTrials))
def compare_trials(request: HttpRequest, a: int, b: int) -> Json:
    """With the diff between what they built. They were timed apart, so there is no ratio."""
    found = comparing.two_trials(access.viewer(request), a, b)
    return {
        "trials": [reports.trial(one) for one in found.trials],
        "changes": found.changes and reports.changes(found.changes),
    }


@router.get("/compare/codelets", response=answers(TwoCodelets))
def compare_codelets(request: HttpRequest, a: str, b: str) -> Json:
    found = comparing.two_codelets(access.viewer(request), a, b)
    return {
        "codelets": [reports.codelet(row) for row in found.rows],
        "features": found.features,
        "distance": found.distance,
        "changes": reports.changes(found.changes),
    }
