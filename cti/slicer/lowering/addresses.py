"""Following a pointer whose target is known when the kernel is translated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cti.slicer.refusal import refusal
from cti.slicer.text import Texts
from cti.source import build
from cti.source import model as m
from cti.source.classes.description import Control, Kernel, Operand


@dataclass(frozen=True)
class Local:
    """A pointer to `base[index]` or, without an index, to `base`."""

    base: m.Expression
    index: m.Expression | None = None


def element(pointer: m.Expression | Local, index: m.Expression, span: m.Span) -> m.Expression:
    match pointer:
        case Local(base, None) if build.whole(index) == 0:
            return base
        case Local(base, None):
            fix = "Index a vector as `v[k]`, or keep the values in an array"
            raise refusal(
                span, f"this reaches past the one variable that the pointer leads to. {fix}"
            )
        case Local(base, start) if start:
            return build.element(base, _plus(start, index))
        case m.Address(m.Element(array, (*outer, last))) if not isinstance(array.type, m.Number):
            return build.element(array, *outer, _plus(last, index))
        case m.Address(place) if build.whole(index) == 0:
            return place
    assert not isinstance(pointer, Local)
    return build.element(pointer, index)


def within(array: m.Expression, indices: list[m.Expression]) -> m.Expression:
    return build.element(array, *indices) if indices else array


def _plus(first: m.Expression, second: m.Expression) -> m.Expression:
    if build.whole(first) == 0 or build.whole(second) == 0:
        return second if build.whole(first) == 0 else first
    return m.Binary("+", build.cast(first, m.INT32), build.cast(second, m.INT32), m.INT32)


def stray(span: m.Span) -> Exception:
    reason = "a pointer to a local variable can only be indexed or passed on"
    return refusal(span, f"{reason}. Keep an index into the variable instead")


def inner_pointers(kernel: Kernel, controls: Sequence[Control], texts: Texts) -> frozenset[str]:
    return frozenset(
        parameter.name
        for control in controls
        for launch in control.launches
        if launch.key == kernel.key
        for parameter, operand in zip(kernel.parameters, launch.operands, strict=False)
        if parameter.kind == "pointer" and not _is_a_start(operand, control, texts)
    )


def _is_a_start(operand: Operand, control: Control, texts: Texts) -> bool:
    """A vector's data, or a sized parameter that the control function only hands on and indexes."""
    if re.fullmatch(r"[\w.]+\.data\(\)", operand.text):
        return True
    if operand.text not in (one.name for one in control.parameters if one.size):
        return False
    name = rf"\b{re.escape(operand.text)}\b"
    moves = rf"{name}\s*(\+\+|--|[-+]?=(?!=))|(\+\+|--|&)\s*{name}(?!\s*\[)|swap\s*\([^;]*{name}"
    return not re.search(moves, texts.of(control.body))
