"""Walks through statements and the functions that they call, to find all that they touch."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

from cti.patching.guards import arithmetic, conditions
from cti.patching.guards.frames import Frame
from cti.patching.guards.places import ANYWHERE, Place, Touch
from cti.patching.guards.state import State, Value, merged
from cti.patching.guards.symbols import Symbols, UnknownError, name_of
from cti.patching.guards.values import Values
from cti.source import build, counting, tree
from cti.source import model as m
from cti.source.polynomial import Polynomial
from cti.source.program import Program

MAX_TOUCHES = 5000
Loop = m.For | m.While


@dataclass(frozen=True)
class Footprint:
    symbols: Symbols
    touches: list[Touch]
    at_start: Values
    """For expressions that stand before the statements."""


def footprint(
    body: m.Body, function: m.Function, program: Program, macro: Callable[[m.Constant], str]
) -> Footprint:
    """A value in memory counts as fixed until a walk has seen its place written."""
    written: set[Place] = set()
    while True:
        walk = _Walk(program, function, written, macro)
        walk.run(body)
        values = walk.values
        found = [t for t in values.touches if t.writes and not t.place.is_inner]
        steering = {t.place.shape for t in found if not getattr(t.type, "is_float", False)}
        if steering <= written:
            touches, values.touches = list(dict.fromkeys(values.touches)), []
            values.state.become(State())
            return Footprint(values.symbols, touches, values)
        written |= steering


class _Walk:
    def __init__(
        self,
        program: Program,
        function: m.Function,
        written: set[Place],
        macro: Callable[[m.Constant], str],
    ) -> None:
        self._program, self._symbols, self._state = program, Symbols(), State()
        frame = Frame.of(function, program)
        self.values = Values(self._symbols, frame, self._state, set(written), macro, self._call)

    def run(self, body: m.Body) -> None:
        for statement in body:
            if self._state.is_reached:
                self._statement(statement)
        if len(self.values.touches) > MAX_TOUCHES:
            raise UnknownError("it is too long")

    def _statement(self, node: m.Statement) -> None:
        values, state = self.values, self._state
        match node:
            case m.Declare(variable, value):
                self._declare(variable, values(value) if value else None)
            case m.If(test, then, otherwise):
                values.branch(test, lambda: self.run(then), lambda: self.run(otherwise))
                if _jumps((*then, *otherwise)) and not _ends_in_jump(then, otherwise):
                    state.learn((), is_exact=False)
            case m.For() | m.While():
                self._loop(node)
            case m.Return(value):
                values.frame.returned.append((values(value) if value else None, state.facts))
                state.is_reached = False
            case m.Break() | m.Continue():
                state.is_reached = False
            case m.Goto() | m.Label() | m.Barrier():
                raise UnknownError("it holds a jump")
            case _:
                values(node)

    def _declare(self, variable: m.Variable, value: Value) -> None:
        frame = self.values.frame
        if variable.storage != "private" and not variable.is_const:
            raise UnknownError(f"it declares the static variable {variable.name}")
        if frame.is_in_memory(m.Name(variable.name, variable.type)):
            frame.places[variable.name] = self.values.fresh()
        else:
            self._state.values[variable.name] = value

    def _call(self, call: m.Call) -> Value:
        values, state, caller = self.values, self._state, self.values.frame
        callers = (*caller.callers, caller.function.name)
        if call.function in callers:
            raise UnknownError(f"{call.function} calls itself")
        frame = Frame.of(self._program.functions[call.function], self._program, callers)
        given: dict[str, Value] = {}
        for parameter, argument in zip(frame.function.parameters, call.arguments, strict=False):
            is_held = isinstance(argument, m.Name) and not caller.is_in_memory(argument)
            is_place = isinstance(argument, m.Name | m.Element | m.Field) and not is_held
            is_struct = isinstance(parameter.type, m.Record)
            if is_place and (parameter.by_reference or is_struct):
                frame.places[parameter.name] = values.place(argument)
                if not parameter.by_reference:  # A copy, which stays one if it is only read.
                    values.touch(frame.places[parameter.name], parameter.type, writes=False)
            elif parameter.is_writable_reference:
                frame.places[parameter.name] = values.place(argument)
            elif is_struct or parameter.name in frame.addressed:
                values(argument)
                frame.places[parameter.name] = values.fresh()
            else:
                given[parameter.name] = values(argument)
        before = state.copy()
        values.frame, state.values = frame, given
        self.run(frame.function.body)
        values.frame = caller
        state.become(before)
        own = [(v, tuple(f for f in facts if f not in before.facts)) for v, facts in frame.returned]
        return merged(self._symbols, own)

    def _loop(self, loop: Loop) -> None:
        values, state = self.values, self._state
        ends: tuple[Polynomial, ...] = ()
        if isinstance(loop, m.For):
            ends = tuple(values.integer(end) for end in (loop.start, loop.stop, loop.step))
        changing = self._changing(loop)
        steps = self._steps(loop, changing, ends)
        first = {name: values(variable) for name, variable in changing.items() if name in steps}
        before, passes = state.copy(), self._symbols.unknown(Polynomial())
        values.counters.add(name_of(passes))

        def advance(count: Polynomial) -> None:
            for name, variable in changing.items():
                moved = _moved(first[name], steps[name] * count) if name in steps else None
                state.values[name] = self._any(variable) if moved is None else moved

        advance(passes)
        state.learn((passes,), is_exact=not _leaves(loop.body))
        state.depth += 1
        left = self._pass(loop, passes, ends)
        state.become(before)
        state.learn((), is_exact=not tree.find(loop.body, m.Return))
        count = self._symbols.unknown(Polynomial())
        if steps and left is not None and not _leaves(loop.body):
            is_fixed = self._symbols.is_fixed(left)
            if is_fixed:
                self._symbols.required.append(left)
            count = left if is_fixed or self._symbols.proves(left, state.facts) else count
        advance(count)
        if isinstance(loop, m.For) and loop.variable.name in changing:
            state.values[loop.variable.name] = ends[0] + ends[2] * count
        if isinstance(loop, m.While) and not _leaves(loop.body):
            conditions.assume(values, loop.condition, holds=False)
            state.is_certain = before.is_certain and not tree.find(loop.body, m.Return)

    def _pass(
        self, loop: Loop, passes: Polynomial, ends: tuple[Polynomial, ...]
    ) -> Polynomial | None:
        """Gives the number of passes, if that is plain."""
        values, state, known = self.values, self._state, self._state.facts
        if isinstance(loop, m.For):
            start, stop, step = ends
            counter = start + step * passes
            values.store(loop.variable, counter)
            if not loop.variable.is_global:
                state.values[loop.variable.name] = counter
            goes_down = counting.is_down(loop)
            state.learn(((stop - counter) * (-1 if goes_down else 1) - (not loop.inclusive),))
        elif loop.tests_first:
            self._test(loop.condition, passes)
        else:
            state.learn((), is_exact=False)
        limits = [fact for fact in state.facts if fact not in known]
        is_plain = state.is_certain and len(limits) == 1
        inside = state.copy()
        self.run(loop.body)
        if isinstance(loop, m.While):
            if _jumps(loop.body):
                changed = self._changing(
                    dataclasses.replace(loop, advance=(), condition=build.TRUE)
                )
                inside.values |= {name: self._any(variable) for name, variable in changed.items()}
                state.become(inside)
            self.run((*loop.advance, *[loop.condition] * (not loop.tests_first)))
        if is_plain and limits[0].coefficient(name_of(passes)).constant == -1:
            return limits[0] + passes + 1
        return None

    def _test(self, test: m.Expression, passes: Polynomial) -> None:
        """`n--`, `p != end` and an unsigned `i > 0` close in on their ends by one."""
        match tree.uncast(test):
            case m.Binary(">", left, right) if arithmetic.is_unsigned(left.type):
                closes_in = build.whole(right) == 0
            case m.Binary(sign):
                closes_in = sign == "!="
            case other:
                closes_in = not isinstance(other, m.Unary)
        if not closes_in:
            conditions.assume(self.values, test, holds=True)
            return
        _, a, b, _ = conditions.comparison(self.values, test)
        gap = conditions.difference(self.values, a, b) or Polynomial()
        slope = gap.coefficient(name_of(passes)).constant
        if slope in (1, -1) and self._symbols.is_fixed(at_first := gap * -(slope or 0) + passes):
            self._symbols.required.append(at_first)
            self._state.learn((at_first - passes - 1,))
        else:
            self._state.learn((), is_exact=False)

    def _changing(self, loop: Loop) -> dict[str, m.Name]:
        """The scalars outside memory that a pass may leave with another value."""
        targets = [a.target for a in tree.find(loop, m.Assign)]
        targets += [inner.variable for inner in tree.find(loop, m.For)]
        own = {declare.variable.name for declare in tree.find(loop, m.Declare)}
        names = (t for t in targets if isinstance(t, m.Name) and t.name not in own)
        return {name.name: name for name in names if not self.values.frame.is_in_memory(name)}

    def _steps(
        self, loop: Loop, changing: dict[str, m.Name], ends: tuple[Polynomial, ...]
    ) -> dict[str, Polynomial]:
        """For those that each pass moves by the same amount, that amount. A trial pass tells."""
        values, state, symbols = self.values, self._state, self._symbols
        assigned = {
            a.target.name for a in tree.find(loop, m.Assign) if isinstance(a.target, m.Name)
        }
        walkers = {
            name: variable
            for name, variable in changing.items()
            if name in assigned
            if build.is_integer(variable.type) or isinstance(variable.type, m.Pointer)
        }
        if not walkers:
            return {}
        before, earlier = state.copy(), set(symbols.atoms)
        kept = values.touches, list(values.frame.returned)
        values.touches = []
        marked = {name: _moved(values(v), symbols.unknown()) for name, v in walkers.items()}
        state.values |= {name: self._any(variable) for name, variable in changing.items()} | marked
        self._pass(loop, symbols.unknown(Polynomial()), ends)
        is_whole = state.is_reached and not (isinstance(loop, m.For) and _jumps(loop.body))
        moves = {n: conditions.difference(values, state.values[n], marked[n]) for n in walkers}
        values.touches, values.frame.returned = kept
        state.become(before)
        return {
            name: move
            for name, move in moves.items()
            if is_whole and move is not None
            if all(atom in earlier or symbols.atoms[atom].form for atom in move.atoms)
        }

    def _any(self, variable: m.Name) -> Value:
        if isinstance(variable.type, m.Pointer):
            return ANYWHERE
        return self._symbols.unknown() if build.is_integer(variable.type) else None


def _moved(value: Value, by: Polynomial) -> Value:
    if isinstance(value, Place):
        return value.moved(by)
    return None if value is None else value + by


def _jumps(body: m.Body) -> bool:
    return _leaves(body) or _holds(body, m.Continue)


def _leaves(body: m.Body) -> bool:
    return _holds(body, m.Break) or bool(tree.find(body, m.Return))


def _holds(body: m.Body, kind: type) -> bool:
    """Outside its inner loops."""
    return any(
        isinstance(node, kind)
        or (isinstance(node, m.If) and _holds((*node.then, *node.otherwise), kind))
        for node in body
    )


def _ends_in_jump(then: m.Body, otherwise: m.Body) -> bool:
    """Whether one arm is sure to jump, and the other sure not to."""
    return any(
        arm and isinstance(arm[-1], m.Break | m.Continue | m.Return) and not _jumps(other)
        for arm, other in ((then, otherwise), (otherwise, then))
    )
