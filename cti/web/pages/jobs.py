"""Starting, watching, cancelling and retrying jobs."""

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django.views.decorators.http import require_POST, require_safe
from pydantic import ValidationError

from cti.errors import InputError
from cti.repository import jobs, models, naming
from cti.web import access
from cti.web.layout import filters
from cti.workflows.jobs import queue_report, queueing

PER_PAGE = 25


@require_safe
@access.signed_in
def listing(request: HttpRequest, user: User) -> HttpResponse:
    found, state = jobs.visible(user).defer("log"), request.GET.get("state", "")
    if state in jobs.State.values:
        found = found.filter(state=state)
    shown = Paginator(found, PER_PAGE).get_page(request.GET.get("page"))
    names = naming.addresses(user, [job.codelet for job in shown if job.codelet])
    context = {
        "page": shown,
        "rows": [(job, job.codelet_id and names.get(job.codelet_id)) for job in shown],
        "states": jobs.State.values,
        "state": state if state in jobs.State.values else "",
        "is_live": not all(job.is_finished for job in shown),
    }
    return render(request, "jobs.html", context)


@require_safe
@access.signed_in
def page(request: HttpRequest, user: User, key: int) -> HttpResponse:
    job = jobs.find(user, key)
    address = job.codelet and naming.addresses(user, [job.codelet]).get(job.codelet.id)
    device = job.device or _device_used(job)
    wishes = {"device": device, "threads": job.options.get("threads") and 1}
    context = {
        "job": job,
        "address": address,
        "device": device,
        "query": urlencode({name: wish for name, wish in wishes.items() if wish}),
        "waits_for": _waits_for(user, job) if job.state == jobs.State.QUEUED else "",
        "is_live": not job.is_finished,
    }
    return render(request, "job.html", context)


@require_POST
@access.signed_in
def start(request: HttpRequest, user: User) -> HttpResponse:
    first, *others = queueing.requested(user, _request(request.POST))
    return redirect("jobs") if others else redirect("job", first.id)


@require_POST
@access.signed_in
def cancel(request: HttpRequest, user: User, key: int) -> HttpResponse:
    jobs.cancel(jobs.find(user, key))
    return redirect("job", key)


@require_POST
@access.signed_in
def retry(request: HttpRequest, user: User, key: int) -> HttpResponse:
    return redirect("job", queueing.retry(jobs.find(user, key)).id)


def _device_used(job: models.Job) -> str:
    found = job.trials.values_list("device__runtime", "device__name").first()
    return ":".join(found or ())


def _waits_for(user: User, job: models.Job) -> str:
    report = queue_report.report(user)
    if all(worker.state == "offline" for worker in report.workers):
        return "Waiting for a worker: none is running. `cti worker` starts one."
    unserved = {(line.device, line.language) for line in report.queue if not line.workers}
    if (job.device, job.language) in unserved:
        if job.device:
            return f"Waiting for a worker: no living one has {filters.device_name(job.device)}."
        return f"Waiting for a worker: no living one runs {filters.language(job.language)}."
    ahead = jobs.ahead_of(job)
    return f"Waiting behind {ahead} job{'s' * (ahead > 1)}." if ahead else "Waiting for a worker."


def _request(fields: QueryDict) -> queueing.Request:
    try:
        return queueing.Request.model_validate(
            {n: fields[n] for n in queueing.Request.model_fields if n in fields}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f'The {fault["loc"][0]} is "{fault["input"]}". {fault["msg"]}.') from None
