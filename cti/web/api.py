"""The HTTP API. Every error is `{"error": message}`."""

from pathlib import Path
from typing import Any, cast

from django.contrib.auth.models import User
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import File, Form, NinjaAPI, Status, UploadedFile
from ninja.errors import AuthenticationError, HttpError, ValidationError

from cti.errors import CtiError, InputError, NotFoundError
from cti.repository import codelets, jobs, models, trials
from cti.web import access
from cti.workflows import hinting, profiling, reports, submitting
from cti.workflows.reports import Json
from cti.workflows.subject import Subject

# The interactive page would load its script from a CDN.
api = NinjaAPI(title="CTI", version="1", urls_namespace="api", docs_url=None)


# A write takes a token and never a session, which another site could make a browser send.
@api.post("/codelets", auth=access.bearer, response={201: Json})
def submit(request: HttpRequest, bundle: File[UploadedFile], public: Form[bool] = False) -> Any:
    """Stores a codelet folder, packed as .zip or .tar.gz, and queues the job that analyses it."""
    path = Path(cast(TemporaryUploadedFile, bundle).temporary_file_path())
    owner = cast(User, request.user)
    job = submitting.submit(path, bundle.name or "bundle", owner, public=public)
    return Status(201, {"name": str(job.codelet), "job": job.id})


@api.get("/codelets/{path:name}/hints")
def hints(request: HttpRequest, name: str, exact: bool = False, threads: bool = False) -> Json:
    viewer = access.viewer(request)
    subject = Subject.stored(codelets.find(viewer, name))
    options = hinting.Options(exact=exact, threads=threads)
    return reports.hints(hinting.stored_hints(subject, viewer, options))


@api.get("/codelets/{path:name}")
def codelet(request: HttpRequest, name: str) -> Json:
    row = codelets.find(access.viewer(request), name)
    found = list(trials.of(row.revision))
    baseline = next((t for t in reversed(found) if t.is_baseline and t.ok and not t.cold), None)
    return {
        **reports.codelet(row),
        "features": profiling.characterization(row.revision, baseline).features,
        "trials": [reports.trial(trial) for trial in found],
    }


@api.get("/jobs/{int:key}")
def job(request: HttpRequest, key: int) -> Json:
    return _job(jobs.find(access.viewer(request), key))


@api.post("/jobs/{int:key}/cancel", auth=access.bearer)
def cancel(request: HttpRequest, key: int) -> Json:
    found = jobs.find(access.viewer(request), key)
    jobs.cancel(found)
    return _job(found)


def _job(row: models.Job) -> Json:
    fields = ("id", "kind", "title", "state", "attempts", "activity", "steps_done", "steps")
    return {
        **{name: getattr(row, name) for name in (*fields, "log", "outcome", "created", "finished")},
        "codelet": row.codelet and row.codelet.name,
    }


def _error(status: int, message: str) -> HttpResponse:
    return JsonResponse({"error": message}, status=status)


@api.exception_handler(CtiError)
def _refused(request: HttpRequest, error: CtiError) -> HttpResponse:
    if isinstance(error, NotFoundError):
        return _error(404, str(error))
    return _error(400 if isinstance(error, InputError) else 500, str(error))


@api.exception_handler(AuthenticationError)
def _no_token(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    return _error(
        401, "This needs the header `Authorization: Bearer TOKEN`. `cti token` makes one."
    )


@api.exception_handler(ValidationError)
def _malformed(request: HttpRequest, error: ValidationError) -> HttpResponse:
    faults = (
        f'The {e["loc"][0]} field "{e["loc"][-1]}": {e["msg"].lower()}.' for e in error.errors
    )
    return _error(400, " ".join(faults))


@api.exception_handler(HttpError)
def _other(request: HttpRequest, error: HttpError) -> HttpResponse:
    return _error(error.status_code, str(error))
