"""Data that a procedure can name, but whose memory or bounds are set outside it.

To most readers of the model such data is unknown. Loop analysis needs only to tell it apart.
"""

from cti.source import build
from cti.source import model as m

REASON = ", which is set elsewhere"
RECORD = "a type with allocatable components or initial values"


def value(name: str, of: m.Type) -> m.Unknown:
    return m.Unknown(name + REASON, of)


def name_of(node: m.Node) -> str | None:
    is_one = isinstance(node, m.Unknown) and node.reason.endswith(REASON)
    return node.reason.removesuffix(REASON) if isinstance(node, m.Unknown) and is_one else None


def bound(array: str, what: str, place: int) -> m.Unknown:
    return value(f"{array}__{what}{place + 1}", m.INT32)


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
