"""Statements in their plainest form, with each variable declared where it is first needed."""

import dataclasses
from typing import Any

from cti.slicer import kernels
from cti.slicer.lowering import effects, simplifying
from cti.source import model as m
from cti.source import tree

BODIES = ("body", "then", "otherwise")


def tidied(code: tree.T) -> tree.T:
    """Of a function, or of a tuple of statements or functions."""
    done: Any = tree.transform(code, _inside)
    return simplifying.simplified(_body(done) if isinstance(code, tuple) else done)  # type: ignore[return-value]


def _inside(node: m.Node) -> m.Node:
    bodies: dict[str, Any] = {
        name: _body(body)
        for name, body in vars(node).items()
        if name in BODIES and isinstance(body, tuple)
    }
    return dataclasses.replace(node, **bodies) if bodies else node


def _body(body: m.Body) -> m.Body:
    done = tuple(step for statement in body for step in simplifying.elementwise(statement))
    for place, statement in reversed(list(enumerate(done))):
        if isinstance(statement, m.Declare) and statement.value is None:
            is_in_place = statement.span.end > statement.span.start and _is_for_next(done[place:])
            done = done if is_in_place else (*done[:place], *_sunk(statement, done[place + 1 :]))
    return done


def _is_for_next(body: m.Body) -> bool:
    """Whether the declaration is in the header of the loop after it, or is a person's struct."""
    declare, following = body[0], body[1:2]
    assert isinstance(declare, m.Declare)
    is_header = any(s.span.start < declare.span.start < s.span.end for s in following)
    return is_header or not isinstance(declare.variable.type, m.Number)


def _sunk(declare: m.Declare, body: m.Body) -> m.Body:
    """A narrower scope also shows ISPC which values are the same in all lanes."""
    name = kernels.name_of(declare.variable)
    uses = [place for place, statement in enumerate(body) if name in tree.walk(statement)]
    if not uses:
        return body
    first, bare = body[uses[0]], m.Declare(declare.variable)
    made: m.Body = (bare, first)
    match first:
        case m.Assign(target, value, _, None) if target == name and name not in tree.walk(value):
            if not isinstance(value, m.Atomic):
                made = (m.Declare(declare.variable, value, span=first.span),)
        case m.For() | m.While() if len(uses) == 1 and not effects.reads_first(first.body, name):
            if name not in tree.walk(dataclasses.replace(first, body=())):
                made = (dataclasses.replace(first, body=_sunk(bare, first.body)),)
    return (*body[: uses[0]], *made, *body[uses[0] + 1 :])
