"""The HTTP API, one module for each resource. Every error is `{"error": message}`."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser
from pydantic_core import from_json

from cti import decoding
from cti.web import access
from cti.web.api import (
    accounts,
    codelets,
    downloads,
    exchange,
    jobs,
    mining,
    portability,
    profiles,
    programs,
    querying,
)

DESCRIPTION = """\
A token goes in `Authorization: Bearer …`. Without one, only public codelets can be seen.
What you may not see gets 404, like what does not exist. Every error is `{"error": "…"}`.

A codelet's `name` is your own codelet, or else the oldest that you can see; or `OWNER/NAME`.
"""
NO_TOKEN = f"This needs a token, as `Authorization: Bearer TOKEN`. {access.GET_A_TOKEN}"
FAULTS_SHOWN = 5


class StrictJson(Parser):
    """Python's own parser lets in half a surrogate pair, which no message can then quote."""

    def parse_body(self, request: HttpRequest) -> Any:
        return from_json(decoding.text(request.body), allow_inf_nan=False)


# Its own page of docs would load a script from another site.
api = NinjaAPI(
    title="CTI",
    version="1",
    description=DESCRIPTION,
    urls_namespace="api",
    docs_url=None,
    parser=StrictJson(),
)
# A name may hold a slash, so the routes that end in one come last.
for module in (
    mining,
    querying,
    portability,
    profiles,
    downloads,
    exchange,
    codelets,
    jobs,
    programs,
    accounts,
):
    api.add_router("", module.router, tags=[module.__name__.rpartition(".")[2]])


def _error(status: int, message: str) -> HttpResponse:
    return JsonResponse({"error": message}, status=status)


@api.exception_handler(AuthenticationError)
def _no_token(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    return _error(401, NO_TOKEN)


@api.exception_handler(ValidationError)
def _malformed(request: HttpRequest, error: ValidationError) -> HttpResponse:
    faults = []
    for fault in error.errors[:FAULTS_SHOWN]:
        part, *place = fault["loc"]
        field = ".".join(map(str, place[1:] if part == "body" and len(place) > 1 else place))
        problem = fault["msg"].removeprefix("Value error, ").rstrip(".")
        if part == "file" and field in request.POST:
            problem = f"it came as text. With curl, put @ before the name: -F {field}=@FILE"
        faults.append(f'The {part} field "{field}": {problem[:1].lower()}{problem[1:]}.')
    return _error(400, " ".join(faults))


@api.exception_handler(HttpError)
def _other(request: HttpRequest, error: HttpError) -> HttpResponse:
    reason = f": {error.__cause__}." if isinstance(error.__cause__, ValueError) else ""
    return _error(error.status_code, f"{error}{reason}")
