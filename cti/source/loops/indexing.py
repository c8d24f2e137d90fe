"""Where an expression points, and its indices as polynomials over counters and sizes."""

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Iterator

from cti.source import build, tree
from cti.source import model as m
from cti.source.analysis import layout
from cti.source.loops import pointers, reductions, sizes
from cti.source.loops.nest import Access
from cti.source.loops.scope import OutOfReachError, Scope
from cti.source.polynomial import Polynomial

WIDE = ("int32", "uint32", "int64", "uint64")
MAX_TERMS, MAX_DEGREE = 256, 8


class Indexing:
    """For the expressions of one nest."""

    def __init__(self, scope: Scope, outermost: m.Body) -> None:
        self._scope = scope
        self.values: dict[str, int] = {}
        """Of the sizes that it has met, in the codelet's own call."""
        self.estimates: dict[str, int] = {}
        """The same, and typical values of those that change between runs of the nest."""
        self.counters = {loop.variable.name for loop in tree.find(outermost, m.For)}
        self.declares = {d.variable.name: d for d in tree.find(outermost, m.Declare)}
        self._assigned_under = _assigned_under(outermost, frozenset())
        self._indices: dict[str, Polynomial | None] = {}
        self._followed: dict[str, frozenset[str]] = {}
        self._kept: dict[str, bool] = {}
        """Answers about variables, each of which may be used twice by the next."""
        self.writes: list[Access] = []  # Only their roots and paths count, which need no indices.
        self._regions: dict[str, str] = {}
        self._regions = scope.regions.among(set(self._roots(outermost)))
        self.writes = [self.place(assign.target) for assign in tree.find(outermost, m.Assign)]
        self._indices, self._kept = {}, {}  # Those so far did not know of the writes.

    def place(self, expression: m.Expression) -> Access:
        """An index that data decide holds atoms that start with `?`. `Rows` takes them out."""
        match expression:
            case m.Name(name):
                return self._rooted(Access(name, name), name)
            case m.Field(record, name, of):
                whole = self.place(record)
                found = dataclasses.replace(whole, path=f"{whole.path}.{name}")
                if not pointers.is_pointer(of):
                    return found
                if self._scope.effects.stores_pointers and any(whole.indices):
                    found = dataclasses.replace(found, is_exact=False)
                variable = whole.root.partition(".")[0]
                return self._rooted(found, variable + found.path.replace("[]", ""))
            case m.Element(m.Call() as call, (first,)) if build.whole(first) == 0 and isinstance(
                returned := self._scope.inlined(call), m.Address
            ):
                return self.place(returned.target)
            case m.Element(array, (first, *others)):
                found = self._moved(self._start(array), first, 1)
                for index in others:
                    found = self._moved(_deeper(found), index, 1)
                own_rows = self._scope.effects.has_odd_rows and self._has_row_pointers(found)
                if own_rows or self._may_leave_its_row(array):
                    found = dataclasses.replace(found, is_exact=False)
                return found
        raise OutOfReachError("it reaches memory in a way that cannot be followed")

    def anywhere_in(self, pointer: m.Expression) -> Access:
        start = self._start(pointer)
        steered_by = self.counters_in(pointer)
        return Access(f"{start.root}[]", start.region, "[]", (None,), steered_by=steered_by)

    def polynomial(self, expression: m.Expression) -> Polynomial | None:
        found = self._index(expression)
        return None if found is None or any(map(is_unknown, found.atoms)) else found

    def _index(self, expression: m.Expression) -> Polynomial | None:
        if not isinstance(expression, m.Name):
            return self._new_index(expression)
        if expression.name not in self._indices:
            self._indices[expression.name] = self._new_index(expression)
        return self._indices[expression.name]

    def _new_index(self, expression: m.Expression) -> Polynomial | None:
        if not build.is_integer(expression.type):
            return None
        if (found := self._arithmetic(expression)) is not None:
            return found
        counters = self.counters_in(expression)
        if counters or self._is_inner(expression) or not self.is_unchanged(expression):
            return Polynomial.of(f"?{','.join(sorted(counters))}?{expression!r}")
        atom = expression.name if isinstance(expression, m.Name) else repr(expression)
        if (value := sizes.value(expression, self._scope.use.values)) is not None:
            self.estimates[atom] = value
            if self._scope.changed.isdisjoint(name.name for name in tree.find(expression, m.Name)):
                self.values[atom] = value
        return Polynomial.of(atom)

    def operands(self, bound: m.Expression, extreme: str) -> list[m.Expression]:
        """Those of which it is the `min` or the `max`, however that is spelled; or itself."""
        bare = tree.uncast(bound)
        if isinstance(bare, m.Call):
            bare = tree.uncast(self._scope.inlined(bare) or bare)
        found = reductions.extreme(bare) if build.is_integer(bare.type) else None
        if found is None or found[0] != extreme:
            return [bound]
        return [part for operand in found[1] for part in self.operands(operand, extreme)]

    def _rooted(self, access: Access, root: str) -> Access:
        region = self._regions.get(root) or self._scope.regions.among([root])[root]
        return dataclasses.replace(access, root=root, region=region)

    def _roots(self, outermost: m.Body) -> Iterator[str]:
        calls = tree.find(outermost, m.Call)
        for node in tree.walk((*outermost, *filter(None, map(self._scope.inlined, calls)))):
            with contextlib.suppress(OutOfReachError):
                if isinstance(node, m.Element | m.Field):
                    yield self.place(node).root
                elif isinstance(node, m.Name):
                    is_pointer = isinstance(node.type, m.Pointer)
                    yield self._start(node).root if is_pointer else self.place(node).root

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
                    if not self._keeps_its_value(name):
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
            elif name in self._assigned_under:
                found |= self._assigned_under[name]
            elif name in self.declares and (value := self.declares[name].value):
                if name not in self._followed:
                    self._followed[name] = frozenset()  # Its value may name it.
                    self._followed[name] = self.counters_in(value)
                found |= self._followed[name]
        return frozenset(found)

    def _keeps_its_value(self, name: str) -> bool:
        """Of a variable that the nest declares."""
        if name not in self._kept:
            value, self._kept[name] = self.declares[name].value, False
            if value is not None and name not in self._scope.changed:
                self._kept[name] = self.is_unchanged(value)
        return self._kept[name]

    def _is_inner(self, expression: m.Expression) -> bool:
        return any(name.name in self.declares for name in tree.find(expression, m.Name))

    def _arithmetic(self, expression: m.Expression) -> Polynomial | None:
        match expression:
            case m.Constant(value):
                return Polynomial.of(int(value))
            case m.Name(name) if name in self.counters:
                return Polynomial.of(name)
            case m.Name(name) if name in self._scope.definitions:
                return self._index(self._scope.definitions[name])
            case m.Name() if given := self._value_of(expression):
                return self._index(given)
            case m.Cast(operand, m.Number(name)) if name in WIDE:
                return self._index(operand)
            case m.Unary("-", operand) if (found := self._index(operand)) is not None:
                return -found
            case m.Binary("+" | "-" | "*" as symbol, left, right):
                a, b = self._index(left), self._index(right)
                if a is not None and b is not None:
                    return a + b if symbol == "+" else a - b if symbol == "-" else product(a, b)
            case m.Call() if inlined := self._scope.inlined(expression):
                return self._index(inlined)
        return None

    def _value_of(self, name: m.Name) -> m.Expression | None:
        """That of a variable of the nest, if it holds wherever the variable can be seen."""
        is_own = name.name in self.declares and name.name not in self.counters
        return self.declares[name.name].value if is_own and self.is_unchanged(name) else None

    def _start(self, pointer: m.Expression) -> Access:
        """The element that a pointer, or an array, starts at."""
        match pointer:
            case m.Name(name, m.Pointer()) if name in self._scope.definitions:
                try:
                    return self._start(self._scope.definitions[name])
                except OutOfReachError:
                    if name in self.declares:
                        raise
            case m.Name(_, m.Pointer()) if value := self._value_of(pointer):
                return self._start(value)
            case m.Name(name, m.Pointer()) if name in self.declares:
                raise OutOfReachError(f"the pointer {name} is set from data")
            case m.Call() if returned := self._scope.inlined(pointer):
                return self._start(returned)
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
            case m.Name(_, m.Pointer()) if value := self._value_of(pointer):
                return self._may_leave_its_row(value)
            case m.Call() if returned := self._scope.inlined(pointer):
                return self._may_leave_its_row(returned)
            case m.Binary(_, left):
                return self._may_leave_its_row(left)
            case m.Address(m.Element(array, indices)):
                return len(indices) > 1 or self._may_leave_its_row(array)
        return isinstance(pointer, m.Element) and isinstance(pointer.type, m.Array)

    def _moved(self, place: Access, amount: m.Expression, sign: int) -> Access:
        last, by = place.indices[-1], self._index(amount)
        if last is None or by is None:
            raise OutOfReachError("it has an index that is no integer")
        return dataclasses.replace(place, indices=(*place.indices[:-1], last + by * sign))


def product(one: Polynomial, other: Polynomial) -> Polynomial | None:
    """None if it is far more than any index, as where a hash squares its value again and again."""
    if len(one.terms) * len(other.terms) > MAX_TERMS:
        return None
    found = one * other
    is_small = all(len(atoms) <= MAX_DEGREE and abs(k) < sizes.LARGEST for atoms, k in found.terms)
    return found if is_small else None


def is_unknown(atom: str) -> bool:
    return atom.startswith("?")


def counters_of(unknown: str) -> set[str]:
    return set(filter(None, unknown.split("?")[1].split(",")))


def _assigned_under(body: m.Body, counters: frozenset[str]) -> dict[str, frozenset[str]]:
    """For each scalar that is assigned to, the counters of the loops around those places."""
    found: dict[str, frozenset[str]] = defaultdict(frozenset)
    for statement in body:
        if isinstance(statement, m.For):
            inside = _assigned_under(statement.body, counters | {statement.variable.name})
            for name, under in inside.items():
                found[name] |= under
        else:
            for assign in tree.find(statement, m.Assign):
                if isinstance(assign.target, m.Name):
                    found[assign.target.name] |= counters
    return found


def _deeper(place: Access) -> Access:
    return dataclasses.replace(
        place, path=f"{place.path}[]", indices=(*place.indices, Polynomial())
    )
