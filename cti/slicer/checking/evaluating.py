"""What is known of an expression's value, and which shared places it touches on the way."""

from abc import ABC, abstractmethod
from typing import Any

from cti.slicer import kernels
from cti.slicer.checking import arithmetic, updates, values
from cti.slicer.checking.places import (
    Known,
    Parts,
    Place,
    Pointer,
    Touch,
    anywhere,
    flat,
    lost,
    one_of,
)
from cti.slicer.checking.values import ALWAYS, COMPUTED, DATA, Value, Ways
from cti.source import build, tree
from cti.source import model as m
from cti.source.loops.indexing import is_unknown

NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


class Evaluator(ABC):
    def __init__(self, constants: set[str]) -> None:
        self._constants = constants
        self.touches: list[Touch] = []
        self._locals: dict[str, Known] = {}
        self._ways = ALWAYS
        """In which the code in hand is reached."""
        self._depth = 0
        """How many of the parallel loops are around it."""

    @abstractmethod
    def _call(self, call: m.Call) -> Known: ...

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
                a, b = (arithmetic.as_type(self._number(one), one.type) for one in (left, right))
                return values.compared(symbol, a, b), values.compared(NEGATED[symbol], a, b)
            case m.Cast(inner, m.BOOL) if build.is_integer(inner.type):
                return self._test(m.Binary("!=", inner, build.ZERO, m.BOOL))
            case m.Binary(symbol, left, right):
                test = values.opaque(symbol, self._number(left), self._number(right))
            case _:
                test = self._number(condition)
                if not any(map(is_unknown, values.atoms(test))):
                    zero = values.of(0)
                    return values.compared("!=", test, zero), values.compared("==", test, zero)
        return values.outcome(test, True), values.outcome(test, False)

    def _number(self, expression: m.Expression) -> Value:
        return flat(self._evaluate(expression))

    def _evaluate(self, node: m.Expression) -> Known:
        match node:
            case m.Constant(_, m.Pointer()):
                return Pointer(())
            case m.Constant(value):
                return values.of(value if isinstance(value, int) else f"({value})")
            case m.Name(_, m.Pointer(), True):
                return Pointer((Place(node, (values.of(0),)),))
            case m.Name() | m.Element() | m.Field() | m.Lanes():
                return self._load(node)
            case m.Address(target):
                return Pointer(tuple(self._places(target)))
            case m.Aggregate(items):
                return Parts(tuple(map(self._evaluate, items)))
            case m.Assign():
                return self._store(node)
            case m.Atomic():
                return self._atomic(node)
            case m.Call():
                return self._call(node)
            case m.Select():
                return self._select(node)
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
            return anywhere(place.root for place in operands[0].places)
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
                    targets = pointer.places if isinstance(pointer, Pointer) else ()
                    found = [one.moved(first) for one in targets]
                return [Place(one.root, (*one.steps, *steps)) for one in found]
        if not isinstance(place, m.Name):
            self._evaluate(place)
        return []

    def _load(self, place: m.Expression) -> Known:
        if found := self._places(place):
            self._touch(found, place)
            steps = [values.of(f"({s})") if isinstance(s, str) else s for s in found[0].steps]
            if len(found) > 1 or not all(map(values.is_invariant, steps)):
                return values.of(DATA)
            name = found[0].root.name
            return values.opaque(name, *steps) if steps else values.of(name)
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

    def _store(self, node: m.Assign) -> Known:
        target, found = node.target, self._places(node.target)
        value, old = self._evaluate(node.value), None
        if node.operator:
            old = self._load(target)
            value = _updated(node, node.operator, old, flat(value))
        stored = flat(value) if old is None and values.is_invariant(flat(value)) else None
        self._touch(found, target, writes=True, stored=stored)
        if not found and (owner := kernels.owner(target)):
            self._locals[owner.name] = value if owner == target else lost(value)
        return old if node.yields_old and old is not None else value

    def _atomic(self, node: m.Atomic) -> Known:
        found, update = (
            self._places(node.target),
            updates.Update("+", node.target, node.operands, node),
        )
        self._evaluate(node.operands[0])
        self._touch(found, node.target, writes=True, update=update)
        return values.of(DATA)

    def _select(self, node: m.Select) -> Known:
        outer, options = self._ways, []
        for holds, option in zip(
            self._test(node.condition), (node.then, node.otherwise), strict=True
        ):
            self._ways = values.both(outer, holds)
            options.append((holds, self._evaluate(option)))
        self._ways = outer
        return one_of(options, node.type)

    def _touch(self, places: list[Place], node: m.Expression, **how: Any) -> None:
        self.touches += (
            Touch(place, self._ways, node, depth=self._depth, **how) for place in places
        )


def _updated(node: m.Assign, symbol: str, old: Known, term: Value) -> Known:
    if not isinstance(old, Pointer):
        change = m.Binary(symbol, node.target, node.value, node.type)
        return arithmetic.result(change, [flat(old), term])
    amount = arithmetic.binary(symbol, values.of(0), term)
    return Pointer(tuple(place.moved(amount) for place in old.places))
