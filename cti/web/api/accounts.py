"""Your account and its tokens."""

from datetime import datetime
from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema, Status

from cti.errors import ForbiddenError
from cti.repository import accounts, tokens
from cti.web import access
from cti.web.api.common import TOKEN, Page, Paging, answers, member
from cti.workflows import reports
from cti.workflows.reports import Json

router = Router(auth=TOKEN)


class Account(Schema):
    name: str
    groups: list[str]


class Password(Schema):
    password: str
    present: Annotated[str, Field(description="Needed if you have one")] = ""


class Label(Schema):
    label: str = ""


class TokenFacts(Label):
    id: int
    created: datetime
    used: datetime | None


@router.get("/account", response=answers(Account))
def show_account(request: HttpRequest) -> Json:
    return reports.member(member(request))


@router.put("/account/password", response=answers(None, 204))
def set_password(request: HttpRequest, new: Password) -> Any:
    """It ends all your sessions."""
    user = member(request)
    if access.has_password(user) and not access.knows_password(user, new.present):
        raise ForbiddenError("That is not your present password.")
    accounts.set_password(user, new.password)
    return Status(204, None)


@router.get("/tokens", response=answers(Page[TokenFacts]))
def list_tokens(request: HttpRequest, paging: Query[Paging]) -> Json:
    return paging.of(request, member(request).tokens.order_by("id"), reports.token)


@router.post("/tokens", response=answers(dict[str, str], 201))
def make_token(request: HttpRequest, new: Label) -> Any:
    """The `token` is shown only this once."""
    return Status(201, {"token": tokens.issue(member(request), new.label)})


@router.delete("/tokens/{int:key}", response=answers(None, 204))
def revoke_token(request: HttpRequest, key: int) -> Any:
    tokens.revoke(member(request), key)
    return Status(204, None)
