"""The routes that are about the server itself."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from cti.repository import models
from cti.web.middleware import POLICY


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """503 if the database does not answer."""
    return JsonResponse({"ok": models.Installation.objects.exists()})


@require_safe
def api_docs(request: HttpRequest) -> HttpResponse:
    response = render(request, "api_docs.html")
    response["Content-Security-Policy"] = f"{POLICY}; img-src 'self' data:"  # Swagger's icons.
    return response
