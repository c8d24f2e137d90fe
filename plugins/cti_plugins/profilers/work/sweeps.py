"""The loops whose first two iterations tell what all the others do."""

from cti.source import build, tree
from cti.source import model as m
from cti.source.analysis import changes, layout
from cti.source.analysis.flops import is_float

MAX_ACCESSES = 1024
"""As in sweeps.h."""
IRREGULAR = (m.Select, m.Atomic, m.Unknown, m.Lanes, m.Field, m.Aggregate)


def is_sweep(loop: m.For) -> bool:
    """Whether every iteration does the same operations, on addresses that move in equal steps.

    It holds only in a program whose floats steer nothing, since their values are not computed.
    """
    if any(is_float(bound.type) for bound in tree.find((loop.stop, loop.step), m.Binary)):
        return False  # Its test has flops of its own.
    if tree.find(loop.body, m.Call):
        return False
    unset, moving = set(changes.assigned(loop.body, {})), {loop.variable}
    for statement in loop.body:
        match statement:
            case m.Declare(variable, value) if not isinstance(variable.type, m.Array):
                if variable.storage != "private":
                    return False
                target: m.Expression = m.Name(variable.name, variable.type)
                reads = False
            case m.Assign(target, value, _, operator):
                reads = operator is not None
            case _:
                return False
        if not all(_is_regular(part, moving, unset) for part in (target, value) if part):
            return False
        if value and not is_float(target.type):
            if reads or not isinstance(target, m.Name) or _degree(value, moving, unset) > 1:
                return False
            moving.add(target)
            unset.discard(target)
    places = [node for node in tree.walk(loop.body) if isinstance(node, m.Element | m.Name)]
    return 2 * len(places) <= MAX_ACCESSES


def _is_regular(root: m.Expression, moving: set[m.Name], unset: set[m.Name]) -> bool:
    for node in tree.walk(root):
        match node:
            case m.Binary("&&" | "||") | m.Assign():
                return False
            case m.Builtin() if not is_float(node.type):
                return False
            case m.Element() if _address_degree(node, moving, unset) > 1:
                return False
            case _ if isinstance(node, IRREGULAR):
                return False
    return True


def _address_degree(element: m.Element, moving: set[m.Name], unset: set[m.Name]) -> int:
    base, steps = layout.subscript(element)
    return max(_degree(part, moving, unset) for part in (base, *(index for index, _ in steps)))


def _degree(node: m.Expression, moving: set[m.Name], unset: set[m.Name]) -> int:
    """In the loop's counter: 0 if it stays, 1 if it moves in equal steps, and else more."""
    match node:
        case m.Name():
            return 2 if node in unset else int(node in moving)
        case m.Binary("+" | "-" | "*" as symbol, left, right):
            degrees = [_degree(side, moving, unset) for side in (left, right)]
            return sum(degrees) if symbol == "*" else max(degrees)
        case m.Unary("-", operand):
            return _degree(operand, moving, unset)
        case m.Cast(operand, to) if build.is_integer(to) and layout.fixed_bytes(to) >= 4:
            return _degree(operand, moving, unset)
    return 2 * any(name in moving or name in unset for name in tree.find(node, m.Name))
