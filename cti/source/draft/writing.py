"""A drafted manifest as a person would type it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any


def toml(manifest: Mapping[str, Any]) -> bytes:
    return "\n".join(_tables(manifest, "")).encode()


def _tables(table: Mapping[str, Any], name: str, heading: str = "") -> Iterator[str]:
    inner = {
        key: value
        for key, value in table.items()
        if isinstance(value, dict) or (key == "arguments" and not name)
    }
    if lines := [f"{key} = {_value(value)}\n" for key, value in table.items() if key not in inner]:
        yield "".join([heading, *lines])
    for key, value in inner.items():
        path = f"{name}.{key}" if name else key
        for item in value if isinstance(value, list) else [value]:
            yield from _tables(item, path, f"[[{path}]]\n" if item is not value else f"[{path}]\n")


def _value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if type(value) is int and abs(value) >= 10**6:
        return f"{value:_}"
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
