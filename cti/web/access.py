"""Who is asking."""

import functools
import secrets
from collections.abc import Callable
from typing import Concatenate, ParamSpec

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from cti.repository import models, tokens

P = ParamSpec("P")

OWNER_KEY = secrets.token_urlsafe(24)
"""The secret in the sign-in link. It is kept nowhere, so the link dies with the server."""


def viewer(request: HttpRequest) -> User | None:
    """By token or by session; None is a stranger."""
    return request.user if isinstance(request.user, User) else None


def bearer(request: HttpRequest) -> User | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return tokens.holder(token.strip()) if scheme.lower() == "bearer" else None


def owner_with(key: str) -> User | None:
    is_right = secrets.compare_digest(key.encode(errors="replace"), OWNER_KEY.encode())
    return models.Installation.objects.get().owner if is_right else None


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


def ask_to_sign_in(request: HttpRequest, problem: str = "") -> HttpResponse:
    response = render(request, "sign_in.html", {"problem": problem}, status=401)
    response["WWW-Authenticate"] = "Bearer"
    return response
