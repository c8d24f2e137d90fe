"""`break` and `continue`, and the jumps that a `switch` leaves behind."""

from collections.abc import Iterator

from cti.slicer.refusal import refusal
from cti.source import model as m
from cti.source import tree


def own(body: m.Body, kind: type[m.Break | m.Continue]) -> Iterator[m.Node]:
    """Those that belong to the loop around the body."""
    for statement in body:
        if isinstance(statement, kind):
            yield statement
        elif isinstance(statement, m.If):
            yield from own((*statement.then, *statement.otherwise), kind)


def breakable(chain: m.Statement, end: m.Statement) -> m.Statement:
    """A `switch` is a chain of ifs, and an early `break` in it a jump to its end."""
    if not isinstance(end, m.Label) or not end.name.startswith("switch__"):
        return chain
    if leaving := list(own((chain,), m.Continue)):
        reason = "this `continue` is in a `switch` that also has a `break` under a condition"
        raise refusal(leaving[0].span, f"{reason}. Write the `switch` with `if` and `else`")
    jump = m.Goto(end.name)
    body = tree.transform((chain,), lambda node: m.Break(span=node.span) if node == jump else node)
    return m.While(m.Constant(0, m.BOOL), body, tests_first=False)
