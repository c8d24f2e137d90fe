"""Swapping two loops, of which one holds nothing but the other. Their range may be a triangle."""

import dataclasses
import re

from cti.source.loops import dependences, nest, written
from cti.source.loops.nest import Loop, Path
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.loops import substitution
from cti_plugins.techniques.outcomes import RefusedError


def swap(outer: Loop, path: Path) -> Loop:
    """Declarations that may be repeated may stand before the inner loop. They move into it."""
    *aliases, inner = outer.body
    assert isinstance(inner, Loop)
    require_legal(outer, inner, path)
    is_ragged = outer.header.name in substitution.header_words(inner)
    first, second = triangle(outer, inner, path) if is_ragged else (inner, outer)
    return in_place_of(outer, first).around(
        [in_place_of(inner, second).around((*aliases, *inner.body))]
    )


def require_legal(outer: Loop, inner: Loop, path: Path) -> None:
    reversed_inside = dependences.runs_before(len(path) + 1, inner, "t", "s")
    if found := dependences.carried(path, outer, lambda *_: reversed_inside):
        raise RefusedError(found)
    if substitution.header_words(inner) & substitution.written_names(nest.declared(outer.body)):
        raise RefusedError(f"the range of {inner.header.name} is worked out inside the outer loop")


def relies_on_a_pass(inner: Loop) -> bool:
    """Whether its range may wrap around, or divide by zero, where no loop around it runs."""
    text = f"{inner.header.start} {inner.header.limit}".replace("->", ".")
    return ("-" in text and not inner.is_signed) or bool(re.search(r"[/%]\s*[^\s\d]", text))


def in_place_of(place: Loop, loop: Loop) -> Loop:
    """The layout, and the comments above, stay where they were."""
    layout = {name: getattr(place, name) for name in ("above", "indent", "braces")}
    return dataclasses.replace(loop, **layout, written="")


def triangle(outer: Loop, inner: Loop, path: Path) -> tuple[Loop, Loop]:
    """For `j = i + c; ...` and for `...; j < i + c`. The other bounds keep their text."""
    unusual = RefusedError(f"the range of {inner.header.name} is no plain triangle")
    if not (outer.counter_type == inner.counter_type and outer.is_counted and inner.is_counted):
        raise unusual
    over_i, over_j = outer.header, inner.header
    i, j = over_i.name, over_j.name
    i_value, j_value = Polynomial.of(outer.counter), Polynomial.of(inner.counter)
    starts, stops = written.words(over_j.start), written.words(over_j.limit)
    below, above = (inner.highs[0] - i_value).constant, (inner.lows[0] - i_value).constant

    if stops == {i} and i not in starts and below is not None and below <= 0:  # j <= i + below
        whole = over_j.but(
            offset=over_i.offset - below, relation=over_i.relation, limit=over_i.limit
        )
        first = inner.but(header=whole, highs=(outer.highs[0] + below,))
        second = outer.but(
            header=over_i.but(start=spelling.plus(j, -below)), lows=(j_value - below,)
        )
        margin = second.lows[0] - outer.lows[0]
    elif starts == {i} and i not in stops and above is not None and above >= 0:  # j >= i + above
        whole = over_j.but(start=spelling.plus(over_i.start, above))
        first = inner.but(header=whole, lows=(outer.lows[0] + above,))
        up_to_j = over_i.but(offset=max(above - 1, 0), relation="<" if above else "<=", limit=j)
        second = outer.but(header=up_to_j, highs=(j_value - above,))
        margin = outer.highs[0] - second.highs[0]
    else:
        raise unusual
    # The outer loop's bound that was dropped must follow from the others.
    if not dependences.never_negative(margin, (*path, first, second)):
        raise unusual
    return first, second
