"""Works out expressions as far as indices need, and notes each touch of memory on the way."""

import dataclasses
from collections.abc import Callable, Collection

from cti.patching.guards import arithmetic, conditions, library
from cti.patching.guards.frames import Frame
from cti.patching.guards.places import ANYWHERE, Index, Place, Root, Touch
from cti.patching.guards.state import State, Value, merged
from cti.patching.guards.symbols import Atom, Symbols, UnknownError, name_of
from cti.source import build, tree
from cti.source import model as m
from cti.source.polynomial import Polynomial


@dataclasses.dataclass
class Values:
    symbols: Symbols
    frame: Frame
    state: State
    unstable: Collection[Place]
    """The shapes of what the guarded code writes."""
    macro: Callable[[m.Constant], str]
    """The name of the macro that a constant is, if it is one."""
    call: Callable[[m.Call], Value]
    touches: list[Touch] = dataclasses.field(default_factory=list)
    counters: set[str] = dataclasses.field(default_factory=set)
    _loaded: dict[Place, tuple[Polynomial, set[Polynomial]]] = dataclasses.field(
        default_factory=dict
    )
    """An integer that was read before, with the facts under which it was."""

    def __call__(self, node: m.Expression) -> Value:
        found = self._value(node)
        if build.is_integer(node.type) and not isinstance(found, Polynomial):
            assert isinstance(node.type, m.Number)
            return self.symbols.unknown(*arithmetic.limits(node.type))
        return found

    def integer(self, node: m.Expression) -> Polynomial:
        found = self(node)
        return found if isinstance(found, Polynomial) else self.symbols.unknown()

    def pointer(self, node: m.Expression) -> Place:
        found = self(node)
        return found if isinstance(found, Place) else ANYWHERE

    def place(self, node: m.Expression) -> Place:
        match node:
            case m.Name(name, of, True):
                has_size = isinstance(of, m.Array) and all(d.extent for d in of.dimensions)
                return Place(Root(name, is_global=True, has_size=has_size))
            case m.Name(name):
                is_inner = bool(self.frame.callers)
                return self.frame.places.get(name) or Place(Root(name, is_inner=is_inner))
            case m.Field(record, name):
                return self.place(record).then(name)
            case m.Element(array, (*outer, last)):
                row = self.pointer(build.element(array, *outer) if outer else array)
                return row.moved(self.integer(last))
            case m.Lanes(vector):
                return self.place(vector)
        self(node)
        return self.fresh() if isinstance(node, m.Call | m.Aggregate) else ANYWHERE

    def fresh(self) -> Place:
        return Place(Root(name_of(self.symbols.unknown()), is_inner=True))

    def is_regular(self, atom: str) -> bool:
        """Whether facts about it tell exactly in which passes they hold."""
        return self.symbols.is_fixed(Polynomial.of(atom)) or atom in self.counters

    def touch(self, place: Place, of: m.Type, *, writes: bool) -> None:
        state = self.state
        if state.is_reached:
            self.touches.append(
                Touch(place, of, writes, state.facts, state.is_certain, state.depth)
            )

    def store(self, target: m.Expression, value: Value) -> None:
        if isinstance(target, m.Name) and not self.frame.is_in_memory(target):
            self.state.values[target.name] = value
        else:
            self.touch(self.place(target), target.type, writes=True)

    def branch(self, test: m.Expression, *arms: Callable[[], Value]) -> Value:
        """Takes the first arm where the test holds, and the second where it does not."""
        before, ends = self.state.copy(), []
        for holds, arm in zip((True, False), arms, strict=True):
            self.state.become(before.copy())
            conditions.assume(self, test, holds=holds)
            value = arm()
            if self.state.is_reached:
                ends.append((value, self.state.copy()))
        if len(ends) < 2:
            self.state.become(ends[0][1] if ends else self.state)
            return ends[0][0] if ends else None
        own = [tuple(f for f in state.facts if f not in before.facts) for _, state in ends]
        for name in {name: None for _, state in ends for name in state.values}:
            options = [self._held(name, state) for _, state in ends]
            before.values[name] = merged(self.symbols, list(zip(options, own, strict=True)))
        self.state.become(before)
        return merged(self.symbols, [(value, own[n]) for n, (value, _) in enumerate(ends)])

    def _value(self, node: m.Expression) -> Value:
        match node:
            case m.Constant(int(number)):
                if name := self.macro(node):
                    return self.symbols.new(Atom(name, value=number))
                return Polynomial.of(number) if abs(number) < 1 << 31 else None
            case m.Name(name, _, False) if name in self.state.values:
                return self.state.values[name]
            case m.Name(name) if not self.frame.is_in_memory(node):
                return self._held(name, self.state)
            case m.Name() | m.Element() | m.Field():
                return self._read(self.place(node), node.type)
            case m.Address(m.Name(_, m.Array()) as array) if not self.frame.is_in_memory(array):
                return ANYWHERE
            case m.Address(target):
                return self.place(target)
            case m.Cast(operand, to):
                return self._cast(self(operand), operand.type, to)
            case m.Unary("-", operand) if build.is_integer(node.type):
                return -self.integer(operand)
            case m.Unary("!") | m.Binary("&&" | "||" | "<" | "<=" | ">" | ">=" | "==" | "!="):
                return self.branch(node, lambda: Polynomial.of(1), Polynomial)
            case m.Binary(sign, left, right, of):
                return self._binary(sign, self(left), self(right), of)
            case m.Select(test, then, otherwise):
                return self.branch(test, lambda: self(then), lambda: self(otherwise))
            case m.Assign():
                return self._assign(node)
            case m.Call():
                return self.call(node)
            case m.Builtin():
                return library.call(self, node)
            case m.Unknown(reason):
                raise UnknownError(f"it holds something whose effect is unknown ({reason})")
            case m.Atomic():
                raise UnknownError("it holds an atomic operation")
        for part in tree.children(node):
            assert isinstance(part, m.Expression)
            self(part)
        return None

    def _held(self, name: str, state: State) -> Value:
        if name in state.values or self.frame.callers:
            return state.values.get(name)
        place, of = Place(Root(name)), self.frame.variables[name].type
        if isinstance(of, m.Pointer | m.Array):
            return place.then(Index(Polynomial(), follows=True))
        return self._integer_at(place, of)

    def _read(self, place: Place, of: m.Type) -> Value:
        if isinstance(of, m.Array):
            if place.is_inner or not _lies_beyond(place, of):
                return place.then(Index(Polynomial(), follows=False))
            of = m.Pointer(of.element)
        self.touch(place, of, writes=False)
        wholes = (Place(place.root, place.steps[:n]).shape for n in range(len(place.steps) + 1))
        start = len(place.pointer.steps) + 1 if place.pointer else 0
        is_written = any(whole in self.unstable for whole in list(wholes)[start:])
        if place.root is None or place.is_inner or is_written:
            return None
        if isinstance(of, m.Pointer):
            return place.then(Index(Polynomial(), follows=True))
        return self._integer_at(place, of)

    def _integer_at(self, place: Place, of: m.Type) -> Value:
        if not (isinstance(of, m.Number) and build.is_integer(of)):
            return None
        symbols, state = self.symbols, self.state
        if symbols.is_fixed(*place.indices):
            return symbols.new(Atom("{place}", place=place, type=of))
        if place in self._loaded and self._loaded[place][1] <= set(state.facts):
            return self._loaded[place][0]
        if state.is_certain:
            value = symbols.new(Atom(place=place, type=of))
            symbols.facts[name_of(value)] = (value,) * arithmetic.is_unsigned(of)
        else:  # A test could not look at them all.
            value = symbols.unknown(*arithmetic.limits(of))
        self._loaded[place] = value, set(state.facts)
        return value

    def _cast(self, value: Value, old: m.Type, new: m.Type) -> Value:
        if isinstance(value, Polynomial) and isinstance(old, m.Number) and build.is_integer(new):
            assert isinstance(new, m.Number)
            return arithmetic.converted(self.symbols, value, old, new)
        if isinstance(value, Place) and isinstance(new, m.Pointer):
            is_alike = _target(old) == new.target or value.is_inner
            return value if is_alike else ANYWHERE
        return None

    def _binary(self, sign: str, a: Value, b: Value, of: m.Type) -> Value:
        match sign, a, b:
            case ",", _, _:
                return b
            case _, Polynomial(), Polynomial() if isinstance(of, m.Number):
                return arithmetic.binary(self.symbols, sign, a, b, of)
            case "+" | "-", Place(), Polynomial():
                return a.moved(b if sign == "+" else -b)
            case "+", Polynomial(), Place():
                return b.moved(a)
            case "-", Place(), Place():
                return a.distance(b)
        return None

    def _assign(self, node: m.Assign) -> Value:
        value, target = self(node.value), node.target
        if not isinstance(target, m.Name) or self.frame.is_in_memory(target):
            self.store(target, None)
            return None
        old = self(target) if node.operator else None
        if node.operator:
            value = self._binary(node.operator, old, value, target.type)
            if isinstance(target.type, m.Number):
                value = self._cast(value, m.INT32, target.type)
        self.store(target, value)
        return old if node.yields_old else value


def _target(of: m.Type) -> m.Type:
    return build.element(m.Name("", of), build.ZERO).type


def _lies_beyond(place: Place, of: m.Array) -> bool:
    """Whether its elements may be outside what holds it, as a vector's are."""
    extent = of.dimensions[0].extent
    is_field = bool(place.steps) and isinstance(place.steps[-1], str)
    return (extent is None and bool(place.steps)) or (is_field and build.whole(extent) in (0, 1))
