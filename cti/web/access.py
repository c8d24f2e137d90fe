"""Who is asking, and the three ways to sign in: a password, a token, and the owner's link."""

import functools
import math
import secrets
import unicodedata
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.encoding import iri_to_uri
from django.utils.http import url_has_allowed_host_and_scheme

from cti.repository import accounts, models, tokens
from cti.repository.models.fields import storable
from cti.repository.throttle import Rate

P = ParamSpec("P")
T = TypeVar("T")

OWNER_KEY = secrets.token_urlsafe(24)
"""The secret in the sign-in link. It is kept nowhere, so the link dies with the server."""
GET_A_TOKEN = "The administrator gives you one, with `cti token --user NAME` on the server."
BAD_TOKEN = f"That is not a token of this repository. {GET_A_TOKEN}"
FAILURES_FOR_A_NAME = Rate("failed sign-ins for that name", 10, minutes=15)
FAILURES_FROM_AN_ADDRESS = Rate("failed sign-ins from your address", 30, minutes=15)
MEMBERS_QUERIES = Rate("seconds spent on your queries", settings.QUERY_SECONDS, minutes=10)
STRANGERS_QUERIES = Rate(
    "seconds spent on queries without signing in", math.ceil(settings.QUERY_SECONDS / 5), minutes=10
)
SESSIONS_TOKEN = "token"
MAX_ADDRESS_CHARACTERS = 2000


def viewer(request: HttpRequest) -> User | None:
    """By token or by session; None is a stranger."""
    return request.user if isinstance(request.user, User) else None


def bearer(request: HttpRequest) -> User | None:
    scheme, _, text = request.headers.get("Authorization", "").partition(" ")
    token = tokens.find(text.strip()) if scheme.lower() == "bearer" else None
    return token.user if token else None


def sign_in_with_password(request: HttpRequest, name: str, password: str) -> bool:
    """Raises TooOftenError. A name that nobody has is counted like any other."""
    name = storable(unicodedata.normalize("NFKC", name.strip()))
    tallies = [
        FAILURES_FROM_AN_ADDRESS.count(request.META.get("REMOTE_ADDR")),
        FAILURES_FOR_A_NAME.count(name.casefold()),
    ]
    if user := auth.authenticate(request, username=name, password=password):
        auth.login(request, user)
        request.session.pop(SESSIONS_TOKEN, None)
        for tally in tallies:
            tally.delete()
    return user is not None


def sign_in_with_token(request: HttpRequest, text: str) -> bool:
    """Raises TooOftenError."""
    tally = FAILURES_FROM_AN_ADDRESS.count(request.META.get("REMOTE_ADDR"))
    if token := tokens.find(text.strip()):
        auth.login(request, token.user)
        request.session[SESSIONS_TOKEN] = token.id
        tally.delete()
    return token is not None


def sign_in_with_key(request: HttpRequest, key: str) -> bool:
    if is_right := secrets.compare_digest(key.encode(errors="replace"), OWNER_KEY.encode()):
        auth.login(request, accounts.owner())
    return is_right


def has_password(user: User) -> bool:
    return bool(user.password) and user.has_usable_password()


def knows_password(user: User, password: str) -> bool:
    """Raises TooOftenError. An open session is no way around the limit on guesses."""
    tally = FAILURES_FOR_A_NAME.count(user.username.casefold())
    if is_right := user.check_password(password):
        tally.delete()
    return is_right


def change_password(request: HttpRequest, user: User, password: str) -> None:
    """Only this session goes on, and no longer depends on the token that it began with."""
    accounts.set_password(user, password)
    auth.update_session_auth_hash(request, user)
    request.session.pop(SESSIONS_TOKEN, None)


def began_with_a_revoked_token(request: HttpRequest) -> bool:
    key = request.session.get(SESSIONS_TOKEN)
    return key is not None and not models.Token.objects.filter(id=key).exists()


def signed_in(
    view: Callable[Concatenate[HttpRequest, User, P], HttpResponse],
) -> Callable[Concatenate[HttpRequest, P], HttpResponse]:
    """Passes the view its user. A stranger is shown how to sign in."""

    @functools.wraps(view)
    def guarded(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponse:
        if user := viewer(request):
            return view(request, user, *args, **kwargs)
        return ask_to_sign_in(request)

    return guarded


def rationed(
    view: Callable[Concatenate[HttpRequest, P], T],
) -> Callable[Concatenate[HttpRequest, P], T]:
    """For a view that reads the whole repository. Its time counts against whoever asks."""

    @functools.wraps(view)
    def timed(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> T:
        user, address = viewer(request), request.META.get("REMOTE_ADDR")
        with MEMBERS_QUERIES.timing(user.id) if user else STRANGERS_QUERIES.timing(address):
            return view(request, *args, **kwargs)

    return timed


def way_back(request: HttpRequest) -> str:
    """The page of this server to go on to after signing in, if there is one."""
    if request.path == reverse("sign-in"):
        path = request.POST.get("next") or request.GET.get("next", "")
    elif request.method == "POST":  # What a form was sent to may be no page.
        path = _own_path(request, request.headers.get("Referer", ""))
    else:
        path = request.get_full_path()
    path = iri_to_uri(storable(path))
    is_local = path.startswith("/") and url_has_allowed_host_and_scheme(path, allowed_hosts=None)
    return path if is_local and len(path) <= MAX_ADDRESS_CHARACTERS else ""


def sign_in_page(request: HttpRequest, problem: str = "", status: int = 200) -> HttpResponse:
    context = {
        "problem": problem,
        "next": way_back(request),
        "has_link": settings.ADDRESS is None,
        "username": request.POST.get("username", "") if request.path == reverse("sign-in") else "",
    }
    return render(request, "sign_in.html", context, status=status)


def ask_to_sign_in(request: HttpRequest, problem: str = "") -> HttpResponse:
    response = sign_in_page(request, problem, 401)
    response["WWW-Authenticate"] = "Bearer"
    return response


def _own_path(request: HttpRequest, url: str) -> str:
    if not url_has_allowed_host_and_scheme(url, request.get_host()):
        return ""
    return urlsplit(url)._replace(scheme="", netloc="").geturl()
