"""The variables that a loop's body changes, and those among them that move in fixed steps."""

from collections.abc import Mapping

from cti.source import model as m
from cti.source import tree
from cti.source.analysis.flops import is_float

Changes = dict[m.Name, list[m.Expression | None]]


def assigned(body: m.Body, functions: Mapping[str, m.Function]) -> Changes:
    """For each change to a variable, the amount that is added; None for any other change."""
    found: Changes = {}
    for node in tree.walk(body):
        match node:
            case m.Assign(m.Name() as name):
                found.setdefault(name, []).append(amount(node))
            case m.Assign(m.Field(m.Name() as name) | m.Lanes(m.Name() as name)) | m.For(name):
                found.setdefault(name, []).append(None)
            case m.Address(m.Name() as name) if not isinstance(name.type, m.Array):
                found.setdefault(name, []).append(None)
            case m.Call(function, arguments):
                callee = functions[function]
                stored = {
                    a.target.name
                    for a in tree.find(callee, m.Assign)
                    if isinstance(a.target, m.Name)
                }
                for parameter, argument in zip(callee.parameters, arguments, strict=False):
                    is_stored = parameter.by_reference and parameter.name in stored
                    if is_stored and isinstance(argument, m.Name):
                        found.setdefault(argument, []).append(None)
            case m.Declare(variable) if not isinstance(variable.type, m.Array):
                found.setdefault(m.Name(variable.name, variable.type), []).append(None)
    return found


def increments(
    body: m.Body, functions: Mapping[str, m.Function]
) -> dict[m.Name, list[m.Expression]]:
    """The integers and pointers that change by nothing but amounts that the body leaves alone."""
    changes = assigned(body, functions)
    return {
        name: [each for each in amounts if each]
        for name, amounts in changes.items()
        if not is_float(name.type) and all(a and is_fixed(a, changes) for a in amounts)
    }


def amount(assignment: m.Assign) -> m.Expression | None:
    """What it adds to its target, if that is all that it does."""
    match assignment:
        case m.Assign(_, step, _, "+" | "-" as sign):
            pass
        case m.Assign(target, m.Binary("+" | "-" as sign, old, step), _, None) if old == target:
            pass
        case _:
            return None
    return step if sign == "+" else m.Unary("-", step, step.type)


def is_fixed(value: m.Expression, changes: Changes) -> bool:
    return not any(
        node in changes
        if isinstance(node, m.Name)
        else isinstance(node, m.Element | m.Call | m.Assign | m.Unknown)
        for node in tree.walk(value)
    )
