"""A named lambda as a function, whose last parameters are the variables that it captures."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cti.source import model as m
from cti.source import tree
from cti.source.c import text
from cti.source.c.libclang import Cursor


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
    places = [place for node in tree.walk(body) for place in _written(node, functions)]
    if isinstance(name.type, m.Pointer):
        return m.Variable(name.name, name.type, by_reference=name in places)
    is_const = name not in map(tree.root_name, places)
    return m.Variable(name.name, name.type, is_const=is_const, by_reference=True)


def _written(node: m.Node, functions: Mapping[str, m.Function]) -> Iterator[m.Expression]:
    match node:
        case m.Assign(place) | m.For(place) | m.Address(place) | m.Atomic(_, place):
            yield place
        case m.Builtin(name, (first, *_)) if name != "size" and isinstance(first.type, m.Array):
            yield first
        case m.Binary(left=array, type=m.Pointer()) if isinstance(array.type, m.Array):
            yield array
        case m.Declare(variable, value) if value and _can_write(variable, value):
            yield value
        case m.Call(key, arguments) if key in functions:
            pairs = zip(functions[key].parameters, arguments, strict=False)
            yield from (given for one, given in pairs if _can_write(one, given))


def _can_write(variable: m.Variable, given: m.Expression) -> bool:
    return (variable.by_reference or isinstance(given.type, m.Array)) and not variable.is_const
