"""Walks once through a call, with its real scalar arguments, to make its trace."""

import math
from collections import ChainMap
from collections.abc import Iterator

from cti.codelet.argument import Argument
from cti.codelet.codelet import Codelet
from cti.source import build, tree
from cti.source import model as m
from cti.source.analysis import changes, descriptors, layout, typical
from cti.source.analysis.affine import Affine, Symbol, accumulates, derived
from cti.source.analysis.flops import is_float
from cti.source.analysis.trace import MAX_CYCLES, Carried, Region, Trace
from cti.source.analysis.values import Evaluator, Values
from cti.source.program import Program

ASSUMED_TRIPS = 16
"""For weighing a loop whose length the data decide."""
# Compilers unroll a loop over a few coordinates or neighbours, and work on the one around it.
UNROLLED_TRIPS = 5
UNROLLED_COPIES = 125
MAX_REPEATED_CALLS, MAX_CALL_DEPTH = 2000, 40
"""A function is walked through anew for each place that calls it."""

Steps = dict[m.Name, tuple[Affine, Affine]]
"""The start and the step of each variable that moves steadily."""


def trace(codelet: Codelet, program: Program) -> Trace:
    """The program must have its entry."""
    entry = program.functions[program.entry or ""]
    walker = Walker(program, call := Region(entry.span))
    ids = () if codelet.manifest.is_native else tuple(walker.launch(*codelet.launch()))
    call.runs = walker.runs
    with walker.at_rate(0):
        walker.locals = walker.globals
        for declared in program.globals:
            walker.declare(declared)
    walker.locals = Values()
    if codelet.manifest.wrapper is None:
        walker.pass_arguments(codelet, entry)
    else:
        known = {name: Affine(value) for name, value in codelet.named_integers.items()}
        walker.locals |= {p.name: known[p.name] for p in entry.parameters if p.name in known}
        walker.globals |= {name: known[name] for name in walker.globals.keys() & known.keys()}
        walker.bounds = descriptors.bounds(codelet)
        for parameter in entry.parameters:
            array, place = parameter.extent_of or ("", 0)
            if extent := walker.bounds.get((array, "extent", place)):
                walker.locals[parameter.name] = Affine(extent)
    walker.run(entry.body)
    shared_bytes = sum(walker.shared_bytes.values())
    return Trace(call, ids, shared_bytes, tuple(walker.unknown), walker.assumes_extents)


class Walker(Evaluator):
    def __init__(self, program: Program, region: Region) -> None:
        super().__init__(region)
        self.shared_bytes: dict[m.Variable, int] = {}
        self._program = program
        self._active = [program.entry]
        self._called: set[str] = set()
        self._repeats = 0
        self._returned: list[tuple[float, Affine]] = []
        self._copies = 1

    def launch(
        self, total: tuple[int, ...], group: tuple[int, ...] | None
    ) -> Iterator[tuple[Symbol, Symbol]]:
        self.runs = math.prod(total)
        for at, (items, size) in enumerate(zip(total, group or total, strict=True)):
            local_id, group_id = Symbol((0, size - 1)), Symbol((0, items // size - 1))
            self.work_items |= {
                ("local_id", at): Affine.of(local_id),
                ("group_id", at): Affine.of(group_id),
                ("global_id", at): Affine.of(group_id) * size + Affine.of(local_id),
                ("local_size", at): Affine(size),
                ("num_groups", at): Affine(items // size),
                ("global_size", at): Affine(items),
            }
            yield local_id, group_id

    def pass_arguments(self, codelet: Codelet, entry: m.Function) -> None:
        given = dict(
            zip((p.name for p in entry.parameters), codelet.manifest.arguments, strict=False)
        )
        signature = self._program.signature
        in_local_memory = {p.name for p in signature.parameters if p.is_local} if signature else ()
        for parameter in entry.parameters:
            if parameter.extent_of and (array := given.get(parameter.extent_of[0])):
                self.locals[parameter.name] = Affine(codelet.shape(array)[parameter.extent_of[1]])
            elif (argument := given.get(parameter.name)) and not argument.is_array:
                number = codelet.value(argument)
                self.locals[parameter.name] = Affine(number) if math.isfinite(number) else derived()
            elif argument and parameter.name in in_local_memory:
                shared_bytes = codelet.size_bytes(argument)
                self.locals[parameter.name] = self._allocate(parameter, shared_bytes)
            elif argument:
                shape = codelet.shape(argument)
                self.locals[parameter.name] = self._array(shape, argument, parameter)

    def run(self, body: m.Body) -> None:
        for statement in body:
            match statement:
                case m.Label():  # What jumped here is lost from the count, but some did.
                    self.runs = self.runs or self.region.runs * typical.EVEN_CHANCE
                case _ if not self.runs:
                    continue
                case m.Declare():
                    self.declare(statement)
                case m.If():
                    self._if(statement)
                case m.For():
                    self._for(statement)
                case m.While():
                    self._while(statement)
                case m.Return(result):
                    self._returned.append((self.runs, self.value(result) if result else Affine()))
                    self.runs = 0
                case m.Break() | m.Continue():
                    self.runs = 0
                case m.Barrier():
                    self.note("barrier")
                case m.Goto():
                    pass
                case _:
                    self.value(statement)

    def declare(self, declared: m.Declare) -> None:
        variable = declared.variable
        if isinstance(variable.type, m.Array):
            is_shared = variable.storage == "shared"
            value = self._allocate(variable, layout.fixed_bytes(variable.type) * is_shared)
        else:
            value = self.value(declared.value) if declared.value else derived()
        self.locals[variable.name] = value

    def call(self, node: m.Call) -> Affine:
        function = self._program.functions[node.function]
        values = [self.value(argument) for argument in node.arguments]
        if not self._follows(node.function):
            self.unknown.append(m.Unknown(f"a further call of {node.function}", span=node.span))
            return derived(*values)
        given = dict(zip((p.name for p in function.parameters), values, strict=False))
        caller = self.locals, self._returned
        self.locals, self._returned = Values(dict(given)), []
        self._active.append(node.function)
        with self.at_rate(self.runs):
            self.run(function.body)
        self._active.pop()
        final, returned = self.locals, self._returned
        self.locals, self._returned = caller
        for parameter, argument in zip(function.parameters, node.arguments, strict=False):
            if parameter.by_reference and final[parameter.name] != given[parameter.name]:
                self.store(argument, final[parameter.name], self.address(argument))
        results = tuple(value for _, value in sorted(returned, key=lambda pair: -pair[0]))
        if len(results) > 1 and any(value.is_data for value in values):
            return derived(folds=results)
        return results[0] if results else Affine()

    def _follows(self, function: str) -> bool:
        if function in self._active or len(self._active) > MAX_CALL_DEPTH:
            return False
        if function not in self._called:
            self._called.add(function)
            return True
        self._repeats += 1
        return self._repeats <= MAX_REPEATED_CALLS

    def _allocate(self, variable: m.Variable, shared_bytes: int) -> Affine:
        start = Symbol()
        if shared_bytes:
            self.storage[start], self.shared_bytes[variable] = "shared", shared_bytes
        elif variable.storage == "private":
            self.storage[start] = "private"
        return Affine.of(start)

    def _array(self, shape: tuple[int, ...], argument: Argument, parameter: m.Variable) -> Affine:
        start, levels = Symbol(), layout.row_levels(parameter.type)
        row_bytes = argument.dtype.itemsize * math.prod(shape[levels:])
        for extent in reversed(shape[:levels]):
            self.rows[table := Symbol()] = Affine.of(start), row_bytes
            start, row_bytes = table, layout.POINTER_BYTES * extent
        return Affine.of(start)

    def _if(self, statement: m.If) -> None:
        chance, condition = self.branch(statement.condition)
        runs, before, memory = self.runs, self.locals, self.memory
        ends: list[tuple[float, Values]] = []
        for share, body in ((chance, statement.then), (1 - chance, statement.otherwise)):
            self.runs = runs * share
            self.locals, self.memory = before.new_child(), memory.new_child()
            self.run(body)
            ends.append((self.runs, self.locals))
        (taken, then), (passed, otherwise) = ends
        self.runs, self.locals, self.memory = taken + passed, before, memory
        chance = taken / self.runs if self.runs else chance
        for name in {*then.maps[0], *otherwise.maps[0]}:
            if name in then and name in otherwise:
                before[name] = typical.either(chance, then[name], otherwise[name], condition)
            else:
                before[name] = then.get(name) or otherwise[name]

    def _for(self, loop: m.For) -> None:
        start, stop, step = map(self.index, (loop.start, loop.stop, loop.step))
        distance = stop - start + Affine(math.copysign(loop.inclusive, step.constant))
        trips = _trips(distance, step)
        if trips and self._is_unrolled(loop, trips):
            self._copies *= int(trips)
            for trip in range(int(trips)):
                self.store(loop.variable, start + step * trip)
                with self.at_rate(self.runs):
                    self.run(loop.body)
            self._copies //= int(trips)
            return
        region = self._region(loop.span, trips, distance)
        if region.is_triangular:  # So that the variable is not taken for the one that bounds it.
            outer = {enclosing.counter for enclosing in self.region.enclosing}
            moving = Affine(0, frozenset(term for term in start.terms if term[0] in outer))
            start += Affine(moving.typical or 0) - moving
        self._iterate(region, loop.body, {loop.variable: (start, step)})

    def _is_unrolled(self, loop: m.For, trips: float) -> bool:
        is_literal = all(build.whole(x) is not None for x in (loop.start, loop.stop, loop.step))
        is_inner = self.region.parent is not None or bool(self.work_items)
        is_short = trips <= UNROLLED_TRIPS and self._copies * trips <= UNROLLED_COPIES
        return is_literal and is_inner and is_short

    def _while(self, loop: m.While) -> None:
        body = (*loop.body, *loop.advance)
        changed = changes.assigned(body, self._program.functions)
        steps, trial = self._inductions(changed), Symbol()
        limits = []
        with self.at_rate(0):
            before, self.locals = self.locals, self.locals.new_child()
            self._start_iteration(changed, trial, steps)
            for gap in self._gaps(loop.condition):
                closing = gap.factor(trial)
                at_first = gap - Affine.of(trial) * closing
                if closing and not at_first.depends_on(trial):
                    limits.append((_trips(at_first, Affine(-closing)), at_first))
            self.locals = before
        known = [(trips, gap) for trips, gap in limits if trips is not None]
        trips, distance = min(known, key=lambda limit: limit[0]) if known else (None, Affine())
        self._iterate(self._region(loop.span, trips, distance), (loop.condition, *body), {})

    def _gaps(self, condition: m.Expression) -> Iterator[Affine]:
        """Amounts of which one has reached zero when a loop ends."""
        match tree.uncast(condition):
            case m.Binary("&&", left, right):
                yield from self._gaps(left)
                yield from self._gaps(right)
            case m.Binary("<" | "<=" | "!=" as operator, low, high):
                yield self.index(high) - self.index(low) + Affine(operator == "<=")
            case m.Binary(">" | ">=" as operator, high, low):
                yield self.index(high) - self.index(low) + Affine(operator == ">=")
            case other:
                yield self.index(other)

    def _region(self, span: m.Span, trips: float | None, distance: Affine) -> Region:
        counter = Symbol(None if trips is None else (0, max(trips - 1, 0)))
        is_triangular = any(distance.factor(outer.counter) for outer in self.region.enclosing)
        runs = self.runs * (ASSUMED_TRIPS if trips is None else trips)
        return Region(span, self.region, counter, trips, runs, is_triangular)

    def _iterate(self, region: Region, body: m.Body, steps: Steps) -> None:
        outer, self.region, self.memory = self.region, region, ChainMap()
        outer.loops.append(region)
        changed = changes.assigned(body, self._program.functions)
        steps |= self._inductions(changed)
        initial = {name: self.held(name) for name in changed}
        carried = self._start_iteration(changed, region.counter, steps)
        with self.at_rate(region.runs):
            self.run(body)
        for name, before in carried.items():
            after = self.held(name)
            is_followed = before in self.used and len(region.carried) < MAX_CYCLES
            if is_followed and after.depends_on(before):
                region.carried.append(Carried(before, after, is_float(name.type)))
                if accumulates(after, before):
                    after = initial[name] + derived(after)
                else:
                    after = derived(initial[name], after)
            self.store(name, after)
        for name, (start, step) in steps.items():
            end = derived(start) if region.trips is None else start + step * region.trips
            self.store(name, end)
        self.region, self.memory = outer, ChainMap()

    def _start_iteration(
        self, changed: changes.Changes, counter: Symbol, steps: Steps
    ) -> dict[m.Name, Symbol]:
        """Returns the symbols that stand for what the iteration before left in other variables."""
        carried = {name: Symbol(None, (counter,), True) for name in changed if name not in steps}
        for name, symbol in carried.items():
            self.store(name, Affine.of(symbol))
        for name, (start, step) in steps.items():
            self.store(name, start + typical.arithmetic("*", step, Affine.of(counter), False))
        return carried

    def _inductions(self, changed: changes.Changes) -> Steps:
        found = {}
        for name, amounts in changes.steady(changed).items():
            step = sum(map(self.index, amounts), Affine())
            if target := layout.pointee(name.type):
                step = self.scaled(step, layout.size_bytes(target))
            found[name] = self.held(name), step
        return found


def _trips(distance: Affine, step: Affine) -> float | None:
    if distance.typical is None or step.terms or not step.constant:
        return None
    trips = max(distance.typical / step.constant, 0)
    return max(trips, typical.MIN_CHANCE) if distance.terms else math.ceil(trips)
