"""Reading the database as it was at one moment, while others go on writing."""

import contextlib
import sqlite3
from collections.abc import Iterator

from django.db import connection, connections, transaction

from cti import cache

ALIAS = "snapshot"


@contextlib.contextmanager
def taken() -> Iterator[str]:
    """The alias of a connection of its own, for `using`."""
    with contextlib.ExitStack() as stack:
        reader = connection.copy(ALIAS)
        if reader.vendor == "sqlite":
            # The usual options make every transaction take the write lock.
            reader.settings_dict["OPTIONS"] = {"timeout": 60}
            if not _has_write_ahead_log():
                reader.settings_dict["NAME"] = stack.enter_context(_copy())
        connections[ALIAS] = reader
        stack.callback(connections.__delitem__, ALIAS)
        stack.callback(reader.close)
        with transaction.atomic(ALIAS):
            with reader.cursor() as cursor:
                if reader.vendor == "postgresql":
                    cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                cursor.execute("SELECT COUNT(*) FROM django_migrations")  # Fixes the moment.
            yield ALIAS


def _has_write_ahead_log() -> bool:
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA journal_mode")
        return bool(cursor.fetchone()[0] == "wal")


@contextlib.contextmanager
def _copy() -> Iterator[str]:
    """Without that log a reader keeps writers out, so it stays only for a copy of the pages."""
    with cache.scratch() as folder:
        with contextlib.closing(sqlite3.connect(folder / "snapshot")) as copy:
            connection.connection.backup(copy)
        yield str(folder / "snapshot")
