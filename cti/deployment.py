"""The few environment variables that turn one person's repository into a lab's server."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cti import host, installation
from cti.errors import InputError


@dataclass(frozen=True)
class Address:
    """Where other machines reach the server."""

    origin: str
    host: str
    is_secure: bool


def address() -> Address | None:
    if not (url := os.environ.get("CTI_URL", "").strip()):
        return None
    try:
        parts = urlsplit(url)
        is_plain = parts.port != 0 and parts.path in ("", "/") and not parts.username
        if is_plain and parts.scheme in ("http", "https") and (name := parts.hostname):
            origin = f"{parts.scheme}://{parts.netloc.lower()}"
            return Address(origin, f"[{name}]" if ":" in name else name, parts.scheme == "https")
    except ValueError:
        pass
    raise InputError(f'CTI_URL is "{url}". Set it like https://cti.example.org, with no path.')


def database(home: Path) -> dict[str, Any]:
    if not (url := os.environ.get("CTI_DATABASE_URL", "").strip()):
        return _sqlite(home / "cti.sqlite3")
    # The URL holds a password, so no message repeats it.
    advice = "CTI_DATABASE_URL must be like postgresql://USER:PASSWORD@HOST/NAME, percent-encoded."
    if not url.startswith(("postgres://", "postgresql://")):
        raise InputError(f"{advice} Without it, CTI uses SQLite.")
    installation.require("postgres", "psycopg", "dj_database_url", needed_by="CTI_DATABASE_URL")
    import dj_database_url

    try:
        found = dict(dj_database_url.parse(url, conn_max_age=60, conn_health_checks=True))
    except ValueError:
        raise InputError(advice) from None
    if not found["NAME"]:
        raise InputError(advice)
    # Compiling a query takes PostgreSQL longer than any of CTI's runs. And it would plan for a
    # spinning disk, reading a million comparisons where an index gives the few thousand needed.
    usual = {"connect_timeout": 10, "options": "-c jit=off -c random_page_cost=1.1"}
    return {**found, "OPTIONS": {**usual, **found.get("OPTIONS", {})}}  # type: ignore[dict-item]


def broker() -> str | None:
    if not (url := os.environ.get("CTI_BROKER_URL", "").strip()):
        return None
    if not url.startswith(("redis://", "rediss://", "redis+socket://")):
        raise InputError("CTI_BROKER_URL must be like redis://:PASSWORD@HOST:6379/0.")
    installation.require("celery", "celery", "redis", needed_by="CTI_BROKER_URL")
    return url


def _sqlite(file: Path) -> dict[str, Any]:
    # WAL needs shared memory, which the clients of a network file system do not have.
    journal = "DELETE" if host.is_on_network(file.parent) else "WAL; PRAGMA synchronous=NORMAL"
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": file,
        "OPTIONS": {
            # A transaction that starts as a reader fails at once when it meets another writer.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": f"PRAGMA journal_mode={journal}",
        },
    }
