"""What the library's functions give, and which memory they touch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cti.patching.guards import arithmetic
from cti.patching.guards.places import ANYWHERE, Index
from cti.patching.guards.state import Value
from cti.source import build, tree
from cti.source import model as m
from cti.source.polynomial import Polynomial

if TYPE_CHECKING:
    from cti.patching.guards.values import Values


def call(values: Values, node: m.Builtin) -> Value:
    if node.name in ("memset", "memcpy", "memmove"):
        target, source, size = node.arguments
        size_bytes = values.integer(size)
        _sweep(values, target, size_bytes, writes=True)
        if node.name == "memset":
            values(source)
        else:
            _sweep(values, source, size_bytes, writes=False)
        return ANYWHERE
    given, extreme = [values(argument) for argument in node.arguments], values.symbols.extreme
    match node.name, given:
        case "malloc" | "calloc", _:
            return values.fresh().then(Index(Polynomial(), follows=False))
        case _ if not build.is_integer(node.type):
            return None
        case "min" | "max", [Polynomial() as a, Polynomial() as b]:
            return extreme(a, b, 1 if node.name == "max" else -1)
        case "clamp", [Polynomial() as a, Polynomial() as low, Polynomial() as high]:
            return extreme(extreme(a, high, -1), low, 1)
        case "abs", [Polynomial() as a]:
            return extreme(a, -a, 1)
    return None


def _sweep(values: Values, start: m.Expression, size_bytes: Polynomial, *, writes: bool) -> None:
    start = tree.uncast(start)
    place, element = values.pointer(start), build.element(start, build.ZERO)
    while isinstance(element.type, m.Array):
        place = place.then(Index(Polynomial(), follows=False))
        element = build.element(element, build.ZERO)
    count = values.symbols.unknown()
    if isinstance(element.type, m.Number) and element.type.lanes == 1:
        each = max(arithmetic.bits(element.type) // 8, 1)
        count, rest = divmod(size_bytes, Polynomial.of(each))
        count += values.symbols.quotient(rest + (each - 1), Polynomial.of(each))
    at, before = values.symbols.unknown(), values.state.facts
    values.state.learn((at, count - 1 - at))
    values.touch(place.moved(at), element.type, writes=writes)
    values.state.facts = before
