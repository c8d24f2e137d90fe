"""What a loop does to the integers and pointers that it changes, as in `*out++ = x`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cti.source import build, tree
from cti.source import model as m
from cti.source.analysis import changes
from cti.source.draft.accesses import Counter, facts_of
from cti.source.draft.bounds import variables
from cti.source.draft.values import Known, Values
from cti.source.polynomial import Polynomial


@dataclass(frozen=True)
class Growth:
    amount: Polynomial
    is_exact: bool
    """Otherwise a pass moves it forward by anything up to the amount."""

    def times(self, trips: "Growth") -> "Growth":
        return Growth(self.amount * trips.amount, self.is_exact and trips.is_exact)


def of(
    body: m.Body, heading: m.Body, values: Values, functions: Mapping[str, m.Function]
) -> Iterator[tuple[m.Name, Growth]]:
    """`values` are those on entering a pass. No `continue` skips what is in the `heading`."""
    changed = changes.assigned(body + heading, functions)
    for name in changes.increments(body + heading, functions):
        steps = [
            *_steps(body, name, values, changed, not tree.find(body, m.Continue)),
            *_steps(heading, name, values, changed, True),
        ]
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
                    yield step.times(trips) if step and trips else None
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


def picks(
    loop: m.For, counter: Counter, values: Values, functions: Mapping[str, m.Function]
) -> Iterator[tuple[str, Known]]:
    """What only ever takes the counter's value, as in `if (d < least) nearest = j`."""
    stores = [store for store in tree.find(loop.body, m.Assign) if store.operator is None]
    takers = [store.target for store in stores if tree.uncast(store.value) == loop.variable]
    for name, ways in changes.assigned(loop.body, functions).items():
        if takers.count(name) == len(ways):
            start = values.known.get(name.name)
            # One that has no value yet, or -1, is there to be replaced.
            if not isinstance(start, Polynomial) or start.constant == -1:
                start = counter.first
            yield name.name, values.merged([(v, values.context) for v in (start, counter.variable)])


def bisection(loop: m.While, values: Values) -> dict[str, Known]:
    """The two ends of a binary search, which never leave the range that they start with."""
    stores = [(a.target, a.value) for a in tree.find(loop.body, m.Assign)]
    stores += [
        (m.Name(declared.variable.name, declared.variable.type), declared.value)
        for declared in tree.find(loop.body, m.Declare)
        if declared.value
    ]
    for middle, value in stores:
        ends = set(tree.find(value, m.Name))
        halves = any(
            (part.operator, build.whole(part.right)) in (("/", 2), (">>", 1))
            for part in tree.find(value, m.Binary)
        )
        moves = [tree.find(new, m.Name) for target, new in stores if target in ends]
        starts = [
            start for end in ends if isinstance(start := values.known.get(end.name), Polynomial)
        ]
        if halves and len(starts) == len(ends) == 2 and moves == [[middle]] * 2:
            hull = values.merged([(start, values.context) for start in starts])
            assert isinstance(hull, Polynomial)
            low, high = (bound(hull, ()) for bound in (values.bounds.lower, values.bounds.upper))
            return {end.name: values.bounds.variable(low, high) for end in sorted(ends, key=str)}
    return {}
