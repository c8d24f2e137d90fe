"""Starting, watching and cancelling jobs."""

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from cti.errors import InputError
from cti.repository import codelets, jobs, models
from cti.web import access
from cti.workflows import jobs as kinds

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
    return redirect("job", _queued(user, request.POST).id)


@require_POST
@access.signed_in
def cancel(request: HttpRequest, user: User, key: int) -> HttpResponse:
    jobs.cancel(jobs.find(user, key))
    return redirect("job", key)


def _queued(user: User, fields: QueryDict) -> models.Job:
    kind = fields.get("kind", "")
    if kind == "profile-all":
        return kinds.profile_all(user)
    row = codelets.find(user, fields.get("codelet", ""))
    threads = bool(fields.get("threads"))
    match kind:
        case "analyse":
            return kinds.analyse(user, row)
        case "try":
            return kinds.try_recipe(user, row, fields.get("recipe", ""), threads)
        case "try-top":
            return kinds.try_top(user, row, _number(fields, "count"), threads)
        case "tune":
            return kinds.tune(user, row, _number(fields, "budget"), threads)
    raise InputError(f'There is no kind of job named "{kind}".')


def _number(fields: QueryDict, name: str) -> int:
    typed = fields.get(name, "")
    try:
        return int(typed)
    except ValueError:
        raise InputError(f'The {name} is "{typed}". Give a whole number.') from None
