"""The model as JSON, which is how it leaves the parser's process and lies in the cache."""

import dataclasses
import json
from typing import Any, TypeVar

from cti.source import model, program, request, signature
from cti.source.classes import description

T = TypeVar("T")

CLASSES = {
    name: value
    for module in (model, program, request, signature, description)
    for name, value in vars(module).items()
    if isinstance(value, type) and dataclasses.is_dataclass(value)
}


def dumps(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=_encode)


def loads(text: str, kind: type[T]) -> T:
    value = json.loads(text, object_hook=_decode)
    if not isinstance(value, kind):
        raise ValueError(f"expected a {kind.__name__}")
    return value


def _encode(value: object) -> dict[str, Any]:
    return {"$": type(value).__name__, **vars(value)}


def _decode(table: dict[str, Any]) -> object:
    if not isinstance(table.get("$"), str):
        return table
    kind = CLASSES[table.pop("$")]
    return kind(**{name: _tuples(value) for name, value in table.items()})


def _tuples(value: object) -> object:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
