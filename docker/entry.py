#!/usr/bin/env python3
"""The image's entry point.

web [OPTION]...      The server, once the database answers.
worker [OPTION]...   A worker, once the database answers.
health web [PORT]    Exits with 0 if this container's server is well.
health worker        The same for its worker.

Anything else is a `cti` command.
"""

import http.client
import os
import sys
import time
from typing import NoReturn

PORT = "8000"
PATIENCE_SECONDS = 120


def main(words: list[str]) -> None:
    match words:
        case ["web", *options]:
            wait_for_the_database()
            become("serve", "--host", "0.0.0.0", "--port", PORT, "--no-worker", *options)
        case ["worker", *options]:
            wait_for_the_database()
            become("worker", *options)
        case ["health", "web"]:
            ask_the_server(PORT)
        case ["health", "web", port] if port.isdecimal():
            ask_the_server(port)
        case ["health", "worker"]:
            become("worker", "--check")
        case ["health", *_]:
            print("Write `health web [PORT]` or `health worker`.", file=sys.stderr)
            sys.exit(2)
        case _:
            become(*words)


def become(*words: str) -> NoReturn:
    os.execvp("cti", ["cti", *words])


def wait_for_the_database() -> None:
    """After a reboot, Docker starts containers in any order. CTI itself waits for Redis."""
    if not (url := os.environ.get("CTI_DATABASE_URL", "").strip()):
        return
    import psycopg

    deadline, told = time.monotonic() + PATIENCE_SECONDS, ""
    while time.monotonic() < deadline:
        try:
            psycopg.connect(url, connect_timeout=5).close()
            return
        except psycopg.ProgrammingError:  # `cti` explains a bad URL without showing its password.
            return
        except psycopg.OperationalError as error:
            if (reason := str(error).partition("\n")[0]) != told:
                print(f"Waiting for the database: {(told := reason)}", file=sys.stderr)
            time.sleep(0.5)
    sys.exit(f"The database did not answer in {PATIENCE_SECONDS} s. Check CTI_DATABASE_URL.")


def ask_the_server(port: str) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", int(port), timeout=10)
    try:
        connection.request("GET", "/health/")
        status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"The server does not answer on port {port}: {error}")
    if status != 200:
        sys.exit(f"The server answers /health/ with {status}.")


if __name__ == "__main__":
    main(sys.argv[1:])
