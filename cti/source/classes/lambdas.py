"""A named lambda as a function, whose last parameters are the variables that it captures."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from cti.source import model as m
from cti.source import tree
from cti.source.c import text
from cti.source.c.libclang import Cursor
from cti.source.classes import changes


@dataclass(frozen=True)
class Closure:
    name: str
    bound: Mapping[int, m.Expression]
    """What the names in its body stand for, by their declarations' keys."""
    captured: tuple[m.Name, ...]
    """With those of the lambdas that it calls."""
    is_mutable: bool


def captures(closure: Cursor) -> list[str]:
    listed = text.of(closure.span).decode(errors="replace").partition("]")[0]
    return re.sub(r"[\s\[]", "", listed).split(",")


def is_plain(closure: Cursor) -> bool:
    """Without `x = value` or `*this`, and not made by a macro."""
    is_spelled = text.of(closure.span).startswith(b"[")
    return is_spelled and all(re.fullmatch(r"=|&?\w*", one) for one in captures(closure))


def copies(closure: Cursor, name: str) -> bool:
    listed = captures(closure)
    return name in listed or ("=" in listed and f"&{name}" not in listed)


def parameter(name: m.Name, body: m.Body, functions: Mapping[str, m.Function]) -> m.Variable:
    """Constant where it can be, so that a loop's counter stays one."""
    places = [place for node in tree.walk(body) for place in changes.places(node, functions)]
    if isinstance(name.type, m.Pointer):
        return m.Variable(name.name, name.type, by_reference=name in places)
    is_const = name not in map(tree.root_name, places)
    return m.Variable(name.name, name.type, is_const=is_const, by_reference=True)
