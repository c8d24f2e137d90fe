"""What holds for every request."""

from collections.abc import Callable

from django.contrib import auth
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from cti.confinement import cell
from cti.errors import CtiError, InputError
from cti.web import access
from cti.web.pages import errors

Handler = Callable[[HttpRequest], HttpResponse]

HEADER = "The header is `Authorization: Bearer TOKEN`."
POLICY = (
    "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)


def content_security_policy(handle: Handler) -> Handler:
    """Should a person's text ever get past the escaping, it still cannot run or call out."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = handle(request)
        response.setdefault("Content-Security-Policy", POLICY)
        response.setdefault("Cache-Control", "private, no-cache")
        return response

    return middleware


def errors_in_words(handle: Handler) -> Handler:
    """Refusals that Django makes before a route is reached get a page, or the API's format."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = handle(request)
        if response.status_code == 405 and not errors.is_api(request):
            advice = f"This address takes only {response['Allow']}. Use a page's links and buttons."
            response.content = errors.refusal(request, 405, errors.REFUSED, advice).content
            response["Content-Length"] = len(response.content)
        if errors.is_api(request) and response.status_code >= 400:
            if not response["Content-Type"].startswith("application/json"):
                problem = f"{request.method} {request.path}: {response.reason_phrase.lower()}."
                response.content = JsonResponse({"error": problem}).content
                response["Content-Type"] = "application/json"
                response["Content-Length"] = len(response.content)
            if response.status_code == 401:
                response["WWW-Authenticate"] = "Bearer"
        return response

    return middleware


def identify(handle: Handler) -> Handler:
    """A token stands for its holder on every route. A bad one is refused, never ignored."""

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            if "Authorization" in request.headers:
                if (user := access.bearer(request)) is None:
                    if errors.is_api(request):
                        return JsonResponse({"error": f"{access.BAD_TOKEN} {HEADER}"}, status=401)
                    return access.ask_to_sign_in(request, access.BAD_TOKEN)
                request.user = user
            elif access.began_with_a_revoked_token(request):
                auth.logout(request)
        except (OperationalError, InterfaceError):
            return errors.no_database(request)
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return errors.explained(request, InputError("The address holds a NUL character."))
        with cell.inside(None):
            return handle(request)

    return middleware


class ErrorPages(MiddlewareMixin):
    """A workflow's error was written for a person, so it is shown as it is."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OperationalError | InterfaceError):
            return errors.no_database(request)
        return errors.explained(request, error) if isinstance(error, CtiError) else None
