"""Data that a procedure can name, but whose memory or bounds are set outside it.

To most readers of the model such data is unknown. Loop analysis needs only to tell it apart.
"""

import re

from cti.source import build
from cti.source import model as m

REASON = ", which is set elsewhere"
RECORD = "a type with allocatable components or initial values"
BOUND = re.compile(r"(\w+?)(?:__\d+)?__(lower|extent)(\d+)")
ADDED = re.compile(r"(?<=\w)__(?:of__\w+|\d+|(?:lower|extent)\d+)")


def value(name: str, of: m.Type) -> m.Unknown:
    return m.Unknown(name + REASON, of)


def name_of(node: m.Node) -> str | None:
    is_one = isinstance(node, m.Unknown) and node.reason.endswith(REASON)
    return node.reason.removesuffix(REASON) if isinstance(node, m.Unknown) and is_one else None


def bound(array: str, what: str, place: int) -> m.Unknown:
    return value(f"{array}__{what}{place + 1}", m.INT32)


def bound_of(name: str) -> tuple[str, str, int] | None:
    """What `bound` was given, with the array's name as in the source."""
    found = BOUND.fullmatch(name)
    return (found[1], found[2], int(found[3]) - 1) if found else None


def array_name(node: m.Node) -> str | None:
    """Of a whole array, which may be a component."""
    match node:
        case m.Unknown(type=m.Array()):
            return name_of(node)
        case m.Field(m.Unknown(reason, _, (owner,)), field, m.Array()) if reason == RECORD:
            return f"{field}__of__{owner.name if isinstance(owner, m.Name) else name_of(owner)}"
    return None


def as_written(text: str) -> str:
    """Without what tells names apart in the model."""
    return ADDED.sub("", text)


def with_own_bounds(name: str, of: m.Type) -> m.Type:
    """The variables that gave an array its bounds mean nothing here."""
    if not isinstance(of, m.Array):
        return of
    dimensions = (
        m.Dimension(
            d.extent if build.whole(d.extent) is not None else bound(name, "extent", place),
            d.lower
            if d.lower is None or build.whole(d.lower) is not None
            else bound(name, "lower", place),
        )
        for place, d in enumerate(of.dimensions)
    )
    return m.Array(of.element, tuple(dimensions), of.order)
