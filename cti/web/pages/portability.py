"""A codelet's portability."""

from django.http import HttpRequest, HttpResponse


def page(request: HttpRequest, name: str) -> HttpResponse:
    raise NotImplementedError
