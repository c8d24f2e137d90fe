"""A loop's body as a function, so that a GPU's thread can run several iterations side by side."""

import dataclasses
from dataclasses import dataclass

from cti.slicer import kernels
from cti.slicer.lowering import effects, simplifying
from cti.slicer.lowering.effects import Effects
from cti.source import model as m
from cti.source import tree

LIGHT = 400
"""A body with fewer nodes, and no loop, spends its time waiting for memory."""


@dataclass(frozen=True)
class Iteration:
    function: m.Function
    statement: m.Call | m.Assign
    """Its call, or the store of its result.

    Drivers move no load above a store, so the stores of a batch have to come after all its calls.
    """


def outlined(loop: m.For, name: str, known: Effects) -> Iteration | None:
    reached = list(known.reached(loop.body))
    if not 0 < len(reached) < LIGHT or any(isinstance(n, m.For | m.While) for n in reached):
        return None
    own = {declare.variable.name for declare in tree.find(loop.body, m.Declare)}
    used = dict.fromkeys(tree.find(loop.body, m.Name))
    outer = [one for one in used if not one.is_global and one.name not in own]
    given = tuple(one for one in outer if effects.reads_first(loop.body, one))
    private = (m.Declare(m.Variable(one.name, one.type)) for one in outer if one not in given)
    stores: list[m.Expression] = []
    body, place = _returning(loop.body, stores), None
    if body and not tree.find(body, m.Continue):
        place = _common(stores, loop.body, set(given), known)
    if not body or not place:
        body = tree.transform(loop.body, _leaving)
    returns = place.type if place else m.VOID
    parameters = tuple(m.Variable(one.name, one.type) for one in given)
    call = m.Call(name, given, returns)
    function = m.Function(name, parameters, returns, (*private, *body))
    return Iteration(function, m.Assign(place, call, returns) if place else call)


def _leaving(node: m.Node) -> m.Node:
    return m.Return(span=node.span) if isinstance(node, m.Continue) else node


def _returning(body: m.Body, stores: list[m.Expression]) -> m.Body | None:
    """With a `return` for the store that ends each way through it, if there always is one."""
    *before, last = body or (None,)
    match last:
        case m.Continue():
            return _returning(body[:-1], stores)
        case m.If(_, then, otherwise):
            first, second = _returning(then, stores), _returning(otherwise, stores)
            if not first or not second:
                return None
            end: m.Statement = dataclasses.replace(last, then=first, otherwise=second)
        case m.Assign(target, value, of, symbol) if not kernels.owner(target) and of != m.BOOL:
            if (symbol and value.type != of) or isinstance(value, m.Atomic):
                return None
            stores.append(target)
            end = m.Return(m.Binary(symbol, target, value, of) if symbol else value, span=last.span)
        case _:
            return None
    return (*(_guard(statement, stores) for statement in body[: len(before)]), end)


def _guard(statement: m.Statement, stores: list[m.Expression]) -> m.Statement:
    """`if (…) { out[i] = …; continue; }`"""
    if isinstance(statement, m.If) and statement.then[-1:] == (m.Continue(),):
        return dataclasses.replace(
            statement, then=_returning(statement.then, stores) or statement.then
        )
    return statement


def _common(
    stores: list[m.Expression], body: m.Body, given: set[m.Name], known: Effects
) -> m.Expression | None:
    """The one place of them all, if the caller can work it out again."""
    changed, values = known.changed(body), dict[m.Expression, m.Expression]()
    for declare in tree.find(body, m.Declare):
        if declare.value and (name := kernels.name_of(declare.variable)) not in changed:
            values[name] = kernels.replaced(declare.value, values)
    place, *others = dict.fromkeys(simplifying.simplified(kernels.replaced(tuple(stores), values)))
    whole = place.record if isinstance(place, m.Field) else place
    if others or not isinstance(whole, m.Element):
        return None
    for node in tree.walk((whole.array, *whole.indices)):
        is_known = isinstance(node, m.Name) and (node.is_global or node in given - changed)
        if not is_known and not isinstance(node, m.Constant | m.Binary | m.Cast):
            return None
    return place
