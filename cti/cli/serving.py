"""Commands for the web UI, its API and its jobs."""

import contextlib
import os
import platform
import signal
import sys
from collections.abc import Iterator
from typing import Annotated

from typer import Option

from cti.cli import console, options
from cti.errors import CtiError, UnconfinedError
from cti.workflows.opening import database
from cti.workflows.progress import Progress


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in; set CTI_URL.")] = "127.0.0.1",
    with_worker: Annotated[
        bool, Option("--worker/--no-worker", help="Without one, jobs wait for `cti worker`.")
    ] = True,
    as_json: options.Json = False,
) -> None:
    """Serve the web UI and the API, with a worker."""
    with console.repository():
        from cti.web.server import Server
        from cti.workflows.jobs import fleet
        from cti.workflows.jobs.worker import Worker

        server = Server(host, port)
        working: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
        try:
            fleet.confines_arrivals()
        except UnconfinedError as error:
            console.warn(error)
        else:
            working = Worker(progress=_Lines()) if with_worker else working
    with _until_stopped(), working:
        if as_json:
            console.print_json({"url": server.url, "sign_in": server.sign_in_url})
        else:
            invitation = " Open this link to sign in;" * bool(server.sign_in_url)
            console.say(f"CTI is serving.{invitation} Ctrl-C stops the server.")
            console.say(server.sign_in_url or server.url, "bold")
        sys.stdout.flush()
        server.run()


def worker(
    device: options.Devices = None,
    check: Annotated[
        bool, Option("--check", help="Only tell whether a worker on this host is alive.")
    ] = False,
) -> None:
    """Work on the jobs that the web UI and the API queue, until stopped."""
    if check:
        console.say(f"Alive: {', '.join(_alive_here())}.")
        return
    with console.repository():
        from cti.workflows.jobs.worker import Worker

        working = Worker(device or (), _Lines())
    with _until_stopped(), working:
        offered = ", ".join(offer.device.id for offer in working.offers)
        console.warn(f"Waiting for jobs on {offered}. Ctrl-C stops the worker.", "dim")
        while True:
            signal.pause()


def _alive_here() -> list[str]:
    with database("look for workers"):
        from cti.repository import schema, workers

        here = workers.known().filter(workers.ALIVE, host=platform.node())
        if schema.is_current() and (names := [one.name for one in here]):
            return names
    raise CtiError(f"No worker on {platform.node()} is alive. `cti worker` starts one.")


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
