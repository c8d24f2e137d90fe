"""Follows expressions with symbols for values, and notes their operations and accesses."""

import contextlib
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Iterator

from cti.source import build, tree
from cti.source import model as m
from cti.source.analysis import descriptors, layout, typical
from cti.source.analysis.affine import LARGEST, Affine, Symbol, derived
from cti.source.analysis.flops import flops, is_float, lanes
from cti.source.analysis.trace import Access, Kind, Operation, Region, Storage
from cti.source.fortran import elsewhere

Values = ChainMap[str, Affine]
"""By variable. A branch lays what it changes over what was before."""
# A guard that hardly ever fails costs next to nothing.
UNPREDICTABLE = 0.05
ASSUMED_EXTENT = 1009
"""For rows of unknown length: so long that no neighbour is taken for one in another row."""


class Evaluator(ABC):
    def __init__(self, region: Region) -> None:
        self.region = region
        self.runs = 1.0
        """How often the point in hand is reached."""
        self.locals, self.globals = Values(), Values()
        self.memory = ChainMap[Affine, Affine]()
        """What this iteration has loaded or stored, by address."""
        self.storage: dict[Symbol, Storage] = {}
        self.rows: dict[Symbol, tuple[Affine, int]] = {}
        """For a table of row pointers: the first row's address, and the bytes in a row."""
        self.work_items: dict[tuple[m.Query, int], Affine] = {}
        self.unknown: list[m.Unknown] = []
        self.used: set[Symbol] = set()
        """All that the variables read so far depended on."""
        self.bounds: descriptors.Bounds = {}
        self.assumes_extents = False
        self._is_indexing = False

    @abstractmethod
    def call(self, node: m.Call) -> Affine: ...

    @abstractmethod
    def run(self, body: m.Body) -> None: ...

    def value(self, node: m.Expression) -> Affine:
        for kind, count in flops(node).items():
            self.note(kind, count, node.type)
        if (outside := self._set_elsewhere(node)) is not None:
            return outside
        match node:
            case m.Constant(number):
                return Affine(number) if abs(number) < LARGEST else derived()
            case m.Name():
                return self._use(self.held(node))
            case m.Element(whole) | m.Field(whole) | m.Lanes(whole):
                if (address := self.address(node)) is None:
                    return derived(self.value(whole))
                return address if isinstance(node.type, m.Array) else self._load(address, node.type)
            case m.Address(target):
                return self.address(target) or derived()
            case m.Cast(operand) if is_float(operand.type) and not is_float(node.type):
                return derived(self.value(operand))
            case m.Cast(operand):
                return self.value(operand)
            case m.Unary("-", operand):
                return self.value(operand) * -1
            case m.Unary("!") | m.Binary("&&" | "||" | "<" | "<=" | ">" | ">=" | "==" | "!="):
                chance, condition = self.test(node)
                return Affine(chance) if chance in (0, 1) else condition
            case m.Binary(operator, left, right):
                return self._combine(operator, left, self.value(left), right, self.value(right))
            case m.Select(condition, then, otherwise):
                return self._select(condition, then, otherwise)
            case m.Assign(target, value, _, operator, yields_old):
                return self._assign(target, value, operator, yields_old)
            case m.Atomic(_, target, (operand, *_)):
                return self._assign(target, operand, "atomic", yields_old=True)
            case m.Call():
                return self.call(node)
            case m.Builtin(name, arguments):
                return self._builtin(name, [self.value(a) for a in arguments], node.type)
            case m.WorkItem(query, dimension):
                return self.work_items.get((query, dimension), Affine(not query.endswith("id")))
            case m.Unknown(parts=parts):
                self.unknown.append(node)
                self.run(parts)
                return derived(is_data=True)
        inside = tree.children(node)
        return derived(*(self.value(part) for part in inside if isinstance(part, m.Expression)))

    def _set_elsewhere(self, node: m.Expression) -> Affine | None:
        """Where such an array lies, and its bounds, are the same at each use."""
        name = elsewhere.array_name(node) or elsewhere.name_of(node) or ""
        if (bound := elsewhere.bound_of(name)) and bound in self.bounds:
            return Affine(self.bounds[bound])
        if name and (bound or isinstance(node.type, m.Array)):
            return self.held(m.Name(name, node.type, is_global=True))
        return None

    def test(self, condition: m.Expression) -> tuple[float, Affine]:
        """The chance that it holds, and a value that depends on all that it does."""
        match condition:
            case m.Cast(operand):
                return self.test(operand)
            case m.Unary("!", operand):
                chance, value = self.test(operand)
                return 1 - chance, value
            case m.Binary("&&" | "||" as operator, left, right):
                (first, a), (second, b) = self.test(left), self.test(right)
                both = first * second
                return both if operator == "&&" else first + second - both, derived(a, b)
            case m.Binary(operator, left, right) if operator in build.COMPARISONS:
                a, b = self.value(left), self.value(right)
                self._note_integer(left.type, a, b)
                return typical.chance(operator, a - b), derived(a, b)
        value = self.value(condition)
        return typical.chance("!=", value), derived(value)

    def branch(self, condition: m.Expression) -> tuple[float, Affine]:
        chance, value = self.test(condition)
        if UNPREDICTABLE < chance < 1 - UNPREDICTABLE:
            self.note("branch")
        return chance, value

    def store(self, target: m.Expression, value: Affine, address: Affine | None = None) -> None:
        if address is not None:
            self.memory[address] = value
            self._note_access(address, target.type, value, is_write=True)
        elif isinstance(target, m.Name):
            self._scope(target)[target.name] = value
        elif root := tree.root_name(target):  # The other fields or lanes stay.
            self._scope(root)[root.name] = derived(folds=(value, self.held(root)))

    def held(self, name: m.Name) -> Affine:
        if name.name not in (scope := self._scope(name)):
            scope[name.name] = derived()
        return scope[name.name]

    def _use(self, value: Affine) -> Affine:
        pending = [symbol for symbol, _ in value.terms]
        while pending:
            if (symbol := pending.pop()) not in self.used:
                self.used.add(symbol)
                pending += symbol.inputs
        return value

    def _scope(self, name: m.Name) -> Values:
        return self.globals if name.is_global else self.locals

    def note(self, kind: Kind, count: int = 1, of: m.Type = m.VOID) -> None:
        is_float64 = isinstance(of, m.Number) and of.name in ("float64", "complex128")
        self.region.operations.append(Operation(kind, count * self.runs, is_float64))

    @contextlib.contextmanager
    def at_rate(self, runs: float) -> Iterator[None]:
        earlier, self.runs = self.runs, runs
        yield
        self.runs = earlier

    def index(self, node: m.Expression) -> Affine:
        """A value that serves for finding data, so that its arithmetic is not noted."""
        earlier, self._is_indexing = self._is_indexing, True
        value = self.value(node)
        self._is_indexing = earlier
        return value

    def address(self, place: m.Expression) -> Affine | None:
        """None for a variable, or a part of one, that can be held in registers."""
        match place:
            case m.Element():
                base, steps = layout.subscript(place)
                first = self.index(base)
                return sum((self.scaled(self.index(i), step) for i, step in steps), first)
            case m.Field(record, name) if isinstance(record.type, m.Record):
                start = self.address(record)
                return start and start + Affine(layout.field_offset(record.type, name))
            case m.Lanes(vector, (lane, *_)) if isinstance(vector.type, m.Number):
                start = self.address(vector)
                lane_bytes = layout.fixed_bytes(m.Number(vector.type.name))
                return start and start + Affine(lane * lane_bytes)
            case m.Name(_, m.Array()):
                return self.value(place)
        return None

    def scaled(self, index: Affine, step_bytes: m.Expression) -> Affine:
        return typical.arithmetic("*", index, Affine(self._step(step_bytes)), is_float=False)

    def _step(self, product: m.Expression) -> float:
        if isinstance(product, m.Binary) and product.operator == "*":
            return self._step(product.left) * self._step(product.right)
        if (extent := self.index(product)).terms:
            self.assumes_extents = True
            return ASSUMED_EXTENT
        return extent.constant

    def _load(self, address: Affine, of: m.Type) -> Affine:
        for table, _ in address.terms:
            if table in self.rows:
                first, row_bytes = self.rows[table]
                return first + (address - Affine.of(table)) * (row_bytes / layout.POINTER_BYTES)
        if address not in self.memory:
            self.memory[address] = derived(address, is_data=True)
            self._note_access(address, of, self.memory[address], is_write=False)
        return self.memory[address]

    def _assign(
        self, target: m.Expression, source: m.Expression, operator: str | None, yields_old: bool
    ) -> Affine:
        old = new = self.value(source)
        address = self.address(target)
        if operator is not None:
            old = self.value(target) if address is None else self._load(address, target.type)
            new = self._combine(operator, target, old, source, new)
        self.store(target, new, address)
        return old if yields_old else new

    def _combine(
        self, operator: str, left: m.Expression, a: Affine, right: m.Expression, b: Affine
    ) -> Affine:
        if operator == ",":
            return b
        steps, right_steps = layout.pointee(left.type), layout.pointee(right.type)
        if steps and right_steps:
            return (a - b) * (1 / (layout.fixed_bytes(steps) or 1))
        if steps:
            b = self.scaled(b, layout.size_bytes(steps))
        elif right_steps:
            a = self.scaled(a, layout.size_bytes(right_steps))
        elif not is_float(right.type):
            self._note_integer(left.type, a, b)
        return typical.arithmetic(operator.replace("atomic", "+"), a, b, is_float(left.type))

    def _select(self, test: m.Expression, then: m.Expression, otherwise: m.Expression) -> Affine:
        chance, condition = self.branch(test)
        with self.at_rate(self.runs * chance):
            first = self.value(then)
        with self.at_rate(self.runs * (1 - chance)):
            second = self.value(otherwise)
        return typical.either(chance, first, second, condition)

    def _builtin(self, name: str, arguments: list[Affine], of: m.Type) -> Affine:
        self._note_integer(of, *arguments)
        match name, arguments:
            case "min" | "max", [left, right]:
                return typical.extreme(name, left, right)
            case "clamp" | "modulo", [index, *_] if build.is_integer(of):
                return index
            case "fma", [a, b, c]:
                return derived(folds=(a, b)) + c
        return derived(*arguments)

    def _note_integer(self, of: m.Type, *operands: Affine) -> None:
        is_on_data = any(operand.is_data for operand in operands) and not self._is_indexing
        if is_on_data and isinstance(of, m.Number) and not of.is_float:
            self.note("integer", lanes(of))

    def _note_access(self, address: Affine, of: m.Type, value: Affine, is_write: bool) -> None:
        kinds = (self.storage[symbol] for symbol, _ in address.terms if symbol in self.storage)
        storage: Storage = next(kinds, "global")
        size_bytes = layout.fixed_bytes(of)
        access = Access(address, size_bytes, storage, is_write, is_float(of), value, self.runs)
        self.region.accesses.append(access)
