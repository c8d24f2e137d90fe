"""The model as JSON, which is how it leaves the parser's process and lies in the cache."""

import dataclasses
import functools
import json
import sys
from typing import Any, TypeVar

from cti.source import model, program, signature

T = TypeVar("T")

KIND, NUMBER = "$", "#"


def dumps(value: object) -> str:
    """A record is written once and then goes by its number, since every use of it has its type."""
    numbers: dict[int, int] = {}

    def encode(part: object) -> dict[str, Any]:
        table = {KIND: type(part).__name__, **vars(part)}
        if not isinstance(part, model.Record):
            return table
        if id(part) in numbers:
            return {NUMBER: numbers[id(part)]}
        return {**table, NUMBER: numbers.setdefault(id(part), len(numbers))}

    return json.dumps(value, separators=(",", ":"), default=encode, check_circular=False)


def loads(text: str, kind: type[T]) -> T:
    classes, records = _classes(kind.__module__), dict[int, object]()

    def decode(table: dict[str, Any]) -> object:
        number = table.pop(NUMBER, None)
        if not isinstance(table.get(KIND), str):
            return table if number is None else records[number]
        made = classes[table.pop(KIND)](**{name: _tuples(part) for name, part in table.items()})
        if number is not None:
            records[number] = made
        return made

    value = json.loads(text, object_hook=decode)
    if not isinstance(value, kind):
        raise ValueError(f"expected a {kind.__name__}")
    return value


@functools.cache
def _classes(module_name: str) -> dict[str, type]:
    """Those of the model, and those beside the one that is asked for."""
    return {
        name: value
        for module in (model, program, signature, sys.modules[module_name])
        for name, value in vars(module).items()
        if isinstance(value, type) and dataclasses.is_dataclass(value)
    }


def _tuples(value: object) -> object:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
