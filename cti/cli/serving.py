"""Commands for the web UI, its API and its jobs."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from typing import Annotated

from typer import Option

from cti.cli import console, options
from cti.workflows.progress import Progress


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    with_worker: Annotated[
        bool, Option("--worker/--no-worker", help="Without one, jobs wait for `cti worker`.")
    ] = True,
    as_json: options.Json = False,
) -> None:
    """Serve the web UI and the API on this machine alone, with a worker."""
    with console.repository():
        from cti.web.server import Server
        from cti.workflows.worker import Worker

        server = Server(port)
    with _until_stopped(), Worker(_Lines()) if with_worker else contextlib.nullcontext():
        if as_json:
            console.print_json({"url": server.url, "sign_in": server.sign_in_url})
        else:
            console.say("CTI is serving. Open this link to sign in; Ctrl-C stops the server.")
            console.say(server.sign_in_url, "bold")
        sys.stdout.flush()
        server.run()


def worker() -> None:
    """Work on the jobs that the web UI and the API queue, until stopped."""
    with console.repository():
        from cti.workflows.worker import Worker
    with _until_stopped(), Worker(_Lines()):
        console.warn("Waiting for jobs. Ctrl-C stops the worker.", "dim")
        while True:
            signal.pause()


def token(as_json: options.Json = False) -> None:
    """Make an API token for the repository's owner. It is shown only this once."""
    with console.repository() as (owner, _):
        from cti.repository import tokens

        made = tokens.issue(owner)
    if as_json:
        console.print_json({"token": made})
    else:
        console.say(made)


class _Lines(Progress):
    def say(self, message: str) -> None:
        if console.err.is_terminal:  # A pipe that nobody reads would fill, and stall the worker.
            console.warn(message, "dim")


@contextlib.contextmanager
def _until_stopped() -> Iterator[None]:
    """Being stopped is how a server ends well. A shell's `&` would have SIGINT ignored."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        yield
    # The job is back in the queue. An orderly exit would first wait for its threads.
    os._exit(0)
