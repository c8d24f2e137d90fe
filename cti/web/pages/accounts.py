"""Signing in and out."""

from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from cti.web import access

OLD_LINK = "That link is not this server's. Each start of `cti serve` prints a new one."
NO_MATCH = "That name and password do not match."


@require_http_methods(["GET", "HEAD", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    typed = request.POST
    if typed.get("token"):
        problem = "" if access.sign_in_with_token(request, typed["token"]) else access.BAD_TOKEN
    elif request.method == "POST":
        given = typed.get("username", ""), typed.get("password", "")
        problem = "" if access.sign_in_with_password(request, *given) else NO_MATCH
    elif "key" in request.GET:
        problem = "" if access.sign_in_with_key(request, request.GET["key"]) else OLD_LINK
    else:
        return render(request, "sign_in.html")
    return access.ask_to_sign_in(request, problem) if problem else redirect("browse")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("browse")
