"""What changes from one pass of a loop to the next, and how its accesses walk memory."""

from collections.abc import Iterator
from functools import cached_property

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import effects
from cti.source.loops.effects import WITHOUT_EFFECTS
from cti.source.loops.scope import Scope


def has_effects(root: m.Node | m.Body, scope: Scope, *, may_assign: bool = False) -> bool:
    """Also if it calls a function whose reads cannot be followed."""
    for node in tree.walk(root):
        match node:
            case m.Unknown() | m.Atomic():
                return True
            case m.Assign() if not may_assign:
                return True
            case m.Builtin(name) if name not in WITHOUT_EFFECTS:
                return True
            case m.Call(name) if not scope.is_pure(name):
                value = scope.inlined(node)
                if value is None or has_effects(value, scope):
                    return True
    return False


class Motion:
    def __init__(self, loop: m.For, scope: Scope) -> None:
        self.loop, self._scope = loop, scope
        self.targets = [assign.target for assign in tree.find(loop, m.Assign)]
        self.declared = {declare.variable.name for declare in tree.find(loop, m.Declare)}
        counters = [one.variable for one in tree.find(loop, m.For)]
        named = [place for place in (*self.targets, *counters) if isinstance(place, m.Name)]
        self.moving = self.declared | {name.name for name in named}
        self._written = [
            *(place for place in self.targets if not isinstance(place, m.Name)),
            *(name for name in named if not scope.is_local(name.name)),
        ]
        self.stores = [place for place in self._written if self.is_in_memory(place)]
        self._counters = {counter.name for counter in counters}
        self._values = {d.variable.name: d.value for d in tree.find(loop, m.Declare) if d.value}
        self._slopes: dict[str, int | None] = {}
        self.accesses = [
            element
            for element in dict.fromkeys(tree.find(loop.body, m.Element))
            if isinstance(element.type, m.Number)
        ]

    @cached_property
    def is_understood(self) -> bool:
        """Whether its assignments are all that it does."""
        is_known = all(map(tree.root_name, self.targets))
        return is_known and not has_effects(self.loop, self._scope, may_assign=True)

    @cached_property
    def is_serial(self) -> bool:
        """Whether it scatters, or seems to read what earlier passes wrote."""
        return any(
            self.is_indirect(store)
            or any(
                other != store and self.region(other) == self.region(store) and self.stride(other)
                for other in self.accesses
            )
            for store in self.stores
            if isinstance(store, m.Element)
        )

    def is_certain(self, node: m.Node) -> bool:
        """Whether the first pass is sure to work it out or, if it is a loop, to reach it."""
        return id(node) in self._certain

    @cached_property
    def _certain(self) -> set[int]:
        return set(map(id, _first_pass(self.loop.body)))

    def region(self, place: m.Expression) -> str | None:
        root = tree.root_name(place)
        return self._scope.regions.of(root.name) if root else None

    def is_in_memory(self, node: m.Node) -> bool:
        """Whether, for all that a compiler knows, a store through a pointer could change it."""
        match node:
            case m.Name(name, m.Number()):
                variable = self._scope.variables[name]
                is_constant = variable.is_const and not variable.by_reference
                return not (is_constant or self._scope.is_local(name))
            case m.Element(type=m.Number()) | m.Field(type=m.Number()):
                root = tree.root_name(node)
                is_own = root is not None and self._scope.is_local(root.name)
                return not is_own or bool(tree.find(node, m.Element))
        return False

    def is_invariant(self, value: m.Expression) -> bool:
        if not self.is_understood or has_effects(value, self._scope):
            return False
        stored = set(map(self.region, self._written))
        for node in tree.walk(value):
            match node:
                case m.Name(name) if name in self.moving:
                    return False
                case m.Name(name, m.Number() | m.Pointer()) if not self._scope.is_local(name):
                    if self.region(node) in stored:
                        return False
                case m.Element(type=m.Number() | m.Pointer() | m.Opaque()) | m.Field():
                    if self.region(node) in {None, *stored} and not self._is_spared(node):
                        return False
                case m.Call(name) if not self._scope.is_pure(name):
                    if not self.is_invariant(self._scope.inlined(node) or m.Unknown("")):
                        return False
        return True

    def is_indirect(self, element: m.Element) -> bool:
        """Whether an index comes from data that differ in each pass."""
        names = (name.name for name in tree.find(element.indices, m.Name))
        values = (*element.indices, *(self._values[name] for name in names if name in self._values))
        return any(self.stride(inner) != 0 for inner in tree.find(values, m.Element))

    def stride(self, place: m.Expression) -> int | None:
        """In elements for each step of the counter; None if it is not a known constant."""
        if not isinstance(place, m.Element):
            return None
        *rows, last = map(self._slope, (place.array, *place.indices))
        return last if all(row == 0 for row in rows) else None

    def _slope(self, value: m.Expression) -> int | None:
        match tree.uncast(value):
            case m.Name(name) if name == self.loop.variable.name:
                return 1
            case m.Name(name) if name in self.declared and name in self._scope.definitions:
                if name not in self._slopes:
                    self._slopes[name] = self._slope(self._scope.definitions[name])
                return self._slopes[name]
            case m.Name(name):
                return 0 if name in self._counters or name not in self.moving else None
            case m.Call() as call if inlined := self._scope.inlined(call):
                return self._slope(inlined)
            case m.Binary("+" | "-" as symbol, left, right):
                a, b = self._slope(left), self._slope(right)
                return None if a is None or b is None else build.FOLDS[symbol](a, b)
            case other:
                parts = (part for part in tree.children(other) if isinstance(part, m.Expression))
                return 0 if all(self._slope(part) == 0 for part in parts) else None

    def _is_spared(self, place: m.Expression) -> bool:
        """A struct's own field is not among the arrays that the struct points to."""
        if not isinstance(place, m.Field) or not self._keeps_fields_apart:
            return False
        return all(
            isinstance(store.type, m.Number)
            and not (isinstance(store, m.Field) and store.name == place.name)
            for store in self._written
        )

    @cached_property
    def _keeps_fields_apart(self) -> bool:
        """Whether no pointer to a number, and no reference, can lead to a field."""
        program = self._scope.program
        for node in tree.walk((*program.functions.values(), *program.globals)):
            match node:
                case m.Address(m.Field()) | m.Unknown():
                    return False
                case m.Cast(inner, m.Pointer() as to):
                    if not all(
                        isinstance(tree.element_type(t), m.Number) for t in (inner.type, to)
                    ):
                        return False
                case m.Variable(type=m.Number() | m.Pointer(), by_reference=True):
                    return False
        return True


def _first_pass(body: m.Body) -> Iterator[m.Node]:
    def evaluated(node: m.Node) -> Iterator[m.Node]:
        yield node
        match node:
            case m.If(first) | m.Select(first) | m.Binary("&&" | "||", first):
                yield from evaluated(first)
            case _ if not isinstance(node, m.For | m.While):
                for part in tree.children(node):
                    yield from evaluated(part)

    for statement in body:
        yield from evaluated(statement)
        if effects.jumps(statement):
            return
