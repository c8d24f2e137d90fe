"""A table as lines of JSON, one row to a line. No model instances: there may be millions."""

import base64
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from django.apps.registry import Apps
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.functions import Cast

if TYPE_CHECKING:
    Field = models.Field[Any, Any]

BATCH_ROWS = 200
"""Few, since a job's log may hold a megabyte."""
AS_IN_JSON = ("TextField", "CharField", "BooleanField", "FloatField", "IntegerField", "AutoField")


def tables(registry: Apps) -> dict[str, type[models.Model]]:
    found = registry.get_models(include_auto_created=True)
    return {m._meta.db_table: m for m in found if m._meta.managed and not m._meta.proxy}


def columns(model: type[models.Model]) -> dict[str, "Field"]:
    fields = model._meta.local_concrete_fields
    return {str(field.column): field for field in fields if not field.generated}


def dump(model: type[models.Model], alias: str) -> Iterator[bytes]:
    wanted = [
        # JSON that is kept as text need not be parsed.
        Cast(f.attname, models.TextField()) if f.get_internal_type() == "TextField" else f.attname
        for f in columns(model).values()
    ]
    encode = json.JSONEncoder(default=_as_text, separators=(",", ":")).encode
    found = model._base_manager.using(alias).order_by("pk").values_list(*wanted)
    return (f"{encode(row)}\n".encode() for row in found.iterator(BATCH_ROWS))


def load(model: type[models.Model], names: list[str], lines: Iterable[bytes]) -> None:
    """In place of any rows that a migration has put there."""
    connection = connections[DEFAULT_DB_ALIAS]
    quote, known = connection.ops.quote_name, columns(model)
    special = [(place, known[name]) for place, name in enumerate(names) if _is_special(known[name])]

    def decode(line: bytes) -> Any:
        row = json.loads(line.decode())
        for place, field in special:
            row[place] = field.get_db_prep_save(field.to_python(row[place]), connection)
        return row

    table = quote(model._meta.db_table)
    target = f"{table} ({', '.join(map(quote, names))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(f"DELETE FROM {table}")
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for line in lines:
                    copy.write_row(decode(line))
        else:
            places = ", ".join(["%s"] * len(names))
            decoded = map(decode, lines)  # Django would keep all that one call is given.
            while batch := list(itertools.islice(decoded, BATCH_ROWS)):
                cursor.executemany(f"INSERT INTO {target} VALUES ({places})", batch)


def _is_special(field: "Field") -> bool:
    if isinstance(field, models.ForeignKey):
        return _is_special(field.target_field)
    return not field.get_internal_type().endswith(AS_IN_JSON)


def _as_text(value: object) -> str:
    """As a field's `to_python` reads it."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
