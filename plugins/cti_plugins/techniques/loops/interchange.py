"""Swapping two loops, of which one holds nothing but the other. Their range may be a triangle."""

import dataclasses
import re

from cti.source.loops import dependences, nest, written
from cti.source.loops.nest import Loop, Path
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.loops import editing
from cti_plugins.techniques.loops.work import RefusedError


def swap(outer: Loop, path: Path) -> Loop:
    """Declarations that may be repeated may stand before the inner loop. They move into it."""
    *aliases, inner = outer.body
    assert isinstance(inner, Loop)
    reversed_inside = dependences.runs_before(len(path) + 1, inner, "t", "s")
    if found := dependences.carried(path, outer, lambda *_: reversed_inside):
        raise RefusedError(found)
    uses = editing.header_words(inner)
    if uses & set(map(written_name, nest.declared(tuple(aliases)))):
        raise RefusedError(f"the range of {inner.header.name} is worked out inside the outer loop")
    first, second = _triangle(outer, inner, path) if outer.header.name in uses else (inner, outer)
    return _in_place_of(outer, first).around(
        [_in_place_of(inner, second).around((*aliases, *inner.body))]
    )


def _in_place_of(place: Loop, loop: Loop) -> Loop:
    """The layout, and the comments above, stay where they were."""
    layout = {name: getattr(place, name) for name in ("above", "indent", "braces")}
    return dataclasses.replace(loop, **layout, written="")


def _triangle(outer: Loop, inner: Loop, path: Path) -> tuple[Loop, Loop]:
    """For `j = i + c; ...` and for `...; j < i + c`. The other bounds keep their text."""
    unusual = RefusedError(f"the range of {inner.header.name} is no plain triangle")
    outer_test, inner_test = editing.upward_test(outer), editing.upward_test(inner)
    alike = outer.counter_type == inner.counter_type and outer.is_counted and inner.is_counted
    if not (alike and outer_test and inner_test):
        raise unusual
    i, j = outer.header.name, inner.header.name
    i_value, j_value = Polynomial.of(outer.counter), Polynomial.of(inner.counter)
    starts, stops = written.words(inner.header.start), written.words(inner_test[2])
    below, above = (inner.highs[0] - i_value).constant, (inner.lows[0] - i_value).constant

    if stops == {i} and i not in starts and below is not None and below <= 0:  # j <= i + below
        highs = (outer.highs[0] + below,)
        test = f"{editing.plus(j, outer_test[0] - below)} {outer_test[1]} {outer_test[2]}"
        first = dataclasses.replace(inner, header=inner.header.but(test=test), highs=highs)
        header = outer.header.but(start=editing.plus(j, -below))
        second = dataclasses.replace(outer, header=header, lows=(j_value - below,))
        margin = second.lows[0] - outer.lows[0]
    elif starts == {i} and i not in stops and above is not None and above >= 0:  # j >= i + above
        start = _later(outer.header.start, above)
        first = dataclasses.replace(
            inner, header=inner.header.but(start=start), lows=(outer.lows[0] + above,)
        )
        test = f"{i} < {j}" if above == 1 else f"{editing.plus(i, above)} <= {j}"
        second = dataclasses.replace(
            outer, header=outer.header.but(test=test), highs=(j_value - above,)
        )
        margin = outer.highs[0] - second.highs[0]
    else:
        raise unusual
    # The outer loop's bound that was dropped must follow from the others.
    if not dependences.never_negative(margin, (*path, first, second)):
        raise unusual
    return first, second


def _later(start: str, amount: int) -> str:
    if found := re.fullmatch(r"((?:\w+ \+ )?)(0|[1-9]\d*)", start):
        return f"{found[1]}{int(found[2]) + amount}"
    return editing.plus(start if re.fullmatch(r"[\w\s+*-]+", start) else f"({start})", amount)
