"""Everything in a captured call's memory that a pointer could lead to."""

import enum
import itertools
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from cti.extraction.front import Global
from cti.extraction.memory import dummies, fortran_call
from cti.extraction.memory import dump as dumps
from cti.extraction.memory.debug import DebugInfo, Symbol, Variable
from cti.extraction.memory.dump import Dump, Integers
from cti.extraction.memory.types import UNKNOWN, Raw

HEADER_BYTES = 16
RESULT = "result"


class Kind(enum.IntEnum):
    HEAP = 0
    NEW = 1
    GLOBAL = 2
    CONSTANT = 3
    FUNCTION = 4
    LOCAL = 5
    FRAME = 6
    """The part of a stack frame that no known variable takes."""
    LITERALS = 7


class Objects:
    """Ordered by address. An object is known by its place in that order."""

    def __init__(self, dump: Dump, modules: Sequence[tuple[int, DebugInfo]]) -> None:
        self.dump, self._modules = dump, modules
        self._symbols: dict[int, tuple[int, DebugInfo, Symbol]] = {}
        self.parameters, self.result = self._signature()
        self._locals = {variable.address: variable for variable in self._on_stack()}
        rows = [
            *self._in_modules(),
            *((v.address, v.address + v.type.size, Kind.LOCAL) for v in self._locals.values()),
        ]
        for whole in fortran_call.wholes(dump, self.parameters):
            start, end = whole.address, whole.address + whole.type.size
            is_unlisted = any(
                low <= start < end <= high for low, high in (dump.stack, *dump.segments)
            )
            if is_unlisted and not any(start < last and first < end for first, last, _ in rows):
                self._locals[start] = whole
                rows.append((start, end, Kind.LOCAL))
        frames = sorted({*dump.stack, *(sp for _, sp, _ in dump.frames if sp < dump.stack[1])})
        gaps = [
            *(_gaps(rows, start, end, Kind.FRAME) for start, end in itertools.pairwise(frames)),
            *(_gaps(rows, start, end, Kind.LITERALS) for start, end in dump.segments),
        ]
        starts, sizes, ages = dump.blocks.T
        heap = np.column_stack([starts, starts + sizes, ages == dumps.NEW])
        table = np.vstack([heap, np.array([*rows, *itertools.chain(*gaps)], np.int64)])
        self.starts, self.ends, self.kinds = table[np.argsort(table[:, 0], kind="stable")].T

    def around(self, addresses: Integers) -> Integers:
        """For each address the object that holds it, or -1."""
        found = np.searchsorted(self.starts, addresses, "right") - 1
        return np.where((found >= 0) & (addresses < self.ends[found]), found, -1)

    def just_after(self, addresses: Integers) -> Integers:
        """Code that counts from 1 keeps pointers to just before its blocks."""
        found = np.minimum(np.searchsorted(self.starts, addresses), len(self.starts) - 1)
        distance = self.starts[found] - addresses
        is_near = (distance > 0) & (distance <= HEADER_BYTES) & (self.kinds[found] == Kind.HEAP)
        return np.where(is_near, found, -1)

    def symbol(self, index: int) -> Symbol:
        return self._symbols[int(self.starts[index])][2]

    def address_of(self, symbol: Symbol) -> int:
        return next(base for base, m in self._modules if m.path == symbol.module) + symbol.address

    def declared(self, index: int) -> Variable | None:
        start = int(self.starts[index])
        if self.kinds[index] not in (Kind.GLOBAL, Kind.CONSTANT):
            return self._locals.get(start)
        _, module, symbol = self._symbols[start]
        found = module.variable_at(symbol.address)
        return found if found and found.type.size == symbol.size else None

    def globals(self, wanted: Collection[Global]) -> Iterator[tuple[Global, Variable]]:
        for one, (base, module) in itertools.product(sorted(wanted, key=str), self._modules):
            for found in module.find(one):
                (index,) = self.around(np.array([base + found.address]))
                if index >= 0 and self.kinds[index] == Kind.GLOBAL:
                    yield one, Variable(found.name, found.type, base + found.address)

    def _signature(self) -> tuple[list[Variable], Variable | None]:
        if dummies.is_fortran(self.dump.instance):
            return fortran_call.signature(self.dump, self._modules)
        counter, places = self.dump.frames[0][0] - 1, self.dump.parameters
        found = (module.parameters(counter - base) for base, module in self._modules)
        declared, returns = next((pair for pair in found if pair[1]), ([], None))
        if len(declared) < len(places):
            declared = [Variable(f"parameter_{n + 1}", UNKNOWN) for n in range(len(places))]

        def at(variable: Variable, address: int, size: int) -> Variable:
            fits = size in (0, variable.type.size)
            return Variable(variable.name, variable.type if fits else Raw(size), address)

        result = self.dump.result and at(Variable(RESULT, returns or UNKNOWN), *self.dump.result)
        return [at(v, *place) for v, place in zip(declared, places, strict=False)], result or None

    def _on_stack(self) -> list[Variable]:
        by_value = (
            v for v, (_, size) in zip(self.parameters, self.dump.parameters, strict=True) if size
        )
        found = [*by_value, *filter(None, [self.result])]
        for (counter, stack, frame), (_, top, _) in itertools.pairwise(self.dump.frames):
            for base, module in self._modules:
                for new in module.locals(counter - 1 - base, stack, frame, top):
                    start, end = new.address, new.address + new.type.size
                    overlaps = (start < v.address + v.type.size and v.address < end for v in found)
                    is_inside = self.dump.stack[0] <= start < end <= self.dump.stack[1]
                    if is_inside and not any(overlaps):
                        found.append(new)
        return found

    def _in_modules(self) -> Iterator[tuple[int, int, Kind]]:
        for base, module in self._modules:
            end = 0
            for symbol in sorted(module.symbols, key=lambda s: (s.address, -s.size)):
                if symbol.address >= end:
                    end = symbol.address + symbol.size
                    self._symbols[base + symbol.address] = base, module, symbol
                    data = Kind.GLOBAL if symbol.is_writable else Kind.CONSTANT
                    yield (
                        base + symbol.address,
                        base + end,
                        Kind.FUNCTION if symbol.is_function else data,
                    )


def _gaps(
    rows: Sequence[tuple[int, int, Kind]], start: int, end: int, kind: Kind
) -> Iterator[tuple[int, int, Kind]]:
    for first, last, _ in sorted(row for row in rows if start < row[1] and row[0] < end):
        if start < first:
            yield start, first, kind
        start = max(start, last)
    if start < end:
        yield start, end, kind
