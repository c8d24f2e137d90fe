"""Walking the model, and changing it."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from cti.source import model as m

N = TypeVar("N", bound=m.Node)
T = TypeVar("T")

HOLDERS = (tuple, m.Node)


def children(node: m.Node) -> Iterator[m.Node]:
    """The nodes directly inside, in the order of the fields. Types are not entered."""
    for value in vars(node).values():
        for item in value if isinstance(value, tuple) else (value,):
            if isinstance(item, m.Node):
                yield item


def walk(root: m.Node | tuple[m.Node, ...]) -> Iterator[m.Node]:
    """Every node, each before those inside it."""
    pending = list(reversed(root)) if isinstance(root, tuple) else [root]
    while pending:
        yield (node := pending.pop())
        for value in reversed(vars(node).values()):  # As `children`, at half the cost.
            if type(value) is tuple:
                pending += [item for item in reversed(value) if isinstance(item, m.Node)]
            elif isinstance(value, m.Node):
                pending.append(value)


def find(root: m.Node | tuple[m.Node, ...], kind: type[N]) -> list[N]:
    return [node for node in walk(root) if isinstance(node, kind)]


def transform(root: T, change: Callable[[Any], Any]) -> T:
    """A copy with `change` applied to every node, innermost first."""
    result: Any = root
    if isinstance(root, tuple):
        result = tuple([transform(item, change) for item in root])
    elif isinstance(root, m.Node):
        parts = dict(vars(root))
        for name, value in parts.items():
            if isinstance(value, HOLDERS):
                parts[name] = transform(value, change)
        result = change(type(root)(**parts))
    return result  # type: ignore[no-any-return]


def with_children(node: N, change: Callable[[Any], Any]) -> N:
    """A copy with `change` applied to the nodes directly inside."""
    parts = dict(vars(node))
    for name, value in parts.items():
        if isinstance(value, tuple):
            parts[name] = tuple([change(x) if isinstance(x, m.Node) else x for x in value])
        elif isinstance(value, m.Node):
            parts[name] = change(value)
    return type(node)(**parts)


def at(node: N, span: m.Span) -> N:
    return type(node)(**{**vars(node), "span": span})


def uncast(expression: m.Expression) -> m.Expression:
    while isinstance(expression, m.Cast):
        expression = expression.operand
    return expression


def root_name(place: m.Expression) -> m.Name | None:
    """The variable that an element, a field or a pointer expression starts from."""
    match place:
        case m.Name():
            return place
        case m.Element(inner) | m.Field(inner) | m.Lanes(inner) | m.Address(inner) | m.Cast(inner):
            return root_name(inner)
        case m.Assign(inner):
            return root_name(inner)
        case m.Binary("+" | "-", left, right, m.Pointer()):
            return root_name(right if isinstance(left.type, m.Number) else left)
    return None


def element_type(of: m.Type) -> m.Type:
    """What is left behind every pointer and dimension."""
    while isinstance(of, m.Pointer | m.Array):
        of = of.target if isinstance(of, m.Pointer) else of.element
    return of


def inlined(call: m.Call, callee: m.Function) -> m.Expression | None:
    """The value of a call of a function that only returns one."""
    match callee.body:
        case (m.Return(value),) if value and not find((value, call), m.Assign):
            pass
        case _:
            return None
    if find(value, m.Call) or len(callee.parameters) != len(call.arguments):
        return None
    given = {
        p.name: argument for p, argument in zip(callee.parameters, call.arguments, strict=True)
    }

    def substitute(node: m.Node) -> m.Node:
        if isinstance(node, m.Name) and not node.is_global and node.name in given:
            return given[node.name]
        return at(node, m.Span())

    return transform(value, substitute)
