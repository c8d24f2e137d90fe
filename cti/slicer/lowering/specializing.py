"""Leaving only pointers to device memory, since GLSL has no others.

A pointer or reference to a thread's own variable is replaced by that variable. A helper gets one
version for each way in which it is given such addresses.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator

from cti.slicer import kernels
from cti.slicer.lowering import addresses, jumps, passing, subset
from cti.slicer.lowering.addresses import Local
from cti.slicer.lowering.effects import Effects
from cti.slicer.refusal import RefusalError, refusal
from cti.source import build, tree
from cti.source import model as m
from cti.source.loops.scope import written_name

FALSE = m.Constant(0, m.BOOL)
EFFECTS = (m.Assign, m.Call)


class Specializer:
    def __init__(self, known: Effects, constants: set[str]) -> None:
        self.known, self.constants = known, constants
        self.helpers: dict[str, m.Function] = {}
        self._versions: dict[object, str] = {}
        self._active: list[str] = []
        self._names = build.Names()

    def body(self, body: m.Body) -> m.Body:
        return Scope(self, body).statements(body)

    def version(self, call: m.Call, scope: Scope, parameters: list[m.Variable]) -> str:
        """`scope` says what the source's parameters stand for."""
        source = self.known.functions[call.function]
        aliases = (*scope.places.items(), *scope.pointers.items())
        key = (call.function, tuple(parameters), aliases, scope.is_void)
        if key not in self._versions:
            self._active.append(call.function)
            try:
                body = scope.statements(source.body)
            except RefusalError as error:
                raise _seen_from(call, error) from None
            self._active.pop()
            self._versions[key] = name = self._names.unique(written_name(source.name))
            returns = m.VOID if scope.is_void else source.returns
            self.helpers[name] = m.Function(
                name, tuple(parameters), returns, body, span=source.span
            )
        return self._versions[key]

    def check_not_active(self, call: m.Call) -> None:
        if call.function in self._active:
            cycle = [*self._active[self._active.index(call.function) :], call.function]
            reason = f"a device has no recursion ({' calls '.join(map(written_name, cycle))})"
            raise refusal(
                call.span, f"{reason}. Write it as a loop, with a local array for a stack"
            )


class Scope:
    """One function's body."""

    def __init__(self, shared: Specializer, body: m.Body, is_void: bool = False) -> None:
        self._shared, self.known, self.is_void = shared, shared.known, is_void
        self.changed = shared.known.changed(body)
        self._counters = {loop.variable for loop in tree.find(body, m.For)}
        self._numbers = itertools.count(1)
        self.places: dict[str, m.Expression] = {}
        self.pointers: dict[str, Local] = {}

    def statements(self, body: m.Body) -> m.Body:
        done: list[m.Statement] = []
        for place, statement in enumerate(body):
            if not isinstance(statement, m.Label):
                ends_switch = any(isinstance(s, m.Label) for s in body[place + 1 : place + 2])
                made = self._statement(
                    jumps.breakable(statement, body[place + 1]) if ends_switch else statement
                )
                done += (s if s.span.file else tree.at(s, statement.span) for s in made)
        return tuple(done)

    def _statement(self, statement: m.Statement) -> Iterator[m.Statement]:
        subset.check(statement)
        match statement:
            case m.Declare(variable, value):
                yield from self._declare(variable, value, statement.span)
            case m.For(counter) if not isinstance(self.value(counter), m.Name):
                reason = f"{written_name(counter.name)} is a reference, which cannot count a loop"
                raise refusal(statement.span, f"{reason}. Count with a local variable")
            case m.For() | m.While() | m.If():
                parts = {
                    name: self.statements(part) if isinstance(part, tuple) else self.value(part)
                    for name, part in vars(statement).items()
                    if name not in ("span", "pragmas") and not isinstance(part, bool)
                }
                yield dataclasses.replace(statement, **parts)  # type: ignore[arg-type]
            case m.Return(value) if value and self.is_void:
                if any(isinstance(node, EFFECTS) for node in tree.walk(value)):
                    yield from self._statement(build.dereference(value))
                yield m.Return()
            case m.Return(value):
                yield m.Return(value and self.value(value))
            case m.Element(m.Call() as call):
                yield self._call(call, is_void=True)
            case m.Assign(target, _, _, str()) if self.known.changed(target):
                held: list[m.Statement] = []  # A target may print the place twice.
                place = self._fixed(self.value(target), "target", held)
                value = self.value(statement.value)
                yield from (*held, dataclasses.replace(statement, target=place, value=value))
            case m.Break() | m.Continue():
                yield statement
            case _ if isinstance(statement, m.Expression):
                yield tree.at(self.value(statement), statement.span)

    def _declare(
        self, variable: m.Variable, value: m.Expression | None, span: m.Span
    ) -> Iterator[m.Statement]:
        plain = dataclasses.replace(variable, by_reference=False)
        if value is None:
            yield m.Declare(plain)
        elif isinstance(variable.type, m.Pointer):
            target = self.pointer(value)
            if not isinstance(target, Local):
                yield m.Declare(plain, target)
            elif kernels.name_of(variable) in self.changed:
                raise addresses.stray(span)
            else:
                held: list[m.Statement] = []
                index = target.index and self._held(target.index, variable.name, held)
                self.pointers[variable.name] = Local(
                    self._fixed(target.base, variable.name, held), index
                )
                yield from held
        elif variable.by_reference and kernels.is_place(place := self.value(value)):
            held = []
            self.places[variable.name] = self._fixed(place, variable.name, held)
            yield from held
        else:
            yield m.Declare(plain, self.value(value))

    def _fixed(self, place: m.Expression, name: str, held: list[m.Statement]) -> m.Expression:
        """The same place later on, whatever happens to the variables in its indices."""
        match place:
            case m.Element(array, indices):
                fix = self._held if isinstance(array.type, m.Pointer) else self._fixed
                steady = tuple(self._held(index, name, held) for index in indices)
                return dataclasses.replace(place, array=fix(array, name, held), indices=steady)
            case m.Field(record):
                return dataclasses.replace(place, record=self._fixed(record, name, held))
            case m.Lanes(vector):
                return dataclasses.replace(place, vector=self._fixed(vector, name, held))
        return place

    def _held(self, value: m.Expression, name: str, held: list[m.Statement]) -> m.Expression:
        varies = self.changed - self._counters
        plain = m.Name | m.Constant | m.Binary | m.Cast
        if all(isinstance(node, plain) and node not in varies for node in tree.walk(value)):
            return value
        variable = m.Variable(f"{name}_at__{next(self._numbers)}", value.type, is_const=True)
        held.append(m.Declare(variable, value))
        return kernels.name_of(variable)

    def value(self, expression: m.Expression) -> m.Expression:
        subset.check(expression)
        match expression:
            case m.Name(name, is_global=False) if name in self.places:
                return tree.at(self.places[name], expression.span)
            case _ if isinstance(expression.type, m.Pointer):
                address = self.pointer(expression)
                if isinstance(address, Local):
                    raise addresses.stray(expression.span)
                return address
            case m.Element(m.Call() as call, _) if inlined := self._inlined(call):
                return self.value(build.dereference(inlined))
            case m.Element(array, (first, *rest)) if isinstance(array.type, m.Pointer):
                place = addresses.element(self.pointer(array), self.value(first), expression.span)
                return tree.at(addresses.within(place, [*map(self.value, rest)]), expression.span)
            case m.Element(array, indices) if isinstance(array.type, m.Array):
                place = addresses.within(self.value(array), [*map(self.value, indices)])
                return tree.at(place, expression.span)
            case m.Cast(operand, m.BOOL) if isinstance(operand.type, m.Pointer):
                if isinstance(tested := self.pointer(operand), Local):
                    return build.TRUE
                return m.Binary("!=", tested, m.Constant(0, tested.type), m.BOOL)
            case m.Binary("==" | "!=" as test, left, m.Constant(0, m.Pointer())):
                if isinstance(self.pointer(left), Local):
                    return build.TRUE if test == "!=" else FALSE
            case m.Call():
                return self._call(expression)
        return self._parts(expression)

    def _parts(self, expression: m.Expression) -> m.Expression:
        parts = {
            name: tuple(map(self.value, part)) if isinstance(part, tuple) else self.value(part)
            for name, part in vars(expression).items()
            if isinstance(part[0] if isinstance(part, tuple) and part else part, m.Expression)
        }
        return dataclasses.replace(expression, **parts)  # type: ignore[arg-type]

    def pointer(self, expression: m.Expression) -> m.Expression | Local:
        subset.check(expression)
        match expression:
            case _ if isinstance(expression.type, m.Array):
                return self.address(build.element(self.value(expression), build.ZERO))
            case m.Name(name, is_global=False) if name in self.pointers:
                return self.pointers[name]
            case m.Address(target):
                return self.address(self.value(target))
            case m.Binary("+" | "-" as symbol, left, right):
                base, offset = (right, left) if isinstance(left.type, m.Number) else (left, right)
                amount = self.value(offset)
                amount = amount if symbol == "+" else build.negated(build.cast(amount, m.INT32))
                return self.address(addresses.element(self.pointer(base), amount, expression.span))
            case m.Cast(operand, to) if not isinstance(operand.type, m.Number):
                if isinstance(seen := self.pointer(operand), Local):
                    fix = "Copy the values one by one, or use as_int and as_float for the bits"
                    raise refusal(
                        expression.span, f"a local variable cannot be seen as another type. {fix}"
                    )
                return build.cast(seen, to)
            case m.Call():
                return self._call(expression)
        return self._parts(expression)

    def address(self, place: m.Expression) -> m.Expression | Local:
        root = kernels.owner(place)
        is_shared = (
            root.is_global and root.name not in self._shared.constants
            if root
            else kernels.is_place(place)
        )
        if is_shared:
            return m.Address(place, m.Pointer(place.type), span=place.span)
        if isinstance(place, m.Element) and isinstance(place.array.type, m.Array):
            return Local(addresses.within(place.array, [*place.indices[:-1]]), place.indices[-1])
        return Local(place)

    def _inlined(self, call: m.Call) -> m.Expression | None:
        """An accessor stands for the place that it returns."""
        source = self.known.functions[call.function]
        given = tuple(
            part for one in call.arguments for part in tree.walk(one) if isinstance(part, EFFECTS)
        )
        match source.body:
            case (m.Return(m.Address() as place),) if not self.known.has_effects(given):
                names = map(kernels.name_of, source.parameters)
                if call.function not in {inner.function for inner in tree.find(place, m.Call)}:
                    return kernels.replaced(place, dict(zip(names, call.arguments, strict=True)))
        return None

    def _call(self, call: m.Call, is_void: bool = False) -> m.Expression:
        self._shared.check_not_active(call)
        source = self.known.functions[call.function]
        inner = Scope(self._shared, source.body, is_void)
        passed = passing.arguments(call, source, self, inner)
        name = self._shared.version(call, inner, [variable for variable, _ in passed])
        arguments = tuple(argument for _, argument in passed)
        return m.Call(name, arguments, m.VOID if is_void else call.type, span=call.span)


def _seen_from(call: m.Call, error: RefusalError) -> RefusalError:
    """A person may not know a helper in another file, so its caller is named too."""
    (remark,) = error.remarks
    if remark.span.file == call.span.file or not call.span.file:
        return error
    caller = f"It is reached from {call.span.file}:{call.span.line}."
    return refusal(remark.span, f"{remark.text.partition(' It is reached')[0]} {caller}")
