"""How far one pass of a loop moves the integers and pointers that it steps, as in `*out++ = x`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cti.source import build, tree
from cti.source import model as m
from cti.source.analysis import changes
from cti.source.draft.accesses import facts_of
from cti.source.draft.bounds import variables
from cti.source.draft.polynomial import Polynomial
from cti.source.draft.values import Values


@dataclass(frozen=True)
class Growth:
    amount: Polynomial
    is_exact: bool
    """Otherwise a pass moves it forward by anything up to the amount."""


def of(
    body: m.Body, values: Values, functions: Mapping[str, m.Function]
) -> Iterator[tuple[m.Name, Growth]]:
    """`values` are those on entering a pass."""
    changed = changes.assigned(body, functions)
    for name in changes.increments(body, functions):
        steps = list(_steps(body, name, values, changed, not tree.find(body, m.Continue)))
        known = [step for step in steps if step]
        is_exact = all(step.is_exact for step in known)
        moves_back = any(values.bounds.value(step.amount) < 0 for step in known)
        if known == steps and (is_exact or not moves_back):
            yield name, Growth(sum((step.amount for step in known), Polynomial()), is_exact)


def _steps(
    nodes: tuple[m.Node, ...], name: m.Name, values: Values, changed: changes.Changes, sure: bool
) -> Iterator[Growth | None]:
    """One for each statement that moves `name`; None where nothing limits how often it runs."""
    for node in nodes:
        inside = tuple(tree.children(node))
        match node:
            case m.Assign(target) if target == name:
                yield Growth(values.integer(changes.amount(node)), sure)
            case m.For() | m.While():
                for step in _steps(inside, name, values, changed, sure):
                    trips = _trips(node, values, changed) if isinstance(node, m.For) else None
                    yield (
                        step
                        and trips
                        and Growth(step.amount * trips.amount, step.is_exact and trips.is_exact)
                    )
            case m.If() | m.Select() | m.Binary("&&" | "||"):
                yield from _steps(inside, name, values, changed, False)
            case _:
                yield from _steps(inside, name, values, changed, sure)


def _trips(loop: m.For, values: Values, changed: changes.Changes) -> Growth | None:
    step, bounds = build.whole(loop.step), values.bounds
    if not step or not all(changes.is_fixed(end, changed) for end in (loop.start, loop.stop)):
        return None
    span = (values.integer(loop.stop) - values.integer(loop.start)) * (1 if step > 0 else -1)
    if (longest := bounds.upper(span, facts_of(values.context))) is None:
        return None
    trips = bounds.floor(longest - (not loop.inclusive), Polynomial.of(abs(step))) + 1
    return Growth(trips, not variables(span) and not may_stop(loop))


def may_stop(loop: m.For | m.While) -> bool:
    return any(isinstance(node, m.Break | m.Goto | m.Return) for node in tree.walk(loop))
