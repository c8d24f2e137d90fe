"""The HTTP server."""

import contextlib
import errno
import json
import socket
import threading
import time
from typing import Any, cast

from django.conf import settings
from django.db import DatabaseError, connection
from django.urls import reverse
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask

from cti.errors import InputError
from cti.web import access, wsgi
from cti.workflows.hints import recall

LOOPBACK = "127.0.0.1"
THREADS = 8
LINGER_SECONDS = 30
BEHIND_A_PROXY: dict[str, Any] = {
    "trusted_proxy": "*",
    "trusted_proxy_count": 1,
    "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
}


class Server:
    """It listens from the moment that it is made, so its address can be handed out at once."""

    def __init__(self, host: str, port: int) -> None:
        address = settings.ADDRESS
        if address is None and host not in (LOOPBACK, "localhost"):
            raise InputError(
                f"--host {host} lets other machines in. Set CTI_URL to the address that people "
                "will open, such as https://cti.example.org."
            )
        listener = _listen(host, port)
        self.url = address.origin if address else f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        self.sign_in_url = (
            None if address else f"{self.url}{reverse('sign-in')}?key={access.OWNER_KEY}"
        )
        """A shared server has none, since its output goes to a log."""
        server: Any = create_server(
            wsgi.application,
            sockets=[listener],
            threads=THREADS,
            ident="CTI",
            max_request_body_size=settings.MAX_UPLOAD_BYTES,
            recv_bytes=1 << 20,
            connection_limit=500,
            asyncore_use_poll=True,
            **(BEHIND_A_PROXY if address and address.is_secure else {}),
        )
        server.channel_class = _Channel
        self._server = server

    def run(self) -> None:
        """Until KeyboardInterrupt."""
        threading.Thread(target=_warm_up, daemon=True).start()
        self._server.run()


class _Refusal(ErrorTask):
    """Of a request that never reaches Django, in the same format."""

    def execute(self) -> None:
        error = cast(Any, self.request).error
        message = f"{error.reason}: {error.body}"
        if error.code == 413:
            most = settings.MAX_UPLOAD_BYTES // 10**6
            message = f"The upload is over {most:,} MB, which is this server's limit."
            threading.Thread(target=_linger, args=[self.channel.socket.dup()], daemon=True).start()  # type: ignore[union-attr]
        body = json.dumps({"error": message}).encode()
        self.status, self.content_length = f"{error.code} {error.reason}", len(body)
        self.response_headers = [("Content-Type", "application/json")]
        self.set_close_on_finish()
        self.write(body)


class _Channel(HTTPChannel):
    error_task_class = _Refusal

    def send_continue(self) -> None:
        """Waitress would ask for a body that it has refused already."""
        if not (self.request and self.request.error):
            super().send_continue()


def _warm_up() -> None:
    """Reading the features of 10,000 codelets takes a second, which no visitor should wait."""
    with contextlib.closing(connection), contextlib.suppress(DatabaseError):
        recall.known_to(None)


def _linger(sender: socket.socket) -> None:
    """Most clients read no answer until they have sent all, and would see only a broken pipe."""
    end = time.monotonic() + LINGER_SECONDS
    with sender, contextlib.suppress(OSError):
        while time.monotonic() < end:
            try:
                if not sender.recv(1 << 20):
                    return
            except BlockingIOError:
                time.sleep(0.005)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise InputError(f'--host: "{host}" is no address of this machine.') from None
        problem = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise InputError(
            f"--port: port {port} {problem}. Choose another, or --port 0 for any free one."
        ) from None
