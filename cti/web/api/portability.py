"""A codelet's portability."""

from typing import Annotated, Any, Literal

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from cti.repository import codelets
from cti.web import access
from cti.web.api.common import TOKEN_OR_NONE, answers
from cti.workflows.reports import Json
from cti.workflows.searches import portability

router = Router(auth=TOKEN_OR_NONE)


class Among(Schema):
    device: Annotated[list[str], Field(description="By default, all that have trials")] = []  # noqa: RUF012
    cache: Literal["warm", "cold"] = "warm"


@router.get("/codelets/{path:name}/portability", response=answers(dict[str, Any]))
def study(request: HttpRequest, name: str, among: Query[Among]) -> Json:
    """As `cti portability --json`, from what is stored. A job of the kind `gaps` runs the rest."""
    row = codelets.find(access.viewer(request), name)
    chosen = portability.device_names(row, among.device, "device")
    return portability.report(portability.study(row, chosen, cold=among.cache == "cold"))
