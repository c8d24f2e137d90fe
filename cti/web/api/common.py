"""What the routes share: who asks, paging, and the shape of an error."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar, cast

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Schema
from ninja.security import HttpBearer
from pydantic import BaseModel, ConfigDict

from cti.errors import InputError, did_you_mean
from cti.web import access

T = TypeVar("T")

MAX_PER_PAGE = 1000


class Error(Schema):
    error: str


class Token(HttpBearer):
    """A session would not do: another site can make a browser send that."""

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        return access.viewer(request)  # The middleware has looked it up.


TOKEN = Token()
TOKEN_OR_NONE = (TOKEN, lambda request: True)
REFUSALS = frozenset({400, 401, 403, 404, 413, 429, 503})


def answers(kind: object, status: int = 200) -> dict[Any, Any]:
    return {status: kind, REFUSALS: Error}


class Strict(BaseModel):
    """A misspelt field must not pass for one that was left out."""

    model_config = ConfigDict(extra="forbid")


def require_known(request: HttpRequest, fields: type[Schema], *files: str) -> None:
    """The same for a form, of which a schema is given only its own fields."""
    known = [*files, *(field.alias or name for name, field in fields.model_fields.items())]
    for name in sorted({*request.POST, *request.FILES} - {*known}):
        advice = did_you_mean(name, known) or f" It has {', '.join(known)}."
        raise InputError(f'This route has no field "{name[:100]}".{advice}')


def member(request: HttpRequest) -> User:
    """On a route that needs a token."""
    return cast(User, request.user)


class Paging(Schema):
    page: Annotated[int, Field(ge=1, le=10**9)] = 1
    per_page: Annotated[int, Field(ge=1, le=MAX_PER_PAGE)] = 100

    def of(
        self,
        request: HttpRequest,
        rows: "QuerySet[Any] | Sequence[Any]",
        show: Callable[[Any], object],
    ) -> dict[str, object]:
        count = rows.count() if isinstance(rows, QuerySet) else len(rows)
        end, query = self.page * self.per_page, request.GET.copy()
        query["page"] = str(self.page + 1)
        return {
            "items": [show(row) for row in rows[end - self.per_page : end]],
            "count": count,
            "next": f"{request.build_absolute_uri(request.path)}?{query.urlencode()}"
            if end < count
            else None,
        }


class Page(Schema, Generic[T]):
    items: list[T]
    count: Annotated[int, Field(description="On all pages together")]
    next: Annotated[str | None, Field(description="The address of the next page")]
