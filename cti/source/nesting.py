"""Keeps the model shallow, so that its readers may recurse.

Generated code has sums of thousands of terms and as many cases, and each is one more level of a
tree. Such chains are written anew in pieces that do the same operations in the same order.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

from cti.source import build, tree
from cti.source import model as m
from cti.source.program import Program

MAX_DEPTH = 150
"""At up to five calls a level, a reader stays within Python's usual limit."""
PIECE = 24
ASSOCIATIVE = (",", "&&", "||")


def bounded(program: Program) -> Program:
    return dataclasses.replace(
        program,
        functions={key: _bounded(function) for key, function in program.functions.items()},
        globals=tuple(_truncated(declared, MAX_DEPTH) for declared in program.globals),
    )


def depth(root: m.Node) -> int:
    level, count = [root], 0
    while level:
        level, count = [part for node in level for part in tree.children(node)], count + 1
    return count


def _bounded(function: m.Function) -> m.Function:
    if depth(function) <= MAX_DEPTH:
        return function
    cutter = _Cutter()
    body = cutter.block(function.body)
    shallow = dataclasses.replace(function, body=(*cutter.temporaries, *body))
    return _truncated(build.placed(shallow, function.span), MAX_DEPTH)


def _truncated(node: tree.N, room: int) -> tree.N:
    """What still lies too deep is unknown."""

    def inside(part: m.Node) -> m.Node:
        if room > 2 or not any(tree.children(part)):
            return _truncated(part, room - 1)
        reason = f"code that is nested over {MAX_DEPTH} levels deep"
        return m.Unknown(reason, getattr(part, "type", m.VOID), span=part.span)

    return tree.with_children(node, inside)


class _Cutter:
    def __init__(self) -> None:
        self.temporaries: list[m.Declare] = []

    def block(self, body: m.Body) -> m.Body:
        statements: list[m.Statement] = []
        for statement in body:
            match statement:
                case m.If():
                    statements += self._branches(statement)
                case m.For() | m.While():
                    heading = tree.with_children(dataclasses.replace(statement, body=()), self._any)
                    statements.append(dataclasses.replace(heading, body=self.block(statement.body)))
                case _:
                    statements.append(self._any(statement))
        return tuple(statements)

    def _branches(self, first: m.If) -> m.Body:
        """A long chain of `else if` as short ones, each of which may pass on to the next."""
        links, last = [], tuple[m.Statement, ...]((first,))
        while len(last) == 1 and isinstance(link := last[0], m.If):
            links.append(m.If(self._any(link.condition), self.block(link.then), span=link.span))
            last = link.otherwise
        if len(links) <= PIECE:
            return build.chained(links, self.block(last))
        is_open = self._temporary(m.INT32, first.span)
        reopen, close = (m.Assign(is_open, value, m.INT32) for value in (build.ONE, build.ZERO))
        pieces = (links[at : at + PIECE] for at in range(0, len(links), PIECE))
        tests = (m.If(is_open, (close, *build.chained(piece, (reopen,)))) for piece in pieces)
        return build.placed((reopen, *tests, m.If(is_open, self.block(last))), first.span)

    def _any(self, node: Any) -> Any:
        if isinstance(node, m.Binary) and node.operator in ASSOCIATIVE:
            operands: list[m.Expression] = []
            rest: m.Expression = node
            while isinstance(rest, m.Binary) and rest.operator == node.operator:
                operands.append(self._any(rest.right))
                rest = rest.left
            return _balanced(node.operator, [self._any(rest), *reversed(operands)], node)
        if not _is_eager(node):
            return tree.with_children(node, self._any)
        steps: list[m.Expression] = []
        value = self._piece(node, PIECE, steps)
        return _balanced(",", [*steps, value], node)

    def _piece(self, node: Any, room: int, steps: list[m.Expression]) -> Any:
        """Adds to `steps` the assignments that work out what lies deeper than `room`."""
        if not _is_eager(node):
            return self._any(node)
        if room > 0 or not isinstance(node.type, m.Number):
            return tree.with_children(node, lambda part: self._piece(part, room - 1, steps))
        value, held = self._piece(node, PIECE, steps), self._temporary(node.type, node.span)
        steps.append(m.Assign(held, value, node.type, span=node.span))
        return held

    def _temporary(self, of: m.Type, span: m.Span) -> m.Name:
        name = f"held__piece{len(self.temporaries)}"
        self.temporaries.append(m.Declare(m.Variable(name, of)))
        return m.Name(name, of, span=span)


def _is_eager(node: m.Node) -> bool:
    """Whether it always works out all of its operands, in no fixed order."""
    if isinstance(node, m.Binary):
        return node.operator not in ASSOCIATIVE
    return isinstance(node, m.Unary | m.Cast | m.Builtin)


def _balanced(operator: str, operands: Sequence[m.Expression], whole: m.Expression) -> m.Expression:
    if len(operands) == 1:
        return operands[0]
    half = (len(operands) + 1) // 2
    left, right = (_balanced(operator, part, whole) for part in (operands[:half], operands[half:]))
    of = right.type if operator == "," else whole.type
    return m.Binary(operator, left, right, of, span=whole.span)
