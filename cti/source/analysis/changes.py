"""The variables that a loop's body changes, and those among them that move in fixed steps."""

from cti.source import model as m
from cti.source import tree
from cti.source.analysis.flops import is_float

Changes = dict[m.Name, list[m.Expression | None]]


def assigned(body: m.Body) -> Changes:
    """For each change to a variable, the amount that is added; None for any other change."""
    found: Changes = {}
    for node in tree.walk(body):
        match node:
            case m.Assign(m.Name() as name):
                found.setdefault(name, []).append(_amount(node))
            case m.Assign(m.Field(m.Name() as name) | m.Lanes(m.Name() as name)) | m.For(name):
                found.setdefault(name, []).append(None)
            case m.Declare(variable) if not isinstance(variable.type, m.Array):
                found.setdefault(m.Name(variable.name, variable.type), []).append(None)
    return found


def increments(body: m.Body) -> dict[m.Name, list[m.Expression]]:
    """The integers and pointers that change by nothing but amounts that the body leaves alone."""
    changes = assigned(body)
    return {
        name: [amount for amount in amounts if amount]
        for name, amounts in changes.items()
        if not is_float(name.type) and all(a and _is_fixed(a, changes) for a in amounts)
    }


def _amount(assignment: m.Assign) -> m.Expression | None:
    match assignment:
        case m.Assign(_, amount, _, "+" | "-" as sign):
            pass
        case m.Assign(target, m.Binary("+" | "-" as sign, old, amount), _, None) if old == target:
            pass
        case _:
            return None
    return amount if sign == "+" else m.Unary("-", amount, amount.type)


def _is_fixed(amount: m.Expression, changes: Changes) -> bool:
    return not any(
        node in changes
        if isinstance(node, m.Name)
        else isinstance(node, m.Element | m.Call | m.Assign | m.Unknown)
        for node in tree.walk(amount)
    )
