"""Columns that hold the same on SQLite and on PostgreSQL."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.models.expressions import RawSQL

__all__ = ["Json", "RecipeChecksum", "Text", "among", "checksum", "has_item", "has_key", "storable"]


def folded(text: str) -> str:
    """Without case and accents, as a search compares it."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and neither takes half of a surrogate pair."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def checksum(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def has_key(column: str, key: str) -> models.Q:
    """For a flat object. In a value, the quotes would be escaped."""
    return models.Q((f"{column}__contains", f"{json.dumps(key)}: "))


def has_item(column: str, key: str, text: str) -> models.Q:
    return models.Q((f"{column}__contains", f"{json.dumps(key)}: {json.dumps(text)}"))


def among(column: str, keys: Iterable[int]) -> models.Q:
    """As `__in`, for more numbers than SQLite takes as parameters."""
    return models.Q((f"{column}__in", RawSQL(",".join(f"{key:d}" for key in keys) or "NULL", ())))


if TYPE_CHECKING:  # To code that reads and writes them, they are Django's own.
    from django.db.models import BigIntegerField as RecipeChecksum
    from django.db.models import JSONField as Json
    from django.db.models import TextField as Text
else:

    class Text(models.TextField):
        """Of any length, with any character."""

        def get_prep_value(self, value: Any) -> Any:
            return storable(value) if isinstance(value, str) else super().get_prep_value(value)

    class Json(models.Field):
        """JSON as text. PostgreSQL's own type sorts the keys, and parameters have an order."""

        empty_strings_allowed = False

        def get_internal_type(self) -> str:
            return "TextField"

        def get_prep_value(self, value: Any) -> str | None:
            return None if value is None else json.dumps(value)

        def from_db_value(self, value: str | None, *_: object) -> Any:
            return None if value is None else json.loads(value)

    class RecipeChecksum(models.BigIntegerField):
        """Stands for the recipe in an index, whose entries PostgreSQL keeps short."""

        def pre_save(self, model_instance: Any, add: bool) -> int:
            return checksum(model_instance.recipe)
