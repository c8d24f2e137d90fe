"""A member's own page: their groups, password and tokens."""

from django.conf import settings
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from cti.errors import InputError, TooOftenError
from cti.repository import tokens
from cti.web import access
from cti.web.forms.account import PasswordForm, TokenForm

PER_PAGE = 20


@require_safe
@access.signed_in
def page(request: HttpRequest, user: User) -> HttpResponse:
    return _page(request, user)


@require_http_methods(["GET", "HEAD", "POST"])
@access.signed_in
def password(request: HttpRequest, user: User) -> HttpResponse:
    if request.method != "POST":
        return redirect("account")
    form = PasswordForm(user, request.POST)
    try:
        if form.is_valid():
            access.change_password(request, user, form.cleaned_data["password"])
            return redirect(reverse("account", query={"saved": "password"}))
    except TooOftenError as error:
        form.add_error("present", str(error))
        return _page(request, user, 429, password_form=form)
    except InputError as error:
        form.add_error("password", str(error))
    return _page(request, user, 400, password_form=form)


@require_http_methods(["GET", "HEAD", "POST"])
@access.signed_in
def make_token(request: HttpRequest, user: User) -> HttpResponse:
    """It answers with the page itself: to survive a redirect, the token would have to be stored."""
    if request.method != "POST":
        return redirect("account")
    if not (form := TokenForm(request.POST)).is_valid():
        return _page(request, user, 400, token_form=form)
    response = _page(request, user, new_token=tokens.issue(user, form.cleaned_data["label"]))
    response["Cache-Control"] = "no-store"
    return response


@require_POST
@access.signed_in
def revoke_token(request: HttpRequest, user: User, key: int) -> HttpResponse:
    tokens.revoke(user, key)
    return redirect(reverse("account", fragment="tokens"))


def _page(request: HttpRequest, user: User, status: int = 200, **more: object) -> HttpResponse:
    address = settings.ADDRESS
    context = {
        "groups": user.groups.order_by("name"),
        "has_password": access.has_password(user),
        "password_form": PasswordForm(user),
        "token_form": TokenForm(),
        "page": Paginator(user.tokens.order_by("-id"), PER_PAGE).get_page(request.GET.get("page")),
        "sessions_token": request.session.get(access.SESSIONS_TOKEN),
        "origin": address.origin if address else request.build_absolute_uri("/").rstrip("/"),
    }
    return render(request, "account.html", context | more, status=status)
