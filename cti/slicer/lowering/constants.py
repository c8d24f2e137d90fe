"""The constant tables, vectors and structs that a kernel uses."""

from collections.abc import Iterable

from cti.slicer import kernels
from cti.slicer.lowering import simplifying
from cti.slicer.lowering.specializing import Specializer
from cti.slicer.refusal import refusal
from cti.source import model as m
from cti.source import tree
from cti.source.classes.description import Class

Values = dict[m.Expression, m.Expression]


def needed(
    source: Class, code: Iterable[m.Node], specializer: Specializer
) -> tuple[tuple[m.Declare, ...], Values]:
    """Those that a target can declare, and the values of those that take a call to work out."""
    used, wanted = {node for node in code if isinstance(node, m.Name)}, list[m.Declare]()
    for declare in reversed(source.constants):
        if m.Name(declare.variable.name, declare.variable.type, is_global=True) in used:
            wanted.insert(0, declare)
            used.update(tree.find(declare, m.Name))
    declared, every, computed = [], Values(), Values()
    for declare in wanted:
        assert declare.value is not None
        name = m.Name(declare.variable.name, declare.variable.type, is_global=True)
        every[name] = value = kernels.replaced(declare.value, every)
        plain = m.Aggregate | m.Constant | m.Cast | m.Unary | m.Binary
        (lowered,) = specializer.body((m.Declare(declare.variable, value, span=declare.span),))
        assert isinstance(lowered, m.Declare)
        assert lowered.value is not None
        if all(
            isinstance(node, plain) and (isinstance(node, m.Aggregate) or _is_scalar(node.type))
            for node in tree.walk(value)
        ):
            declared.append(simplifying.simplified(lowered))
        elif isinstance(name.type, m.Array):
            reason = f"the values in {declare.variable.name} take calls to work out"
            raise refusal(declare.span, f"{reason}. Write them as numbers, or make it a member")
        else:
            computed[name] = lowered.value
    return tuple(declared), computed


def _is_scalar(of: m.Type) -> bool:
    return isinstance(of, m.Number) and of.lanes == 1
