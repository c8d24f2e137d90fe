"""The answers to requests that go wrong: a page or, under /api/, `{"error": message}`."""

import logging

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from cti import errors
from cti.repository.codelets import LIST_THEM

REFUSED = "Nothing was done"
KINDS = (
    (errors.NotFoundError, 404, "Not found"),
    (errors.ForbiddenError, 403, "Not allowed"),
    (errors.TooLargeError, 413, "Too large"),
    (errors.TooOftenError, 429, "Too many requests"),
    (errors.UnconfinedError, 503, "This server runs no submissions"),
    (errors.InputError, 400, REFUSED),
    (errors.CtiError, 500, "That did not work"),
)

logger = logging.getLogger(__name__)


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def refusal(request: HttpRequest, status: int, title: str, advice: str) -> HttpResponse:
    if is_api(request):
        return JsonResponse({"error": advice}, status=status)
    context = {"status": status, "title": title, "advice": advice}
    return render(request, "error.html", context, status=status)


def explained(request: HttpRequest, error: errors.CtiError) -> HttpResponse:
    status, title = next(kind[1:] for kind in KINDS if isinstance(error, kind[0]))
    response = refusal(request, status, title, str(error).removesuffix(LIST_THEM))
    if isinstance(error, errors.TooOftenError):
        response["Retry-After"] = error.wait_seconds
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    status, advice = 400, "The server could not read this request."
    if isinstance(exception, DisallowedHost):
        advice = "This server does not answer to that name. CTI_URL gives it one."
    elif isinstance(exception, RequestDataTooBig):
        most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20
        status, advice = 413, f"That is over {most} MiB of text. Upload it as a file."
    elif isinstance(exception, TooManyFilesSent):
        most = settings.DATA_UPLOAD_MAX_NUMBER_FILES
        status, advice = 413, f"That is over {most} files. Pack them in an archive."
    return _bare(request, status, "Bad request", advice)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, 403, "Not allowed", "You may not do this.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = "The form is out of date, or came from another site. Reload its page, and try again."
    return refusal(request, 403, REFUSED, advice)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = "No such route. /api/docs lists them." if is_api(request) else "There is no such page."
    return refusal(request, 404, "Not found", advice)


def no_database(request: HttpRequest) -> HttpResponse:
    logger.error("The database does not answer: %s %s", request.method, request.path)
    response = _bare(request, 503, "Back soon", "The database does not answer. Try again soon.")
    response["Retry-After"] = 5
    return response


def fault(request: HttpRequest) -> HttpResponse:
    advice = "This is a fault in CTI. The server's log has the details."
    return _bare(request, 500, "Something broke", advice)


def _bare(request: HttpRequest, status: int, title: str, advice: str) -> HttpResponse:
    """Without the user or the database, which may be the trouble."""
    if is_api(request):
        return JsonResponse({"error": advice}, status=status)
    context = {"status": status, "title": title, "advice": advice}
    return HttpResponse(render_to_string("error.html", context), status=status)
