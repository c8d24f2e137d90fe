"""Following a stage, and the helpers that it calls, to list what it reads and writes."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

from cti.slicer import kernels
from cti.slicer.checking import arithmetic, updates, values
from cti.slicer.checking.places import Known, Parts, Place, Pointer, Touch, flat, merged
from cti.slicer.checking.values import ALWAYS, COMPUTED, DATA, DOUBT, Value, Ways
from cti.slicer.kernels import Stage
from cti.slicer.lowering.effects import Effects
from cti.source import build, tree
from cti.source import model as m
from cti.source.loops.indexing import is_unknown
from cti.source.loops.nest import Loop

NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


class Tracer:
    def __init__(
        self, helpers: Mapping[str, m.Function], constants: set[str], stage: Stage
    ) -> None:
        self._helpers, self._constants, self._known = helpers, constants, Effects(helpers)
        self._parallel = [id(loop) for loop in stage.loops]
        self._numbers = itertools.count()
        self.touches: list[Touch] = []
        self.counters: list[Loop] = []
        self._locals: dict[str, Known] = {}
        self._returned: list[tuple[Ways, Known]] = []
        self._ways, self._depth = ALWAYS, 0
        self._run(stage.body)

    def _run(self, body: m.Body) -> None:
        for statement in body:
            if (update := self._update(statement)) and (places := self._places(update.target)):
                for term in update.terms:
                    self._evaluate(term)
                self._touch(places, update.target, writes=True, update=update)
                continue
            match statement:
                case m.Declare(variable, value):
                    self._locals[variable.name] = (
                        self._evaluate(value) if value else values.of(COMPUTED)
                    )
                case m.If(condition, then, otherwise):
                    self._branch(condition, then, otherwise)
                case m.For() | m.While():
                    self._loop(statement)
                case m.Return(value):
                    self._returned.append(
                        (self._ways, self._evaluate(value) if value else values.of(0))
                    )
                    self._ways = ()
                case m.Break() | m.Continue():
                    self._ways = ()
                case _ if isinstance(statement, m.Expression):
                    self._evaluate(statement)

    def _update(self, statement: m.Statement) -> updates.Update | None:
        update = updates.of(statement)
        is_ordered = update and update.may_skip_terms and self._known.has_effects(update.terms)
        return None if is_ordered else update

    def _branch(self, condition: m.Expression, then: m.Body, otherwise: m.Body) -> None:
        outer, start, ends, is_cut = self._ways, self._locals, [], False
        for holds, body in zip(self._test(condition), (then, otherwise), strict=True):
            self._locals, self._ways = dict(start), (entry := values.both(outer, holds))
            self._run(body)
            is_cut |= self._ways != entry
            ends += [(holds, self._ways, self._locals)] if self._ways else []
        self._ways = (
            values.either(*[ways for _, ways, _ in ends], *[()] * (2 - len(ends)))
            if is_cut
            else outer
        )
        self._locals = (
            {name: merged([(holds, end[name]) for holds, _, end in ends]) for name in start}
            if ends
            else start
        )

    def _loop(self, loop: m.For | m.While) -> None:
        outer, depth = self._ways, self._depth
        start = self._number(loop.start) if isinstance(loop, m.For) else values.of(0)
        self._forget(loop)
        if isinstance(loop, m.For):
            self._count(loop, start)
        else:
            self._ways = values.both(
                outer, self._test(loop.condition)[0] if loop.tests_first else ALWAYS
            )
        entry = self._ways
        self._run(loop.body)
        if isinstance(loop, m.While):
            self._ways = entry
            self._forget(loop)
            self._run((*loop.advance, loop.condition))
        self._forget(loop)
        self._ways, self._depth = outer, depth

    def _count(self, loop: m.For, start: Value) -> None:
        trip, facts = values.counter(f"{loop.variable.name}.{next(self._numbers)}")
        if id(loop) in self._parallel:
            self.counters += facts.loops
            self._depth += 1
        stop, step = self._number(loop.stop), self._number(loop.step)
        amount = step[0].value.constant if len(step) == 1 else None
        is_down = amount < 0 if amount is not None else isinstance(loop.step, m.Unary)
        ways = values.both((facts if amount else facts & DOUBT,), values.not_negative(trip))
        value = arithmetic.binary("+", start, values.of(trip * (amount or (-1 if is_down else 1))))
        ways = values.both(ways, values.compared("<>"[is_down] + "=" * loop.inclusive, value, stop))
        self._ways = values.both(self._ways, ways)
        if self._places(loop.variable):
            self._touch(self._places(loop.variable), loop.variable, writes=True)
        self._locals[loop.variable.name] = value

    def _forget(self, loop: m.For | m.While) -> None:
        """What a pass may change has no known value at the start of the next."""
        for name in self._known.changed(loop):
            if not name.is_global and name.name in self._locals:
                self._locals[name.name] = (
                    values.of(COMPUTED)
                    if not isinstance(name.type, m.Pointer)
                    else self._anywhere(name, loop)
                )

    def _anywhere(self, name: m.Name, loop: m.Node) -> Pointer:
        sources = [
            name,
            *(
                n
                for a in tree.find(loop, m.Assign)
                if a.target == name
                for n in tree.find(a.value, m.Name)
            ),
        ]
        roots = [
            source
            for source in sources
            if source.is_global and not isinstance(source.type, m.Number)
        ]
        held = (self._locals.get(source.name) for source in sources if not source.is_global)
        roots += [place.root for one in held if isinstance(one, Pointer) for place in one.places]
        return Pointer(tuple(Place(root, (values.of(COMPUTED),)) for root in dict.fromkeys(roots)))

    def _test(self, condition: m.Expression) -> tuple[Ways, Ways]:
        """When it holds, and when it does not."""
        match condition:
            case m.Unary("!", inner):
                return self._test(inner)[::-1]
            case m.Binary("&&" | "||" as symbol, left, right):
                order = 1 if symbol == "&&" else -1
                (goes_on, stops), outer = self._test(left)[::order], self._ways
                self._ways = values.both(outer, goes_on)
                passes, fails = self._test(right)[::order]
                self._ways = outer
                ways = values.both(goes_on, passes), values.either(stops, fails)
                return ways if symbol == "&&" else ways[::-1]
            case m.Binary(symbol, left, right) if symbol in NEGATED and build.is_integer(left.type):
                a, b = self._number(left), self._number(right)
                return values.compared(symbol, a, b), values.compared(NEGATED[symbol], a, b)
            case m.Cast(inner, m.BOOL) if build.is_integer(inner.type):
                return self._test(m.Binary("!=", inner, build.ZERO, m.BOOL))
            case m.Binary(symbol, left, right):
                test = values.opaque(symbol, self._number(left), self._number(right))
            case _:
                test = self._number(condition)
                if not any(map(is_unknown, values.atoms(test))):
                    return values.compared("!=", test, values.of(0)), values.compared(
                        "==", test, values.of(0)
                    )
        return values.outcome(test, True), values.outcome(test, False)

    def _number(self, expression: m.Expression) -> Value:
        return flat(self._evaluate(expression))

    def _evaluate(self, node: m.Expression) -> Known:
        match node:
            case m.Constant(value, of):
                return (
                    Pointer(())
                    if isinstance(of, m.Pointer)
                    else values.of(value if isinstance(value, int) else f"({value})")
                )
            case m.Name(_, m.Pointer(), True):
                return Pointer((Place(node, (values.of(0),)),))
            case m.Name() | m.Element() | m.Field() | m.Lanes():
                return self._load(node)
            case m.Address(target):
                return Pointer(tuple(self._places(target)))
            case m.Aggregate(items):
                return Parts(tuple(map(self._evaluate, items)))
            case m.Assign() | m.Atomic():
                return self._store(node)
            case m.Call():
                return self._call(node)
            case m.Select(condition, then, otherwise):
                outer, options = self._ways, []
                for holds, option in zip(self._test(condition), (then, otherwise), strict=True):
                    self._ways = values.both(outer, holds)
                    options.append((holds, self._evaluate(option)))
                self._ways = outer
                return (
                    merged(options)
                    if build.is_integer(node.type) or isinstance(node.type, m.Pointer)
                    else values.opaque("?", *(flat(o) for _, o in options), values.of(COMPUTED))
                )
            case m.Binary(",", left, right):
                self._evaluate(left)
                return self._evaluate(right)
            case m.Binary(type=m.BOOL) | m.Unary("!"):
                holds, fails = self._test(node)
                return values.chosen([(holds, values.of(1)), (fails, values.of(0))])
            case m.Builtin("size" | "push_back", (m.Name() as vector, *items)):
                for item in items:
                    self._evaluate(item)
                self._touch(
                    [Place(vector, ("size",))], node, writes=bool(items), appends=bool(items)
                )
                return values.of(f"{vector.name}.size()")
        operands = [
            self._evaluate(part) for part in tree.children(node) if isinstance(part, m.Expression)
        ]
        if isinstance(node.type, m.Pointer) and isinstance(operands[0], Pointer):
            return Pointer(tuple(Place(p.root, (values.of(COMPUTED),)) for p in operands[0].places))
        return arithmetic.result(node, [flat(operand) for operand in operands])

    def _places(self, place: m.Expression) -> list[Place]:
        """None for a thread's own variable."""
        match place:
            case m.Name(name, _, True) if name not in self._constants:
                return [Place(place, ())]
            case m.Field(record, name):
                return [one.then(name) for one in self._places(record)]
            case m.Lanes(vector, (lane,)):
                return [one.then(values.of(lane)) for one in self._places(vector)]
            case m.Element(array, indices):
                steps = [self._number(index) for index in indices]
                if not isinstance(array.type, m.Pointer):
                    found = self._places(array)
                else:
                    pointer, first = self._evaluate(array), steps.pop(0)
                    found = (
                        [one.moved(first) for one in pointer.places]
                        if isinstance(pointer, Pointer)
                        else []
                    )
                return [Place(one.root, (*one.steps, *steps)) for one in found]
        if not isinstance(place, m.Name):
            self._evaluate(place)
        return []

    def _load(self, place: m.Name | m.Element | m.Field | m.Lanes) -> Known:
        if found := self._places(place):
            self._touch(found, place)
            steps = [values.of(f"({s})") if isinstance(s, str) else s for s in found[0].steps]
            if len(found) > 1 or not all(map(values.is_invariant, steps)):
                return values.of(DATA)
            return (
                values.opaque(found[0].root.name, *steps)
                if steps
                else values.of(found[0].root.name)
            )
        return self._own(place)

    def _own(self, place: m.Expression) -> Known:
        match place:
            case m.Name(name):
                return self._locals.get(name, values.of(COMPUTED))
            case m.Field(inner, name) if isinstance(inner.type, m.Record):
                position = [field for field, _ in inner.type.fields].index(name)
            case m.Lanes(inner, (position,)):
                pass
            case _:
                return values.of(COMPUTED)
        whole = self._own(inner)
        if isinstance(whole, Parts):
            return whole.items[position] if position < len(whole.items) else values.of(0)
        return values.opaque(f".{position}", flat(whole))

    def _store(self, node: m.Assign | m.Atomic) -> Known:
        target, found = node.target, self._places(node.target)
        if isinstance(node, m.Atomic):
            self._evaluate(node.operands[0])
            self._touch(
                found, target, writes=True, update=updates.Update("+", target, node.operands, node)
            )
            return values.of(DATA)
        value, old = (
            self._evaluate(node.value),
            self._load(target)
            if node.operator and isinstance(target, m.Name | m.Element | m.Field | m.Lanes)
            else None,
        )
        if isinstance(old, Pointer):
            amount = (
                flat(value)
                if node.operator == "+"
                else arithmetic.binary("-", values.of(0), flat(value))
            )
            value = Pointer(tuple(place.moved(amount) for place in old.places))
        elif old is not None and node.operator:
            value = arithmetic.result(
                m.Binary(node.operator, target, node.value, node.type), [flat(old), flat(value)]
            )
        stored = flat(value) if old is None and values.is_invariant(flat(value)) else None
        self._touch(found, target, writes=True, stored=stored)
        if not found and (owner := kernels.owner(target)):
            self._locals[owner.name] = (
                value if owner == target else values.opaque("", flat(value), values.of(COMPUTED))
            )
        return old if node.yields_old and old is not None else value

    def _call(self, call: m.Call) -> Known:
        function, given = self._helpers[call.function], [self._evaluate(a) for a in call.arguments]
        outer = self._locals, self._returned, self._ways
        self._locals = {p.name: value for p, value in zip(function.parameters, given, strict=True)}
        self._returned = []
        self._run(function.body)
        returned, (self._locals, self._returned, self._ways) = self._returned, outer
        for parameter, argument in zip(function.parameters, call.arguments, strict=True):
            if parameter.by_reference and (owner := kernels.owner(argument)):
                self._locals[owner.name] = values.of(COMPUTED)
        if len(returned) == 1 or build.is_integer(call.type) or isinstance(call.type, m.Pointer):
            return merged(returned) if returned else values.of(COMPUTED)
        return values.opaque("", *(flat(value) for _, value in returned), values.of(COMPUTED))

    def _touch(self, places: list[Place], node: m.Expression, **how: Any) -> None:
        self.touches += (
            Touch(place, self._ways, node, depth=self._depth, **how) for place in places
        )
