"""What code does to each variable that it names, and to the memory behind each pointer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from cti.source import model as m
from cti.source import tree

Effect = Literal["read", "lend", "write"] | m.Variable
"""To lend is to read by way of a pointer that is not const. A variable is made to point there."""


@dataclass(frozen=True)
class Use:
    name: str
    effect: Effect
    is_behind: bool = False
    """Whether it is of what a pointer points to."""


class Uses:
    def __init__(self, functions: Mapping[str, m.Function]) -> None:
        self._functions = functions
        self._in_bodies: dict[str, list[Use]] = {}
        self._open: set[str] = set()

    def __call__(self, *nodes: m.Node) -> list[Use]:
        return [use for node in nodes for use in self._value(node)]

    def in_body(self, function: m.Function) -> list[Use]:
        """Each function is looked at once, however many calls lead to it."""
        if function.name not in self._in_bodies:
            self._open.add(function.name)
            self._in_bodies[function.name] = self(*function.body)
            self._open.remove(function.name)
        return self._in_bodies[function.name]

    def changed(self, *nodes: m.Node) -> set[str]:
        """The variables that may get another value."""
        uses = self(*nodes)
        return {u.name for u in uses if not u.is_behind and u.effect not in ("read", "lend")}

    def writes_behind(self, function: m.Function, pointer: str) -> bool:
        effects = [u.effect for u in self.in_body(function) if u.name == pointer and u.is_behind]
        aliases = {effect.name for effect in effects if isinstance(effect, m.Variable)} - {pointer}
        return "write" in effects or any(self.writes_behind(function, name) for name in aliases)

    def _value(self, node: m.Node) -> Iterator[Use]:
        match node:
            case m.Assign(target) | m.Atomic(_, target) | m.For(target):
                yield from self._place(target, "write")
                yield from self(*list(tree.children(node))[1:])
            case m.Declare(m.Variable(type=m.Pointer()) as variable, value) if value:
                yield from self._pointer(value, variable)
            case m.Call(name, arguments):
                yield from self._call(self._functions[name], arguments)
            case m.Unknown():
                for one in tree.find(node, m.Name):
                    yield from (Use(one.name, "write"), Use(one.name, "write", is_behind=True))
            case m.Address() | m.Name() | m.Element() | m.Field() | m.Lanes():
                # An address that goes where it is not followed may be written through.
                is_address = isinstance(node.type, m.Pointer | m.Array)
                yield from self._pointer(node, "write") if is_address else self._place(node, "read")
            case _:
                yield from self(*tree.children(node))

    def _place(self, place: m.Expression, effect: Effect) -> Iterator[Use]:
        match place:
            case m.Name(name):
                yield Use(name, effect)
            case m.Element(array, indices):
                yield from self._pointer(array, effect)
                yield from self(*indices)
            case m.Field(whole) | m.Lanes(whole):
                yield from self._place(whole, effect)
            case m.Select(condition, then, otherwise):
                yield from self(condition)
                yield from (*self._place(then, effect), *self._place(otherwise, effect))
            case _:
                yield from self(place)

    def _pointer(self, pointer: m.Expression, effect: Effect) -> Iterator[Use]:
        match pointer:
            case m.Name(name, of):
                yield Use(name, effect, is_behind=isinstance(of, m.Pointer))
            case m.Address(target):
                yield from self._place(target, effect)
            case m.Element() | m.Field():
                yield from self._place(pointer, effect)
            case m.Cast(operand):
                yield from self._pointer(operand, effect)
            case m.Binary("+" | "-", base, offset) if not isinstance(base.type, m.Number):
                yield from self._pointer(base, effect)
                yield from self(offset)
            case _:
                yield from self(pointer)

    def _call(self, callee: m.Function, arguments: tuple[m.Expression, ...]) -> Iterator[Use]:
        for argument, parameter in zip(arguments, callee.parameters, strict=False):
            if parameter.by_reference:
                is_written = parameter.is_writable_reference
                yield from self._place(argument, "write" if is_written else "read")
            if not isinstance(parameter.type, m.Pointer | m.Array):
                yield from self(argument)
                continue
            writes = (
                callee.name in self._open
                or self.writes_behind(callee, parameter.name)
                or (isinstance(parameter.type, m.Array) and not parameter.is_const)
            )
            reading: Effect = "read" if parameter.is_const else "lend"
            yield from self._pointer(argument, "write" if writes else reading)
