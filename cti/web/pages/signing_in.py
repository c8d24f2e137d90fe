"""Signing in and out."""

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_POST

from cti.errors import TooOftenError
from cti.repository import accounts
from cti.web import access

OLD_LINK = "That link is not this server's. Each start of `cti serve` prints a new one."
NO_MATCH = "That name and password do not match. A token goes in its own field, without a name."


@require_http_methods(["GET", "HEAD", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    if request.method != "POST" and "key" not in request.GET:
        return access.sign_in_page(request)
    try:
        problem = _attempt(request)
    except TooOftenError as error:
        response = access.sign_in_page(request, str(error), 429)
        response["Retry-After"] = error.wait_seconds
        return response
    if problem:
        return access.ask_to_sign_in(request, problem)
    if back := access.way_back(request):
        return HttpResponseRedirect(back)
    return redirect("account" if _needs_password(request) else "browse")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("browse")


def _attempt(request: HttpRequest) -> str:
    """What went wrong, if anything did."""
    typed = request.POST
    if typed.get("token"):
        return "" if access.sign_in_with_token(request, typed["token"]) else access.BAD_TOKEN
    if request.method == "POST":
        given = typed.get("username", ""), typed.get("password", "")
        return "" if access.sign_in_with_password(request, *given) else NO_MATCH
    return "" if access.sign_in_with_key(request, request.GET["key"]) else OLD_LINK


def _needs_password(request: HttpRequest) -> bool:
    """Whoever has the printed link can do without."""
    user = access.viewer(request)
    has_link = settings.ADDRESS is None and user == accounts.owner()
    return user is not None and not has_link and not access.has_password(user)
