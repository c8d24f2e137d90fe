"""One pass through a function and those that it calls, with formulas for values."""

from collections.abc import Mapping

from cti.source import model as m
from cti.source import tree
from cti.source.analysis import changes
from cti.source.draft import growth
from cti.source.draft.accesses import Context, Counter, Frame, Place, Trace
from cti.source.draft.bounds import Bounds, variables
from cti.source.draft.values import ZERO, Given, Known, Values
from cti.source.polynomial import Polynomial
from cti.source.program import Program

MAX_CALLS = 500
JUMPS = m.Break | m.Continue | m.Goto | m.Return


def trace(
    program: Program,
    function: m.Function,
    known: Mapping[str, Known],
    bounds: Bounds,
    given: Given,
) -> Trace:
    """Shared arrays are traced too, under their names with `shared ` before them."""
    tracer = _Tracer(program, bounds, given)
    tracer.values.known = dict(known)
    tracer.block(function.body)
    return tracer.values.trace


def start_of(name: str, of: m.Type) -> Place:
    rank = 0
    while isinstance(of, m.Pointer | m.Array):
        rank += len(of.dimensions) if isinstance(of, m.Array) else 1
        of = of.element if isinstance(of, m.Array) else of.target
    return Place(frozenset([name]), (ZERO,) * rank, of.lanes if isinstance(of, m.Number) else 1)


class _Tracer:
    def __init__(self, program: Program, bounds: Bounds, given: Given) -> None:
        self._program, self._bounds = program, bounds
        self.values = Values(bounds, given, self._call)
        self._returns: list[tuple[Known, Context]] = []
        self._active: list[str] = []
        self._calls = 0

    def block(self, body: m.Body) -> bool:
        """Whether control may reach its end. The context keeps what the exits on the way tell."""
        values, reachable, outer = self.values, True, self.values.context
        for statement in body:
            match statement:
                case m.Declare(variable) if variable.storage == "shared":
                    values.known[variable.name] = start_of(f"shared {variable.name}", variable.type)
                case m.Declare(variable, value):
                    values.known[variable.name] = values(value) if value else None
                case m.If():
                    reachable &= self._branch(statement)
                case m.For() | m.While():
                    self._loop(statement)
                case m.Label():
                    reachable, values.context = True, (*outer, Frame())
                    self._forget(body)
                case m.Return(value):
                    self._returns.append((values(value) if value else None, values.context))
                case _ if isinstance(statement, m.Expression):
                    values(statement)
            reachable &= not isinstance(statement, JUMPS)
        return reachable

    def _branch(self, branch: m.If) -> bool:
        values, outer = self.values, self.values.context
        frames, before, ends = values.test(branch.condition), values.known, []
        for frame, body in zip(frames, (branch.then, branch.otherwise), strict=True):
            values.known, values.context = dict(before), (*outer, frame)
            if self.block(body):
                ends.append((values.known, values.context))
        values.known = {
            name: values.merged([(known.get(name), context) for known, context in ends])
            for name in (before if ends else ())
        } or before
        may_leave = any(isinstance(node, JUMPS) for node in tree.walk(branch))
        values.context = ends[0][1] if len(ends) == 1 else (*outer, *[Frame()] * may_leave)
        return bool(ends)

    def _loop(self, loop: m.For | m.While) -> None:
        values, outer, before = self.values, self.values.context, dict(self.values.known)
        may_stop = growth.may_stop(loop)
        if isinstance(loop, m.For):
            frame, counter = self._counter(loop)
            values.known[loop.variable.name] = counter.variable
            values.context = (*outer, frame)
            moves = dict(growth.of(loop.body, (), values, self._program.functions))
            picks = dict(growth.picks(loop, counter, values, self._program.functions))
            self._forget(loop.body)
            values.known |= picks
            self._advance(moves, before, counter, counter.variable)
            body = loop.body
        else:
            body = (*loop.body, *loop.advance)
            heading = (loop.condition, *loop.advance)
            moves = dict(growth.of(loop.body, heading, values, self._program.functions))
            picks = growth.bisection(loop, values)
            self._forget((loop,))
            values.known |= picks
            passes = self._bounds.variable(0)
            counter = Counter(passes, ZERO, passes, ZERO + 1)
            self._advance(moves, before, counter, passes)
            if not loop.tests_first:  # A pass then follows the test of the pass before.
                tested = dict(growth.of((), (loop.condition,), values, self._program.functions))
                self._advance(tested, dict(values.known), counter, ZERO - 1)
            frame = values.test(loop.condition, passes)[0]
        values.trace.loop_facts += frame.facts
        values.context = (*outer, frame, *[Frame()] * may_stop)
        self.block(body)
        values.context = outer
        self._forget((loop,))
        values.known |= picks
        if isinstance(loop, m.For) and not may_stop:
            self._advance(moves, before, counter, counter.last + counter.step)

    def _counter(self, loop: m.For) -> tuple[Frame, Counter]:
        first, stop, step = map(self.values.integer, (loop.start, loop.stop, loop.step))
        direction = -1 if self._bounds.value(step) < 0 else 1
        last = stop if loop.inclusive else stop - direction
        if not variables(first) + variables(stop) + variables(step) and (
            size := self._bounds.value(step)
        ):
            way = (last + direction - first) * direction
            if self._bounds.value(way) % size == 0:
                last = first + step * (self._bounds.ceiling(way, step * direction) - 1)
        origins = [
            {self.values.trace.origins.get(name) for name in variables(end)}
            for end in (first, stop)
        ]
        self.values.trace.offsets.update(filter(None, origins[0] & origins[1]))
        at = self._bounds.variable()
        counter = Counter(at, first, last, step)
        return Frame(((first - at) * direction, (at - last) * direction), counter), counter

    def _advance(
        self,
        moves: Mapping[m.Name, growth.Growth],
        before: Mapping[str, Known],
        counter: Counter,
        reached: Polynomial,
    ) -> None:
        """Gives what the loop moves its value for when the counter has come so far."""
        if not moves or variables(counter.step) or not (step := self._bounds.value(counter.step)):
            return
        sign = 1 if step > 0 else -1
        passes = self._bounds.floor((reached - counter.first) * sign, counter.step * sign)
        for name, move in moves.items():
            way = move.amount * passes
            way = way if move.is_exact else self._bounds.variable(0, way)
            self.values.known[name.name] = self.values.binary(
                "+", before.get(name.name), way, name.type
            )

    def _forget(self, body: m.Body) -> None:
        """Makes what `body` changes stand for its value after any number of passes."""
        values = self.values
        moves = [a for a in tree.find(body, m.Assign) if isinstance(a.target.type, m.Pointer)]
        moves += [
            m.Assign(m.Name(d.variable.name, d.variable.type), d.value, d.variable.type)
            for d in tree.find(body, m.Declare)
            if isinstance(d.value, m.Name) and isinstance(d.variable.type, m.Pointer)
        ]
        sources = [root.name for a in moves if not a.operator and (root := tree.root_name(a.value))]
        only_swaps = all(not a.operator and isinstance(tree.uncast(a.value), m.Name) for a in moves)
        before = dict(values.known)
        declared = {declaration.variable.name for declaration in tree.find(body, m.Declare)}
        for changed, ways in changes.assigned(body, self._program.functions).items():
            if (name := changed.name) in declared and len(ways) == 1:
                continue  # It has one value for as long as it lives.
            choices = [before.get(other) for other in (name, *sources)]
            place = values.merged([(choice, ()) for choice in choices if isinstance(choice, Place)])
            if isinstance(before.get(name), Place) and isinstance(place, Place):
                values.known[name] = place if only_swaps else values.anywhere(place)
            else:
                values.known[name] = None

    def _call(self, call: m.Call) -> Known:
        values, function = self.values, self._program.functions[call.function]
        arguments = [values(argument) for argument in call.arguments]
        constants = [a.constant if isinstance(a, Polynomial) else None for a in arguments]
        values.trace.calls.setdefault(call.function, constants)
        self._calls += 1
        if call.function in self._active or self._calls > MAX_CALLS:
            for argument in arguments:
                values.escape(argument)
            return None
        outer = values.known, values.context, values.trace.changed, self._returns
        values.known = {p.name: a for p, a in zip(function.parameters, arguments, strict=False)}
        values.trace.changed, self._returns = set(), []
        self._active.append(call.function)
        self.block(function.body)
        self._active.pop()
        result, changed = values.merged(self._returns), values.trace.changed
        values.known, values.context, values.trace.changed, self._returns = outer
        for parameter, written in zip(function.parameters, call.arguments, strict=False):
            if parameter.by_reference and parameter.name in changed:
                values.store(written, None)
        return result
