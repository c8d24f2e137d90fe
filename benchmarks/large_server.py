"""Times the pages of a server on the repository in CTI_HOME, which crowd.py has filled.

It adds codelets and jobs to that repository.
"""

import argparse
import contextlib
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np

from benchmarks import rig
from cti.workflows.opening import open_repository

CLIENTS, CLIENT_SECONDS = 20, 30
WORDS = ("sum", "stencil", "matrix", "opencl", "heat plate", "fortran", "nothing-like-this")
MEMBER = "member3"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=100, help="Of each kind")
    options = parser.parse_args()
    open_repository()
    from cti.repository import models

    print(f"{models.Codelet.objects.count():,} codelets, {models.Trial.objects.count():,} trials")
    token = rig.cti("token", "--user", MEMBER)["token"]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CTI_CACHE"] = f"{folder}/cache"
        _time_pages(token, options.requests)
        _crowd_in(token, Path(shutil.make_archive(f"{folder}/scale", "zip", rig.SCALE)))


def _time_pages(token: str, count: int) -> None:
    chance, names = random.Random(0), _names()
    some = chance.sample(names, min(count, len(names)))
    pages = [f"/?page={chance.randint(1, len(names) // 60 + 1)}" for _ in range(count)]
    hints = [f"/api/v1/codelets/{name}/hints" for name in some]
    with _serving(token, "--no-worker") as client:
        _report("browse", client, pages)
        _report("search", client, [f"/?q={chance.choice(WORDS)}" for _ in range(count)])
        _report("hints, never parsed on this machine", client, hints)
    with _serving(token, "--no-worker") as client:  # Its memory is empty, as after a worker's job.
        _report("hints", client, hints)
        _report("codelet page", client, [f"/codelets/{name}/" for name in some])


def _report(kind: str, client: httpx.Client, paths: Sequence[str]) -> None:
    seconds = [client.get(path).raise_for_status().elapsed.total_seconds() for path in paths]
    median, high = 1000 * np.percentile(seconds, [50, 95])
    queries = max(_queries(path, client.headers["Authorization"]) for path in paths[:5])
    print(f"  {kind}: median {median:.0f} ms, 95th {high:.0f} ms, {queries} queries", flush=True)


def _queries(path: str, authorization: str) -> int:
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as made:
        Client(headers={"Host": "localhost", "Authorization": authorization}).get(path)
    return len(made)


def _crowd_in(token: str, bundle: Path) -> None:
    """They read and write with no pause, while the server's worker does their jobs."""
    names, end = _names(), time.monotonic() + CLIENT_SECONDS
    with _serving(token) as client:

        def visit(seed: int) -> list[int]:
            chance, statuses = random.Random(seed), []
            requests: list[Callable[[str], httpx.Response]] = [
                lambda _: client.get("/", params={"q": chance.choice(WORDS)}),
                lambda name: client.get(f"/codelets/{name}/"),
                lambda name: client.get(f"/api/v1/codelets/{name}/hints"),
                lambda name: client.post("/api/v1/jobs", json={"kind": "run", "codelet": name}),
                lambda _: client.post(
                    "/api/v1/codelets", files={"bundle": ("scale.zip", bundle.read_bytes())}
                ),
                lambda _: client.get("/jobs/"),
            ]
            while time.monotonic() < end:
                statuses.append(chance.choice(requests)(chance.choice(names)).status_code)
            return statuses

        with ThreadPoolExecutor(CLIENTS) as pool:
            counts = Counter(status for some in pool.map(visit, range(CLIENTS)) for status in some)
        done = client.get("/api/v1/jobs", params={"state": "done"}).json()["count"]
    print(f"  {CLIENTS} clients for {CLIENT_SECONDS} s: statuses {dict(counts)}, {done} jobs done")


def _names() -> list[str]:
    from cti.repository import accounts, naming

    return list(naming.addresses(accounts.member(MEMBER)).values())


@contextlib.contextmanager
def _serving(token: str, *words: str) -> Iterator[httpx.Client]:
    command = [*rig.CTI, "serve", "--port", "0", "--json", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            url, headers = (
                json.loads(server.stdout.readline())["url"],
                {"Authorization": f"Bearer {token}"},
            )
            with httpx.Client(
                base_url=url, headers=headers, timeout=300, trust_env=False
            ) as client:
                client.get("/health/")
                yield client
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
