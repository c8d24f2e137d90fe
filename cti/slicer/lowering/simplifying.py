"""Taking out the conversions that change nothing, so that patterns show and the code reads well."""

import dataclasses

import numpy as np

from cti.source import build, tree
from cti.source import model as m
from cti.source.classes.records import size_bytes

FLOAT, DOUBLE = m.Number("float32"), m.Number("float64")


def simplified(root: tree.T) -> tree.T:
    return tree.transform(root, _node)


def cast(value: m.Expression, to: m.Type) -> m.Expression:
    source = value.type
    if source == to or not isinstance(source, m.Number) or not isinstance(to, m.Number):
        return value if source == to else m.Cast(value, to, span=value.span)
    match value:
        case m.Constant(number, _, "") if to.lanes == 1 and (to.is_float or not source.is_float):
            return m.Constant(np.array(number).astype(to.name).item() + 0, to, span=value.span)
        case m.Cast(inner) if _keeps(inner.type, source) or (
            _is_cut(source, to) and _is_whole(inner.type)
        ):
            return cast(inner, to)
        case m.Builtin(name, arguments) if (source, to) == (DOUBLE, FLOAT) and name != "bits":
            # Without `std::`, C++ takes the double function even for a float.
            narrow = [cast(argument, FLOAT) for argument in arguments]
            if name in ("min", "max") or all(
                cast(n, DOUBLE) == argument for n, argument in zip(narrow, arguments, strict=True)
            ):
                return m.Builtin(name, tuple(narrow), FLOAT, span=value.span)
    return m.Cast(value, to, span=value.span)


def index(value: m.Expression) -> m.Expression:
    """In 32 bits, which is what lets ISPC load where it would gather. No array is longer."""
    match value:
        case m.Binary("+" | "-" | "*" as symbol, left, right) if _is_whole(left.type):
            return m.Binary(symbol, index(left), index(right), m.INT32, span=value.span)
        case m.Cast(inner) if _is_whole(inner.type) and _is_cut(value.type, m.INT32):
            return index(inner)
    return cast(value, m.INT32)


def elementwise(statement: m.Statement) -> m.Body:
    """ISPC cannot assign one array to another."""
    if not isinstance(statement, m.Assign) or not isinstance(statement.target.type, m.Array):
        return (statement,)
    steps: list[m.Statement] = []
    for place, part in enumerate(build.parts_of(statement.target.type)):
        at, whole = m.Constant(place, m.INT32), statement.value
        if isinstance(whole, m.Aggregate):
            value = whole.items[place] if place < len(whole.items) else m.Aggregate((), part)
        else:
            value = build.element(whole, at)
        steps += elementwise(
            m.Assign(build.element(statement.target, at), value, part, span=statement.span)
        )
    return tuple(steps)


def _node(node: m.Node) -> m.Node:
    match node:
        case m.Cast(operand, to):
            return tree.at(cast(operand, to), node.span)
        case m.Aggregate((), m.Number(_, 1) as of):
            return m.Constant(0.0 if of.is_float else 0, of, span=node.span)
        case m.Address(m.Element(pointer, (m.Constant(0),))) if isinstance(pointer.type, m.Pointer):
            return pointer
        case m.Element(vector, (m.Constant(int(lane)),), of) if isinstance(vector.type, m.Number):
            return m.Lanes(vector, (lane,), of, span=node.span)
        case m.Builtin("pow", (base, m.Constant(2)), of):
            return m.Builtin("square", (base,), of, span=node.span)
        case m.Assign(target, count, m.Number(_, 1) as of, "<<" | ">>" as shift):
            if size_bytes(of) < 4:  # C++ shifts an int, and so allows a longer shift.
                wide = m.Binary(shift, cast(target, m.INT32), cast(count, m.INT32), m.INT32)
                return dataclasses.replace(node, value=cast(wide, of), operator=None)
        case m.Assign(
            target, m.Cast(m.Binary("+" | "-" | "*" as symbol, m.Cast(same), term)), _, None
        ):
            if same == target and _keeps(target.type, term.type):
                return dataclasses.replace(node, value=term, operator=symbol)
    return node


def is_wide(of: m.Type) -> bool:
    """Whether it is an integer that holds any index."""
    return isinstance(of, m.Number) and _is_whole(of) and size_bytes(of) >= 4


def is_unsigned(of: m.Type) -> bool:
    return isinstance(of, m.Number) and of.name.startswith("uint")


def _is_whole(of: m.Type) -> bool:
    return build.is_integer(of) and of != m.BOOL


def _is_cut(source: m.Type, to: m.Type) -> bool:
    """Whether a conversion only keeps the low bits."""
    if not (isinstance(source, m.Number) and isinstance(to, m.Number)):
        return False
    return _is_whole(source) and _is_whole(to) and size_bytes(to) <= size_bytes(source)


def _keeps(source: m.Type, to: m.Type) -> bool:
    """Whether a conversion keeps every value."""
    if not (isinstance(source, m.Number) and isinstance(to, m.Number)) or to.lanes > 1:
        return False
    return (
        source.lanes == 1 and source.is_float == to.is_float and np.can_cast(source.name, to.name)
    )
