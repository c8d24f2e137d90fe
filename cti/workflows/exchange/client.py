"""Calling a server's API. Whatever it answers is data, and is checked like any other input."""

import contextlib
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from cti.errors import CtiError, InputError
from cti.workflows.exchange.remotes import Remote

T = TypeVar("T")

TIMEOUT = httpx.Timeout(300, connect=10)


class Listed(BaseModel, extra="allow"):
    name: str
    owner: str
    language: str | None
    description: str


class Listing(BaseModel):
    """A page of a server's codelets."""

    items: list[Listed]
    count: int


class Client:
    def __init__(self, remote: Remote) -> None:
        self.name, self._url = remote.name, remote.url
        self._http = httpx.Client(
            base_url=f"{remote.url}/api/v1",
            headers={"Authorization": f"Bearer {remote.token}"} if remote.token else {},
            timeout=TIMEOUT,
            trust_env=not remote.is_local,
        )

    def ask(self, kind: type[T], method: str, path: str, **request: Any) -> T:
        with self.stream(method, path, **request) as response:
            content = response.read()
        try:
            return TypeAdapter(kind).validate_json(content)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "its answer"
            raise CtiError(
                f"{self._url} answers unlike this version of CTI ({place}: {first['msg']}). "
                "Check the address, or upgrade the older of the two."
            ) from None

    @contextlib.contextmanager
    def stream(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, quote(path), **request) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise CtiError(f"{self.name}: {self._url} cannot be reached: {error}") from None

    def close(self) -> None:
        self._http.close()

    def _refusal(self, response: httpx.Response) -> CtiError:
        try:
            response.read()
            message = str(response.json()["error"])
        except (ValueError, KeyError, TypeError):
            message = f"{self._url} answers {response.status_code} {response.reason_phrase}."
        if response.has_redirect_location:
            message = f"It has moved to {response.headers['Location'].partition('/api/')[0]}."
        if response.status_code == httpx.codes.UNAUTHORIZED:
            message = (
                "It wants a valid token, and yours is missing, wrong or revoked. "
                f"Make one on {self._url}/account/, and give it to `cti remote add`."
            )
        return (CtiError if response.is_server_error else InputError)(f"{self.name}: {message}")
