"""Signing in and out."""

from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from cti.repository import tokens
from cti.web import access
from cti.web.middleware import BAD_TOKEN

OLD_LINK = "That link is not this server's. Each start of `cti serve` prints a new one."


@require_http_methods(["GET", "HEAD", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        user, problem = tokens.holder(request.POST.get("token", "").strip()), BAD_TOKEN
    elif "key" in request.GET:
        user, problem = access.owner_with(request.GET["key"]), OLD_LINK
    else:
        return render(request, "sign_in.html")
    if user is None:
        return access.ask_to_sign_in(request, problem)
    auth.login(request, user)
    return redirect("browse")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("browse")
