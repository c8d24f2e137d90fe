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
                for name in _stored_by(functions[function], arguments):
                    found.setdefault(name, []).append(None)
            case m.Declare(variable) if not isinstance(variable.type, m.Array):
                found.setdefault(m.Name(variable.name, variable.type), []).append(None)
    return found


def increments(
    body: m.Body, functions: Mapping[str, m.Function]
) -> dict[m.Name, list[m.Expression]]:
    return steady(assigned(body, functions))


def steady(changes: Changes) -> dict[m.Name, list[m.Expression]]:
    """The integers and pointers that change by nothing but amounts that the body leaves alone."""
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


def _stored_by(callee: m.Function, arguments: tuple[m.Expression, ...]) -> list[m.Name]:
    pairs = zip(callee.parameters, arguments, strict=False)
    shared = [(p.name, given) for p, given in pairs if p.by_reference and isinstance(given, m.Name)]
    targets = (assignment.target for assignment in tree.find(callee, m.Assign)) if shared else ()
    stored = {target.name for target in targets if isinstance(target, m.Name)}
    return [given for name, given in shared if name in stored]


def is_fixed(value: m.Expression, changes: Changes) -> bool:
    return not any(
        node in changes
        if isinstance(node, m.Name)
        else isinstance(node, m.Element | m.Call | m.Assign | m.Unknown)
        for node in tree.walk(value)
    )
