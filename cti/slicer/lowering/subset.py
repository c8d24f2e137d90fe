"""What device code may hold, node by node."""

import math

from cti.slicer.refusal import refusal
from cti.source import build, builtins, tree
from cti.source import model as m
from cti.source.classes.changes import RESIZING
from cti.source.loops.scope import written_name

LACKING = ("rsqrt", "exp10", "sinpi", "cospi", "tgamma", "lgamma", "j0", "j1", "y0", "y1")
FUNCTIONS = {
    *(builtins.MATH - {*LACKING, "remainder"}),
    *(builtins.SIMPLE - {"modulo", "sign", "step"}),
    *(builtins.GEOMETRIC - {"distance"}),
    *("fma", "bits", "finite_or_zero", "size", "push_back"),
}
MAX_OWN_NUMBERS = 1 << 16
"""In a local variable, or in a constant table."""


def check(node: m.Node) -> None:
    match node:
        case m.Unknown(reason) if ". " in reason:
            raise refusal(node.span, reason)
        case m.Unknown(reason):
            raise refusal(node.span, f"{reason} has no translation. Simplify the expression")
        case m.Assign(m.Select() | m.Assign()):
            raise refusal(node.span, "a device cannot assign to this. Write it with an `if`")
        case m.Goto():
            raise refusal(node.span, "a device has no `goto`. Use `break`, `continue` or a flag")
        case m.Declare(variable, value):
            if variable.storage == "static":
                reason = f"{written_name(variable.name)} is static, so all threads would share it"
                raise refusal(node.span, f"{reason}. Make it a constant or a member")
            if isinstance(value, m.Unknown) and not isinstance(variable.type, m.Opaque):
                check(value)
            check_type(variable.type, node.span)
            if _numbers(variable.type) > MAX_OWN_NUMBERS and not variable.by_reference:
                reason = f"{written_name(variable.name)} holds over {MAX_OWN_NUMBERS:,} numbers"
                fix = "Make it a member, with a part for each iteration that writes to it"
                raise refusal(node.span, f"{reason}, and each thread would have its own. {fix}")
        case m.Builtin("print"):
            raise refusal(node.span, "a kernel cannot print. Print in the control function")
        case m.Builtin(name) if name in RESIZING and name != "push_back":
            fix = "Do it in the control function, or at the very start of the kernel"
            raise refusal(node.span, f"a device cannot {name} a vector. {fix}")
        case m.Builtin(name) if name.startswith("mem") or name.endswith(("alloc", "free")):
            fix = "Use a loop and an array of a constant size, or call it in the control function"
            raise refusal(node.span, f"a kernel cannot call {name}. {fix}")
        case m.Builtin(name) if name not in FUNCTIONS:
            raise refusal(
                node.span, f"{name} does not exist on a device. Write it as a helper function"
            )
        case m.Cast(operand, m.Number() as to) if (
            isinstance(operand.type, m.Pointer) and to != m.BOOL
        ):
            raise refusal(node.span, "a device's addresses are not the host's. Use an index")
        case m.Cast(_, m.Opaque() as to) if to != m.VOID:
            check_type(to, node.span)
        case m.Name(name, of):
            check_type(of, node.span, f"{written_name(name)} has the type")


def _numbers(of: m.Type) -> int:
    match of:
        case m.Array(element, dimensions):
            return math.prod(build.whole(one.extent) or 0 for one in dimensions) * _numbers(element)
        case m.Record(_, fields):
            return sum(_numbers(held) for _, held in fields)
    return of.lanes if isinstance(of, m.Number) else 1


def check_type(of: m.Type, span: m.Span, subject: str = "this needs the type") -> None:
    held = tree.element_type(of)
    if isinstance(held, m.Opaque):
        fix = "Use numbers, vectors such as float3, plain structs and arrays of those"
        raise refusal(span, f"{subject} {held.spelling}, and a device has no such type. {fix}")
    inner = (
        of.target if isinstance(of, m.Pointer) else of.element if isinstance(of, m.Array) else held
    )
    if isinstance(inner, m.Pointer) or (isinstance(inner, m.Array) and inner.is_vector):
        fix = "Keep the data in one flat array, and offsets into it in another"
        raise refusal(
            span, f"{subject} of a table of pointers, which a device cannot follow. {fix}"
        )
