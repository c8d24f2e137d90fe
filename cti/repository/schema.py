"""Making the database's tables and keeping them up to date, one process at a time."""

import contextlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder

from cti.errors import InputError

Migrations = Collection[tuple[str, str]]
"""Each one's app and name."""
ADVISORY_LOCK = int.from_bytes(b"cti")


def exists() -> bool:
    return MigrationRecorder(connection).has_table()


def is_current() -> bool:
    """A quick look for every command; Django's own would load every migration."""
    applied = set(MigrationRecorder(connection).applied_migrations())
    known = {
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in Path(app.path, "migrations").glob("0*.py")
    }
    if any(app == "repository" for app, _ in applied - known):
        raise InputError(
            f"The repository in {settings.HOME} was written by a newer CTI, and is left as it is. "
            "Upgrade CTI to open it."
        )
    return known <= applied


def is_shared() -> bool:
    """Whether the database lies outside CTI_HOME, so that the two can be mismatched."""
    return connection.vendor == "postgresql"


def unfinished_mark() -> Path:
    """It is there while a repository is being made in this folder."""
    return Path(settings.HOME) / "unfinished"


def home_is_taken() -> bool:
    return Path(settings.HOME, "blobs", "repository").exists() and not unfinished_mark().exists()


@contextlib.contextmanager
def locked() -> Iterator[None]:
    """Against this folder's other processes, and other machines on this database."""
    from filelock import FileLock

    with FileLock(settings.HOME / "setup.lock"):
        if is_shared():
            _execute(f"SELECT pg_advisory_lock({ADVISORY_LOCK})")
        try:
            yield
        finally:
            if is_shared():
                connection.close()  # Which ends the lock, whatever state the session is in.


def migrate() -> None:
    call_command("migrate", verbosity=0, skip_checks=True)


def knows(migrations: Migrations) -> bool:
    from django.db.migrations.loader import MigrationLoader

    return set(migrations) <= set(MigrationLoader(None).disk_migrations)


def migrate_to(migrations: Migrations | None = None) -> Apps:
    """Forwards, inside `one_transaction`; by default to the last. Returns the models of then."""
    from django.db.migrations.executor import MigrationExecutor
    from django.db.migrations.loader import MigrationLoader

    def settle(action: str, *_: object) -> None:
        """As a commit would. PostgreSQL alters no table whose checks are still to come."""
        if action == "apply_success" and is_shared():
            connection.check_constraints()

    executor = MigrationExecutor(connection, settle)
    if migrations is None:
        return executor.migrate(executor.loader.graph.leaf_nodes()).apps
    executor.loader = MigrationLoader(connection, replace_migrations=False)
    nodes, wanted = executor.loader.graph.node_map, set(migrations)
    last = [key for key in sorted(wanted) if not any(c.key in wanted for c in nodes[key].children)]
    return executor.migrate(last).apps


@contextlib.contextmanager
def one_transaction() -> Iterator[None]:
    """In which migrations may run. SQLite needs its checks of references turned off before."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


def keep_others_out(tables: Iterable[str]) -> None:
    """Until the transaction ends. On SQLite, every transaction does so."""
    if is_shared():
        for table in _present(tables):
            _execute(f"LOCK TABLE {table} IN EXCLUSIVE MODE")


def drop(tables: Iterable[str]) -> None:
    for table in _present([*tables, "django_migrations"]):
        _execute(f"DROP TABLE {table}{' CASCADE' * is_shared()}")


def _present(tables: Iterable[str]) -> list[str]:
    found = set(tables).intersection(connection.introspection.table_names())
    return [connection.ops.quote_name(table) for table in sorted(found)]


def _execute(statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement)
