"""The pages for requests that go wrong."""

from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from cti.errors import CtiError, InputError, NotFoundError


def refusal(request: HttpRequest, status: int, title: str, advice: str) -> HttpResponse:
    context = {"status": status, "title": title, "advice": advice}
    return render(request, "error.html", context, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = "The server could not read this request."
    if isinstance(exception, DisallowedHost):
        advice = "This server answers only to 127.0.0.1 and localhost."
    elif isinstance(exception, RequestDataTooBig):
        advice = "That is more text than a form takes. Upload it as a file."
    return _bare(400, "Bad request", advice)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, 403, "Not allowed", "You may not do this.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = "The form is out of date, or came from another site. Reload its page, and try again."
    return refusal(request, 403, "Nothing was done", advice)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, 404, "Not found", "There is no such page.")


def explained(request: HttpRequest, error: CtiError) -> HttpResponse:
    if isinstance(error, NotFoundError):
        return refusal(request, 404, "Not found", str(error))
    if isinstance(error, InputError):
        return refusal(request, 400, "Nothing was done", str(error))
    return refusal(request, 500, "That did not work", str(error))


def fault(request: HttpRequest) -> HttpResponse:
    advice = "This is a fault in CTI. The terminal that runs the server has the details."
    return _bare(500, "Something broke", advice)


def _bare(status: int, title: str, advice: str) -> HttpResponse:
    """Without the request, whose user or database may be the trouble."""
    context = {"status": status, "title": title, "advice": advice}
    return HttpResponse(render_to_string("error.html", context), status=status)
