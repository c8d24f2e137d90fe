"""Where an expression points, and its indices as polynomials over counters and sizes."""

import dataclasses

from cti.source import build, tree
from cti.source import model as m
from cti.source.analysis import layout
from cti.source.loops import sizes
from cti.source.loops.nest import Access
from cti.source.loops.scope import OutOfReachError, Scope
from cti.source.polynomial import Polynomial

WIDE = ("int32", "uint32", "int64", "uint64")


class Indexing:
    """For the expressions of one nest."""

    def __init__(self, scope: Scope, outermost: m.Body) -> None:
        self._scope = scope
        self.values: dict[str, int] = {}
        """Of the sizes that it has met, in the codelet's own call."""
        self.counters = {loop.variable.name for loop in tree.find(outermost, m.For)}
        self.declares = {d.variable.name: d for d in tree.find(outermost, m.Declare)}
        self.writes: list[Access] = []  # Only their roots and paths count, which need no indices.
        self.writes = [self.place(assign.target) for assign in tree.find(outermost, m.Assign)]

    def place(self, expression: m.Expression) -> Access:
        match expression:
            case m.Name(name):
                return Access(name, self._scope.regions.of(name))
            case m.Field(record, name):
                whole = self.place(record)
                if isinstance(expression.type, m.Pointer) and self._scope.stores_pointers:
                    whole = dataclasses.replace(whole, root=f"{whole.root}.{name}")
                return dataclasses.replace(whole, path=f"{whole.path}.{name}")
            case m.Element(array, (first, *others)):
                found = self._moved(self._start(array), first, 1)
                for index in others:
                    found = self._moved(_deeper(found), index, 1)
                own_rows = self._scope.stores_pointers and self._has_row_pointers(found)
                if own_rows or self._may_leave_its_row(array):
                    found = dataclasses.replace(found, is_exact=False)
                return found
        raise OutOfReachError("it reaches memory in a way that cannot be followed")

    def polynomial(self, expression: m.Expression) -> Polynomial | None:
        if not build.is_integer(expression.type):
            return None
        if (found := self._arithmetic(expression)) is not None:
            return found
        if (
            not self.is_unchanged(expression)
            or self.counters_in(expression)
            or self._is_inner(expression)
        ):
            return None
        atom = expression.name if isinstance(expression, m.Name) else repr(expression)
        if not self._scope.changed & {n.name for n in tree.find(expression, m.Name)} and (
            (value := sizes.value(expression, self._scope.use.values)) is not None
        ):
            self.values[atom] = value
        return Polynomial.of(atom)

    def is_unchanged(self, expression: m.Expression) -> bool:
        """Whether it reads nothing that the nest assigns to."""
        addressed = [address.target for address in tree.find(expression, m.Address)]
        for node in tree.walk(expression):
            match node:
                case m.Assign() | m.Unknown() | m.Atomic():
                    return False
                case m.Call(name) if not self._scope.is_pure(name):
                    inlined = self._scope.inlined(node)
                    if inlined is None or not self.is_unchanged(inlined):
                        return False
                case m.Name(name) if name in self.declares and name not in self.counters:
                    value = self.declares[name].value
                    if value is None or name in self._scope.changed or not self.is_unchanged(value):
                        return False
                case (
                    m.Name(type=m.Number()) | m.Element(type=m.Number()) | m.Field(type=m.Number())
                ):
                    if node not in addressed and any(
                        map(self.place(node).may_overlap, self.writes)
                    ):
                        return False
        return True

    def counters_in(self, expression: m.Expression) -> frozenset[str]:
        """Those that its value follows, through the nest's declarations too."""
        found: set[str] = set()
        for name in (node.name for node in tree.find(expression, m.Name)):
            if name in self.counters:
                found.add(name)
            elif any(write.root == name and not write.path for write in self.writes):
                found |= self.counters
            elif name in self.declares and (value := self.declares[name].value):
                found |= self.counters_in(value)
        return frozenset(found)

    def _is_inner(self, expression: m.Expression) -> bool:
        return any(name.name in self.declares for name in tree.find(expression, m.Name))

    def _arithmetic(self, expression: m.Expression) -> Polynomial | None:
        match expression:
            case m.Constant(value):
                return Polynomial.of(int(value))
            case m.Name(name) if name in self.counters:
                return Polynomial.of(name)
            case m.Name(name) if name in self._scope.definitions:
                return self.polynomial(self._scope.definitions[name])
            case m.Cast(operand, m.Number(name)) if name in WIDE:
                return self.polynomial(operand)
            case m.Unary("-", operand) if (found := self.polynomial(operand)) is not None:
                return -found
            case m.Binary("+" | "-" | "*" as symbol, left, right):
                a, b = self.polynomial(left), self.polynomial(right)
                if a is not None and b is not None:
                    return a + b if symbol == "+" else a - b if symbol == "-" else a * b
            case m.Call() if inlined := self._scope.inlined(expression):
                return self.polynomial(inlined)
        return None

    def _start(self, pointer: m.Expression) -> Access:
        """The element that a pointer, or an array, starts at."""
        match pointer:
            case m.Name(name, m.Pointer()) if name in self._scope.definitions:
                try:
                    return self._start(self._scope.definitions[name])
                except OutOfReachError:
                    if name in self.declares:
                        raise
            case m.Name(name, m.Pointer()) if name in self.declares:
                raise OutOfReachError(f"the pointer {name} is set from data")
            case m.Address(m.Element() as element):
                return self.place(element)
            case m.Address(record) if isinstance(record.type, m.Record):
                raise OutOfReachError("it takes the address of a struct")
            case m.Binary("+" | "-" as symbol, left, right) if isinstance(right.type, m.Number):
                return self._moved(self._start(left), right, 1 if symbol == "+" else -1)
        return _deeper(self.place(pointer))

    def _has_row_pointers(self, found: Access) -> bool:
        variable = self._scope.variables.get(found.root)
        if variable is None:  # A field.
            return found.path.rpartition(".")[2].count("[]") > 1
        return layout.row_levels(variable.type) > 0

    def _may_leave_its_row(self, pointer: m.Expression) -> bool:
        """A pointer into a table, such as `&m[0][0]`, is often used to walk all of it."""
        match pointer:
            case m.Name(name, m.Pointer()) if name in self._scope.definitions:
                return self._may_leave_its_row(self._scope.definitions[name])
            case m.Binary(_, left):
                return self._may_leave_its_row(left)
            case m.Address(m.Element(array, indices)):
                return len(indices) > 1 or self._may_leave_its_row(array)
        return isinstance(pointer, m.Element) and isinstance(pointer.type, m.Array)

    def _moved(self, place: Access, amount: m.Expression, sign: int) -> Access:
        last, by = place.indices[-1], self.polynomial(amount)
        if last is not None and by is not None:
            return dataclasses.replace(place, indices=(*place.indices[:-1], last + by * sign))
        known = (last or Polynomial()).atoms & self.counters
        steered_by = place.steered_by | known | self.counters_in(amount)
        return dataclasses.replace(
            place, indices=(*place.indices[:-1], None), steered_by=steered_by
        )


def _deeper(place: Access) -> Access:
    return dataclasses.replace(
        place, path=f"{place.path}[]", indices=(*place.indices, Polynomial())
    )
