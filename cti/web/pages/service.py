"""The routes that are about the server itself."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from cti.repository import models
from cti.web.middleware import POLICY
from cti.workflows.jobs import broker


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """503 if the database does not answer. Without Redis the server works, and jobs start late."""
    parts = {"database": models.Installation.objects.exists()}
    if settings.BROKER_URL:
        parts["broker"] = broker.is_up()
    return JsonResponse({"ok": all(parts.values()), **parts})


@require_safe
def api_docs(request: HttpRequest) -> HttpResponse:
    response = render(request, "api_docs.html")
    response["Content-Security-Policy"] = f"{POLICY}; img-src 'self' data:"  # Swagger's icons.
    return response
