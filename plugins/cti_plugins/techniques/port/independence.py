"""Whether a loop's iterations may run at once, whatever loops and jumps each of them holds."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from cti.slicer.lowering import jumps
from cti.source import build, counting, tree
from cti.source import model as m
from cti.source.loops import dependences, nest, reductions
from cti.source.loops.building import counter_range
from cti.source.loops.indexing import WIDE, Indexing
from cti.source.loops.language import Source
from cti.source.loops.nest import NO_HEADER, Access, Item, Loop, Path
from cti.source.loops.rows import Rows
from cti.source.loops.scope import OutOfReachError, Scope, written_name
from cti.source.loops.statements import Statements

COMBINABLE = ("+", "min", "max")
JUMPS_AND_LOOPS = (m.For, m.While, m.Break, m.Continue)


@dataclass(frozen=True)
class Independent:
    """A loop whose iterations are."""

    loop: m.For
    analysed: Loop
    sums: tuple[m.Expression, ...]
    """The places into which every iteration folds a term."""
    assumes: tuple[str, ...]


def judge(loop: m.For, outside: Path, scope: Scope, text: Source) -> Independent:
    """Raises OutOfReachError, with a clause, unless the analysis proves it."""
    name = written_name(loop.variable.name)
    if not counts(loop, scope):
        raise OutOfReachError(
            f"{name} is used after the loop, or does not move by a constant. "
            "Give the loop a counter of its own"
        )
    if any(jumps.own(loop.body, m.Break)) or tree.find(loop.body, m.Return):
        raise OutOfReachError("a break or a return leaves it early. Let every iteration run")
    plain = _with_honest_counters(loop, scope)
    try:
        indexing = Indexing(scope, (plain,))
        if not (indexing.is_unchanged(loop.start) and indexing.is_unchanged(loop.stop)):
            raise OutOfReachError("its range changes as it runs")
        made = _Builder(Statements(scope, indexing, text), indexing).loop(plain, ())
    except OutOfReachError as error:
        raise OutOfReachError(
            f"the analysis cannot tell whether its iterations are independent, as {error}"
        ) from None
    live = scope.live[loop.span]
    scalars = {write.root for write in indexing.writes if not write.path} | indexing.counters
    private = frozenset(filter(scope.is_local, scalars - live.entering - live.after))
    if shared := indexing.counters - private - {loop.variable.name}:
        raise OutOfReachError(f"{written_name(min(shared))} is used after the loop")
    made = dataclasses.replace(made, private=private)
    settled = {n: value for n, value in scope.use.values.items() if n not in scope.changed}
    # Taken for counters, those around it have ranges. Taken for sizes, they may be multiplied.
    for path in dict.fromkeys([(), outside]):
        whole = functools.reduce(lambda inner, outer: outer.around((inner,)), path[::-1], made)
        rows = Rows((whole,), settled | indexing.values)
        split = rows.split(made, path)
        assert isinstance(split, Loop)
        sums = _sums(plain, split, indexing)
        accumulated = {indexing.place(place).root for place in sums}
        found = dependences.between_threads(path, split.but(private=private | accumulated))
        if not found:
            return Independent(loop, split, sums, tuple(rows.assumes))
    if isinstance(found, dependences.Dependence):
        raise OutOfReachError(_objection(found, made))
    raise OutOfReachError(
        f"{written_name(found[0][0])} is a product over its iterations, and only sums, minima "
        "and maxima are combined. Sum logarithms, or store the factors"
    )


def _objection(found: dependences.Dependence, loop: Loop) -> str:
    accesses = (found.first.access, found.second.access)
    if not accesses[0].path:
        name = written_name(accesses[0].root)
        return (
            f"it carries a dependence: {name} takes a value from one iteration to the next, or "
            f"out of the loop (line {found.first.step.line}). Work it out from the counter, or "
            "keep one for each iteration"
        )
    is_rough = abs(loop.step) > 1 or accesses[0].root != accesses[1].root
    if is_rough or any(None in access.indices or not access.is_exact for access in accesses):
        return (
            f"the analysis cannot tell whether its iterations are independent: {found}. "
            "Loop over the elements that are written, and gather what each needs"
        )
    return f"it carries a dependence: {found}. Write the results to another array"


def counts(loop: m.For, scope: Scope) -> bool:
    live, counter = scope.live.get(loop.span), loop.variable
    is_own = live is not None and counter.name not in live.after and scope.is_local(counter.name)
    return is_own and bool(build.whole(loop.step)) and getattr(counter.type, "name", "") in WIDE


def odd(body: m.Body, scope: Scope) -> set[str]:
    """The variables that are more than the counters of its loops."""
    names = {one.variable.name for one in tree.find(body, m.For) if not counts(one, scope)}
    return names | {
        a.target.name for a in tree.find(body, m.Assign) if isinstance(a.target, m.Name)
    }


def _with_honest_counters(loop: m.For, scope: Scope) -> m.For:
    """A counter that has a life outside its loops is one more variable that data decide."""
    names = odd(loop.body, scope)

    def opened(node: m.Node) -> m.Node:
        if isinstance(node, m.For) and node.variable.name in names:
            plain = m.While(
                counting.test(node), node.body, (counting.advance(node),), span=node.span
            )
            return m.If(build.TRUE, (counting.first(node), plain), span=node.span)
        return node

    return dataclasses.replace(loop, body=tree.transform(loop.body, opened))


def _sums(loop: m.For, analysed: Loop, indexing: Indexing) -> tuple[m.Expression, ...]:
    """Scalars, and single elements such as `*total`, that are touched in no other way."""
    regions: dict[str, list[Access]] = defaultdict(list)
    for access in nest.accesses(analysed.body):
        regions[access.region].append(access)
    found = []
    places = {a.target: indexing.place(a.target) for a in tree.find(loop.body, m.Assign)}
    for target, place in places.items():
        first, *others = regions[place.region]
        indices = target.indices if isinstance(target, m.Element) else ()
        if (
            place.root not in analysed.own
            and first.reduction in COMBINABLE
            and sum(other.region == place.region for other in places.values()) == 1
            and all((a.element, a.reduction) == (first.element, first.reduction) for a in others)
            and None not in first.indices
            and not any(map(first.varies_with, indexing.counters))
            and analysed.own.isdisjoint(name.name for name in tree.find(target, m.Name))
            and all(map(indexing.is_unchanged, indices))
        ):
            found.append(target)
    return tuple(found)


def update_of(statement: m.Node, scope: Scope) -> reductions.Reduction | None:
    if isinstance(statement, m.Assign) and isinstance(statement.value, m.Call):
        inlined = scope.inlined(statement.value)
        statement = dataclasses.replace(statement, value=inlined or statement.value)
    return reductions.of(statement)


@dataclass(frozen=True)
class _Builder:
    """Control flow is flattened. That keeps every access, and only adds dependences."""

    statements: Statements
    indexing: Indexing

    def loop(self, loop: m.For, around: tuple[str, ...]) -> Loop:
        name, step = loop.variable.name, build.whole(loop.step) or 1
        body = tuple(self._items(loop.body, (*around, name)))
        return Loop(name, "", NO_HEADER, *counter_range(loop, step, self.indexing), step, body)

    def _items(self, body: m.Body, around: tuple[str, ...]) -> Iterator[Item]:
        for one in body:
            has_control = any(isinstance(node, JUMPS_AND_LOOPS) for node in tree.walk(one))
            match one:
                case m.For():
                    yield self._step((one.start, one.stop), one.span, around)
                    yield self.loop(one, around)
                case m.While(condition, first, second) | m.If(condition, first, second) if (
                    has_control
                ):
                    yield self._step((m.Cast(condition, m.BOOL),), one.span, around)
                    yield from self._items(first + second, around)
                case m.Break() | m.Continue():
                    pass
                case _:
                    yield self._step((one,), one.span, around)

    def _step(self, parts: m.Body, span: m.Span, around: tuple[str, ...]) -> Item:
        named = {name.name for name in tree.find(parts, m.Name)}
        if strays := named & self.indexing.counters - set(around):
            raise OutOfReachError(f"{written_name(min(strays))} is used outside its loop")
        return self.statements.step(parts, span)
