"""What holds for every request."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from cti.errors import CtiError
from cti.web import access
from cti.web.pages import errors

Handler = Callable[[HttpRequest], HttpResponse]

POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
BAD_TOKEN = "That is not a token of this repository. `cti token` makes one."


def content_security_policy(handle: Handler) -> Handler:
    """Should a person's text ever get past the escaping, it still cannot run or call out."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = handle(request)
        response["Content-Security-Policy"] = POLICY
        response.setdefault("Cache-Control", "private, no-cache")
        return response

    return middleware


def api_errors_as_json(handle: Handler) -> Handler:
    """Refusals that Django makes before a route is reached get the API's error format too."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = handle(request)
        if _is_api(request) and response.status_code >= 400:
            if not response["Content-Type"].startswith("application/json"):
                problem = f"{request.method} {request.path}: {response.reason_phrase.lower()}."
                response.content = JsonResponse({"error": problem}).content
                response["Content-Type"] = "application/json"
                response["Content-Length"] = len(response.content)
            if response.status_code == 401:
                response["WWW-Authenticate"] = "Bearer"
        return response

    return middleware


def bearer_tokens(handle: Handler) -> Handler:
    """A token stands for its holder on every route. A bad one is refused, never ignored."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "Authorization" in request.headers:
            if user := access.bearer(request):
                request.user = user
            elif _is_api(request):
                return JsonResponse({"error": BAD_TOKEN}, status=401)
            else:
                return access.ask_to_sign_in(request, BAD_TOKEN)
        return handle(request)

    return middleware


class ErrorPages(MiddlewareMixin):
    """A workflow's error was written for a person, so it is shown as it is."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return errors.explained(request, error) if isinstance(error, CtiError) else None


def _is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")
