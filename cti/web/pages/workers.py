"""The workers, their devices and the queue."""

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from cti.web import access
from cti.workflows.jobs import queue_report


@require_safe
@access.signed_in
def page(request: HttpRequest, user: User) -> HttpResponse:
    return render(request, "workers.html", {"report": queue_report.report(user), "is_live": True})
