"""Jobs, and the workers that do them."""

from typing import Any, Literal

from django.http import HttpRequest
from ninja import Query, Router, Status

from cti.repository import jobs, models
from cti.web import access
from cti.web.api import schemas
from cti.web.api.common import TOKEN, TOKEN_OR_NONE, Page, Paging, answers, member
from cti.workflows.jobs import queue_report, queueing
from cti.workflows.reports import Json

router = Router(auth=TOKEN)


class Selection(Paging):
    state: Literal["", "queued", "running", "done", "failed", "cancelled"] = ""


class Queued(schemas.Open):
    jobs: list[schemas.Job]


@router.get("/jobs", response=answers(Page[schemas.Job]))
def list_jobs(request: HttpRequest, asked: Query[Selection]) -> Json:
    """Yours, newest first."""
    found = jobs.visible(member(request)).defer("log")
    return asked.of(request, found.filter(state=asked.state) if asked.state else found, _job)


@router.post("/jobs", response=answers(Queued, 201))
def start_jobs(request: HttpRequest, asked: queueing.Request) -> Any:
    """One job or, with `"device": "all"`, one for each device that can run the codelet."""
    return Status(201, {"jobs": list(map(_job, queueing.requested(member(request), asked)))})


@router.get("/jobs/{int:key}", auth=TOKEN_OR_NONE, response=answers(schemas.JobInFull))
def show_job(request: HttpRequest, key: int) -> Json:
    return _in_full(jobs.find(access.viewer(request), key))


@router.post("/jobs/{int:key}/cancel", response=answers(schemas.JobInFull))
def cancel_job(request: HttpRequest, key: int) -> Json:
    jobs.cancel(found := jobs.find(member(request), key))
    return _in_full(found)


@router.post("/jobs/{int:key}/retry", response=answers(schemas.JobInFull, 201))
def retry_job(request: HttpRequest, key: int) -> Any:
    """Queues a new job like a failed or cancelled one."""
    return Status(201, _in_full(queueing.retry(jobs.find(member(request), key))))


@router.get("/workers", response=answers(dict[str, list[dict[str, Any]]]))
def list_workers(request: HttpRequest) -> Json:
    """The `workers` with their devices, and what the `queue` waits for."""
    return queue_report.report(member(request)).as_json()


def _job(row: models.Job) -> Json:
    fields = ("id", "kind", "title", "state", "attempts", "activity", "steps_done", "steps")
    return {
        **{
            name: getattr(row, name)
            for name in (*fields, "outcome", "created", "started", "finished")
        },
        "codelet": row.codelet and row.codelet.name,
        "device": row.device or None,
        "worker": row.worker or None,
    }


def _in_full(row: models.Job) -> Json:
    return _job(row) | {"log": row.log, "assumptions": row.assumptions}
