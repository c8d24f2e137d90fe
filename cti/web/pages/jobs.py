"""Starting, watching and cancelling jobs."""

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe
from pydantic import ValidationError

from cti.errors import InputError
from cti.repository import codelets, jobs
from cti.web import access
from cti.workflows.jobs import queueing

PER_PAGE = 25


@require_safe
@access.signed_in
def listing(request: HttpRequest, user: User) -> HttpResponse:
    found = jobs.visible(user).defer("log")
    shown = Paginator(found, PER_PAGE).get_page(request.GET.get("page"))
    names = codelets.addresses(user)
    rows = [(job, job.codelet_id and names.get(job.codelet_id)) for job in shown]
    context = {"page": shown, "rows": rows, "is_live": not all(job.is_finished for job in shown)}
    return render(request, "jobs.html", context)


@require_safe
@access.signed_in
def page(request: HttpRequest, user: User, key: int) -> HttpResponse:
    job = jobs.find(user, key)
    context = {
        "job": job,
        "address": job.codelet_id and codelets.addresses(user).get(job.codelet_id),
        "threads": job.options.get("threads"),
        "ahead": jobs.ahead_of(job),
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


def _request(fields: QueryDict) -> queueing.Request:
    try:
        return queueing.Request.model_validate(fields.dict())
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f'The {fault["loc"][0]} is "{fault["input"]}". {fault["msg"]}.') from None
