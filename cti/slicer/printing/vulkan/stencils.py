"""Loops whose neighbouring rows read the same elements, so that one thread can load those once.

A driver merges two loads only if their indices are spelled alike. It does not see that `at - w` in
one row is `at` in the row above, so both become `(y + k) * w + x`.
"""

import dataclasses
import functools
from collections import defaultdict
from dataclasses import dataclass

from cti.slicer import kernels
from cti.slicer.lowering import simplifying
from cti.slicer.lowering.effects import Effects
from cti.source import build, tree
from cti.source import model as m
from cti.source.polynomial import Polynomial

SHIFTS = range(-8, 9)


@dataclass(frozen=True)
class _Index:
    """`(y + shift) * stride + column`"""

    shift: int
    stride: Polynomial
    column: Polynomial


def in_rows(rows: m.For, known: Effects) -> m.Body | None:
    """If it is a stencil, the body of the loop inside it."""
    match rows.body:
        case (m.For(body=(*_, m.Assign() as last)) as columns,) if _is_plain(rows, columns, last):
            indices = _Indices(rows.variable, columns.body, known)
        case _:
            return None
    shifts = defaultdict(set)
    for element in tree.find(columns.body, m.Element):
        if index := indices.of(element):
            shifts[element.array, index.stride, index.column].add(index.shift)
    if not indices.of(last.target) or all(len(found) == 1 for found in shifts.values()):
        return None
    return tree.transform(columns.body, indices.respelled)


def _is_plain(rows: m.For, columns: m.For, last: m.Assign) -> bool:
    """Whether the loops can change places, and every iteration ends in this store."""
    ends = list(tree.walk((columns.start, columns.stop)))
    return (
        rows.variable not in ends
        and not any(isinstance(node, m.Element | m.Call) for node in ends)
        and not tree.find(columns.body, m.Continue)
        and last.operator is None
        and last.type != m.BOOL
        and not isinstance(last.value, m.Atomic)
    )


class _Indices:
    """As polynomials in what stays the same throughout an iteration, and is known before it."""

    def __init__(self, counter: m.Name, body: m.Body, known: Effects) -> None:
        self._counter, self._known = counter, known
        self._changed = known.changed(body)
        self._declared: dict[m.Expression, m.Expression | None] = {
            kernels.name_of(one.variable): one.value for one in tree.find(body, m.Declare)
        }
        self._atoms: dict[str, m.Expression] = {}
        self._polynomial = functools.cache(self._bounded)

    def of(self, place: m.Node) -> _Index | None:
        match place:
            case m.Element(m.Name(_, m.Pointer(), True), (index,)):
                whole, y = self._polynomial(index), repr(self._counter)
            case _:
                return None
        if whole is None or not (stride := whole.coefficient(y)) or y in stride.atoms:
            return None
        options = (_Index(k, stride, whole - (Polynomial.of(y) + k) * stride) for k in SHIFTS)
        return min(options, key=lambda one: (len(one.column.varying), abs(one.column.offset)))

    def respelled(self, node: m.Node) -> m.Node:
        if not isinstance(node, m.Element) or not (index := self.of(node)):
            return node
        row = self._added(simplifying.index(self._counter), Polynomial.of(index.shift))
        start = build.integer("*", row, self._added(build.ZERO, index.stride))
        return dataclasses.replace(node, indices=(self._added(start, index.column),))

    def _added(self, total: m.Expression, terms: Polynomial) -> m.Expression:
        for atoms, factor in terms.terms:
            factors = (simplifying.index(self._atoms[atom]) for atom in atoms)
            first: m.Expression = m.Constant(abs(factor), m.INT32)
            term = functools.reduce(functools.partial(build.integer, "*"), factors, first)
            total = build.integer("+" if factor > 0 else "-", total, term)
        return total

    def _bounded(self, value: m.Expression | None) -> Polynomial | None:
        """None for a hash, whose factors or degree no index of a grid has."""
        found = self._expanded(value) if value and build.is_integer(value.type) else None
        if found and any(len(atoms) > 4 or abs(factor) >= 1 << 26 for atoms, factor in found.terms):
            return None
        return found

    def _expanded(self, value: m.Expression) -> Polynomial | None:
        owner = kernels.owner(value)
        match value:
            case m.Constant(int(number)):
                return Polynomial.of(number)
            case m.Cast(inner) if simplifying.is_wide(value.type):
                return self._polynomial(inner)
            case m.Binary("+" | "-" | "*" as symbol, left, right):
                a, b = self._polynomial(left), self._polynomial(right)
                if a is not None and b is not None:
                    return a * b if symbol == "*" else a + b if symbol == "+" else a - b
            case m.Call(name):
                return self._polynomial(tree.inlined(value, self._known.functions[name]))
            case m.Name() if value in self._declared and value not in self._changed:
                return self._polynomial(self._declared[value])
            case m.Name() | m.Field() if owner and not tree.find(value, m.Element):
                if owner not in self._changed and owner not in self._declared:
                    self._atoms[repr(value)] = value
                    return Polynomial.of(repr(value))
        return None
