"""Calling a server's API. Whatever it answers is data, and is checked like any other input."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import quote, unquote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from cti.errors import CtiError, InputError
from cti.workflows.exchange.remotes import Remote

T = TypeVar("T")

TIMEOUT = httpx.Timeout(300, connect=10)
LOCAL_TIMEOUT = httpx.Timeout(300, connect=3)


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
        self.name, self._url, self._is_local = remote.name, remote.url, remote.is_local
        self._http = httpx.Client(
            base_url=f"{remote.url}/api/v1",
            headers={"Authorization": f"Bearer {remote.token}"} if remote.token else {},
            timeout=LOCAL_TIMEOUT if remote.is_local else TIMEOUT,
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
            raise CtiError(
                f"{self.name}: {self._url} cannot be reached: {self._cause(error)}"
            ) from None

    def address_of(self, typed: str) -> str:
        """OWNER/NAME, from a name or the address of a codelet's page."""
        name = unquote(typed.removeprefix(f"{self._url}/codelets/")).strip("/")
        if "://" in name:
            raise InputError(f"{typed} is no codelet's page on {self.name}. Give OWNER/NAME.")
        if "/" in name:
            return name
        found = self.ask(Listed, "GET", f"/codelets/{name}")
        return f"{found.owner}/{found.name}"

    def page_of(self, address: str) -> str:
        return f"{self._url}/codelets/{quote(address)}/"

    def close(self) -> None:
        self._http.close()

    def _cause(self, error: Exception) -> str:
        """In words, without the numbers that the system and OpenSSL add."""
        said = re.sub(r"\[[^]]*\] |\(?_ssl\.c:\d+[:)]", "", str(error)).strip(" .") or "no answer"
        if "certificate" in said:
            return f"{said}. If your lab signs its own, name that file in SSL_CERT_FILE."
        if "_ssl.c" in str(error):
            plain = self._url.replace("https:", "http:", 1)
            return f"it does not answer in HTTPS. Without a TLS proxy, its address is {plain}"
        way = "any ssh tunnel to it is open" if self._is_local else "the address is right"
        return f"{said}. Check that `cti serve` is running, and that {way}."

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
                f"Ask its administrator for one, or make one on {self._url}/account/, "
                "and give it to `cti remote add`."
            )
        return (CtiError if response.is_server_error else InputError)(f"{self.name}: {message}")
