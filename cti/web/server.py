"""The HTTP server, on loopback."""

import errno
import socket

from django.conf import settings
from django.urls import reverse
from waitress.server import create_server

from cti.errors import InputError
from cti.web import access, wsgi

HOST = "127.0.0.1"
THREADS = 8


class Server:
    """It listens from the moment that it is made, so its address can be handed out at once."""

    def __init__(self, port: int) -> None:
        listener = _listen(port)
        self.url = f"http://{HOST}:{listener.getsockname()[1]}"
        self.sign_in_url = f"{self.url}{reverse('sign-in')}?key={access.OWNER_KEY}"
        self._server = create_server(
            wsgi.application,
            sockets=[listener],
            threads=THREADS,
            ident="CTI",
            max_request_body_size=settings.MAX_UPLOAD_BYTES,
            recv_bytes=1 << 20,
            asyncore_use_poll=True,
        )

    def run(self) -> None:
        """Until KeyboardInterrupt."""
        self._server.run()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        problem = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise InputError(
            f"--port: port {port} {problem}. Choose another, or --port 0 for any free one."
        ) from None
