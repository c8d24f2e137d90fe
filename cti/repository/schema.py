"""Keeping the database's tables up to date."""

from pathlib import Path

from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from cti.errors import CtiError


def is_current() -> bool:
    """A quick look for every command; Django's own would load every migration."""
    recorder = MigrationRecorder(connection)
    if not recorder.has_table():
        return False
    applied = set(recorder.migration_qs.filter(app="repository").values_list("name", flat=True))
    known = {file.stem for file in Path(__file__).with_name("migrations").glob("0*.py")}
    if applied - known:
        raise CtiError("The repository was written by a newer CTI. Upgrade CTI to open it.")
    return applied == known and recorder.migration_qs.filter(app="sessions").exists()


def migrate() -> None:
    call_command("migrate", verbosity=0, skip_checks=True)
