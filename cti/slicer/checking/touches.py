"""Following a stage, and the helpers that it calls, to list what it reads and writes."""

import itertools
from collections.abc import Mapping

from cti.slicer import kernels
from cti.slicer.checking import arithmetic, updates, values
from cti.slicer.checking.evaluating import Evaluator
from cti.slicer.checking.places import Known, Pointer, anywhere, merged, one_of
from cti.slicer.checking.values import ALWAYS, COMPUTED, DOUBT, Value, Ways
from cti.slicer.kernels import Stage
from cti.slicer.lowering.effects import Effects
from cti.slicer.refusal import refusal
from cti.source import counting, tree
from cti.source import model as m
from cti.source.loops.nest import Loop

MAX_CALLS = 20_000
"""In one stage, counting a call in a helper once for each call of that helper."""


class Tracer(Evaluator):
    def __init__(
        self, helpers: Mapping[str, m.Function], constants: set[str], stage: Stage
    ) -> None:
        super().__init__(constants)
        self._known = Effects(helpers)
        self._parallel = [id(loop) for loop in stage.loops]
        self._numbers, self._calls = itertools.count(), itertools.count(1)
        self.counters: list[Loop] = []
        self._returned: list[tuple[Ways, Known]] = []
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
        reaching = values.either(*(ways for _, ways, _ in ends))
        self._ways, self._locals = reaching if is_cut else outer, start
        if ends:
            self._locals = {
                name: merged([(holds, end[name]) for holds, _, end in ends]) for name in start
            }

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
        direction = -1 if counting.is_down(loop) else 1
        ways = values.both((facts if amount else facts & DOUBT,), values.not_negative(trip))
        value = arithmetic.binary("+", start, values.of(trip * (amount or direction)))
        ways = values.both(ways, values.compared(counting.comparison(loop), value, stop))
        self._ways = values.both(self._ways, ways)
        if self._places(loop.variable):
            self._touch(self._places(loop.variable), loop.variable, writes=True)
        self._locals[loop.variable.name] = value

    def _forget(self, loop: m.For | m.While) -> None:
        """What a pass may change has no known value at the start of the next."""
        for name in self._known.changed(loop):
            if not name.is_global and name.name in self._locals:
                is_pointer = isinstance(name.type, m.Pointer)
                self._locals[name.name] = (
                    self._roaming(name, loop) if is_pointer else values.of(COMPUTED)
                )

    def _roaming(self, name: m.Name, loop: m.Node) -> Pointer:
        """It may be anywhere in the arrays that it, or what the loop assigns to it, leads into."""
        assigned = tuple(one.value for one in tree.find(loop, m.Assign) if one.target == name)
        sources = [name, *tree.find(assigned, m.Name)]
        roots = [one for one in sources if one.is_global and not isinstance(one.type, m.Number)]
        held = (self._locals.get(source.name) for source in sources if not source.is_global)
        roots += [place.root for one in held if isinstance(one, Pointer) for place in one.places]
        return anywhere(roots)

    def _call(self, call: m.Call) -> Known:
        if next(self._calls) > MAX_CALLS:
            reason = f"with its helpers written out, the kernel makes over {MAX_CALLS:,} calls"
            raise refusal(call.span, f"{reason}. Put calls that repeat into a loop")
        function = self._known.functions[call.function]
        given = [self._evaluate(argument) for argument in call.arguments]
        outer = self._locals, self._returned, self._ways
        self._locals = {p.name: value for p, value in zip(function.parameters, given, strict=True)}
        self._returned = []
        self._run(function.body)
        returned, (self._locals, self._returned, self._ways) = self._returned, outer
        for parameter, argument in zip(function.parameters, call.arguments, strict=True):
            if parameter.by_reference and (owner := kernels.owner(argument)):
                self._locals[owner.name] = values.of(COMPUTED)
        if not returned:
            return values.of(COMPUTED)
        return returned[0][1] if len(returned) == 1 else one_of(returned, call.type)
