"""The calls that are known by name: those of the standard library and of the vector libraries."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from cti.source import build, tree
from cti.source import model as m
from cti.source.c import calls
from cti.source.c.libclang import Cursor
from cti.source.classes import records, written

if TYPE_CHECKING:
    from cti.source.classes.expressions import DeviceExpressions

SIZE = m.Number("uint64")
# Every target has these for vectors. The libraries' other functions are translated from source.
ON_VECTORS = ("min", "max", "clamp", "abs", "floor", "ceil", "sqrt")
GEOMETRIC = ("dot", "cross", "length", "normalize")
ARITHMETIC = re.compile(r"operator([-+*/]=?)")
BITS = re.compile(r"as_(u?int|float)(32)?")


def call(
    read: DeviceExpressions,
    cursor: Cursor,
    callee: Cursor,
    arguments: list[m.Expression],
    of: m.Type,
) -> m.Expression | None:
    if callee.is_library or callee.name.startswith("__builtin"):
        if isinstance(of, m.Number) and not arguments and cursor.value is not None:
            return m.Constant(cursor.value, of)  # As from numeric_limits.
        if callee.name == "make_pair" and isinstance(of, m.Record):
            return pair(arguments, of)
        if callee.name == "operator=" and records.is_pair(cursor.type):
            return m.Assign(arguments[0], pair(arguments[1:], of), of)
        if callee.kind == "CXX_METHOD" and arguments and isinstance(arguments[0].type, m.Array):
            return _container(callee.name, arguments, of)
        if callee.kind == "CXX_METHOD" and arguments and _is_foreign(arguments[0], callee.name):
            return arguments[0]
        return _standard(read, callee.name, arguments, of)
    if not records.in_library(callee):
        return None
    return _accumulation(callee.name, arguments) or _on_vectors(callee.name, arguments, of)


def _is_foreign(owner: m.Expression, method: str) -> bool:
    """Then its type, or what is wrong with it, says more than the method's name."""
    is_refused = isinstance(owner.type, m.Opaque) and isinstance(owner, m.Name | m.Unknown)
    return is_refused and method not in ("operator<<", "operator()")


def indexed(owner: m.Expression, index: m.Expression) -> m.Expression:
    if not isinstance(owner.type, m.Number):
        return build.element(owner, index)
    lane, of = build.whole(index), m.Number(owner.type.name)
    return m.Element(owner, (index,), of) if lane is None else m.Lanes(owner, (lane,), of)


def vector(arguments: list[m.Expression], of: m.Number) -> m.Expression:
    lane, first = m.Number(of.name), arguments[0]
    if isinstance(first.type, m.Pointer | m.Array):
        arguments = [build.element(first, m.Constant(k, m.INT32)) for k in range(of.lanes)]
    elif len(arguments) == 1:
        return m.Cast(first, of)
    return m.Aggregate(tuple(build.cast(argument, lane) for argument in arguments), of)


def pair(arguments: list[m.Expression], of: m.Type) -> m.Expression:
    """A `std::pair` from its two parts, or from another of its type."""
    parts = build.parts_of(of)
    if [one.type for one in arguments] == [of]:
        return arguments[0]
    if len(arguments) != len(parts):
        return m.Unknown("a device cannot convert a std::pair. Give its two parts", of)
    return m.Aggregate(tuple(map(build.cast, arguments, parts)), of)


def matrix_entry(read: DeviceExpressions, cursor: Cursor) -> m.Expression | None:
    """LiteMath's `matrix[row][column]` goes through a struct that holds a pointer."""
    callee = cursor.referenced
    if not callee or not re.fullmatch(
        r"LiteMath::\w+::RowTmp::operator\[\]", callee.qualified_name
    ):
        return None
    proxy, column = cursor.arguments
    if len(parts := written.bare(proxy).arguments) != 2:
        return None
    return indexed(_column(read(parts[0]), read(column)), read(parts[1]))


def _column(matrix: m.Expression, index: m.Expression) -> m.Expression:
    if not isinstance(matrix.type, m.Record):
        return matrix
    return build.element(m.Field(matrix, *matrix.type.fields[0]), index)


def _container(name: str, arguments: list[m.Expression], of: m.Type) -> m.Expression | None:
    owner, *rest = arguments
    assert isinstance(owner.type, m.Array)
    extent = owner.type.dimensions[0].extent
    size = build.cast(extent, SIZE) if extent else m.Builtin("size", (owner,), SIZE)
    first = build.element(owner, build.ZERO)
    match name, rest:
        case "operator[]" | "at", [index]:
            return build.element(owner, index)
        case "size", []:
            return size
        case "empty", []:
            return m.Binary("==", size, m.Constant(0, SIZE), m.BOOL)
        case "front", []:
            return first
        case "back", []:
            return build.element(owner, m.Binary("-", size, m.Constant(1, SIZE), SIZE))
        case "data", []:
            return m.Address(first, m.Pointer(first.type))
        case "push_back" | "emplace_back", [item]:
            if item.type == first.type or isinstance(first.type, m.Number):
                return m.Builtin("push_back", (owner, build.cast(item, first.type)), m.VOID)
        case "fill", [value] if not tree.find((owner, value), m.Assign):
            parts = build.parts_of(owner.type)
            if not tree.find((owner, value), m.Call):
                whole = m.Aggregate(tuple(build.cast(value, part) for part in parts), owner.type)
                return m.Assign(owner, whole, owner.type)
        case "resize" | "reserve" | "clear" | "assign", _:
            return m.Builtin(name, tuple(arguments), m.VOID)
    return None


def _standard(
    read: DeviceExpressions, name: str, arguments: list[m.Expression], of: m.Type
) -> m.Expression | None:
    match name, arguments:
        case "swap", [a, b] if isinstance(a.type, m.Number | m.Record):
            return _swapped(read, a, b)
        case "memcpy", [to, source, count]:
            return _reinterpreted(_pointee(to), _pointee(source), build.whole(count))
        case "min" | "max", [m.Aggregate() as listed]:
            first, *rest = listed.items
            for item in rest:
                first = m.Builtin(name, (first, item), of)
            return first
    known = calls.mathematical(re.sub(r"(?<=popcount)ll?$", "", name), arguments, of)
    if not isinstance(known, m.Builtin) or not isinstance(of, m.Number):
        return known
    if known.name in ("ldexp", "popcount", "clz", "ctz", "print") or known.name.startswith("is"):
        return known
    common = of if of.is_float or "round" not in name else arguments[0].type
    same = tuple(build.cast(argument, common) for argument in arguments)
    return build.cast(m.Builtin(known.name, same, common), of)


def _swapped(read: DeviceExpressions, a: m.Expression, b: m.Expression) -> m.Expression:
    """By a helper, if a second mention could do more or mean another: `a[i++]`, `a[a[i]]`."""

    def steps(a: m.Expression, b: m.Expression, held: m.Name) -> list[m.Assign]:
        return [m.Assign(to, value, a.type) for to, value in ((held, a), (a, b), (b, held))]

    indices = tuple(index for part in tree.find(b, m.Element) for index in part.indices)
    is_loaded = any(isinstance(node, m.Element | m.Field) for node in tree.walk(indices))
    may_move = is_loaded or (bool(indices) and not isinstance(a, m.Element))
    if not may_move and not any(isinstance(node, m.Assign | m.Call) for node in tree.walk((a, b))):
        return build.joined(",", steps(a, b, read.temporary(a.type)))
    first, second, held = (m.Name(name, a.type) for name in ("a", "b", "held"))
    pair = tuple(m.Variable(one.name, a.type, by_reference=True) for one in (first, second))
    body: m.Body = (m.Declare(m.Variable(held.name, a.type)), *steps(first, second, held))
    return m.Call(read.linker.add(m.Function("swap", pair, m.VOID, body)), (a, b), m.VOID)


def _pointee(pointer: m.Expression) -> m.Expression:
    return tree.at(build.dereference(tree.uncast(pointer)), pointer.span)


def _reinterpreted(
    to: m.Expression, source: m.Expression, count: int | None
) -> m.Expression | None:
    """`memcpy` is C++'s way to read the bits of a number as another type."""
    sizes = [
        records.size_bytes(of) if isinstance(of, m.Number) and of.lanes == 1 else 0
        for of in (to.type, source.type)
    ]
    if sizes != [count, count] or count not in (4, 8):
        return None
    return m.Assign(to, m.Builtin("bits", (source,), to.type), to.type)


def _accumulation(name: str, arguments: list[m.Expression]) -> m.Expression | None:
    """These only add. Whether that has to be atomic is found out as for any other `+=`."""
    match name, arguments:
        case "InterlockedAdd", [target, value]:
            return m.Assign(target, value, target.type, "+")
        case "InterlockedAdd", [target, value, earlier]:
            return m.Assign(earlier, m.Atomic("add", target, (value,), target.type), target.type)
        case "ReduceAdd", [sums, index, *_, value]:
            if isinstance(value.type, m.Number) and value.type.is_float:
                value = m.Builtin("finite_or_zero", (value,), value.type)
            return m.Assign(build.element(sums, index), value, value.type, "+")
    return None


def _on_vectors(name: str, arguments: list[m.Expression], of: m.Type) -> m.Expression | None:
    if product := re.fullmatch(r"mat(\d)_colmajor_mul_vec\d", name):
        return _product(*map(_pointee, arguments), size=int(product[1]))
    kinds = [argument.type for argument in arguments if isinstance(argument.type, m.Number)]
    if not arguments or len(kinds) < len(arguments) or not isinstance(of, m.Number):
        return None
    first = kinds[0]
    if name == "operator[]":
        return indexed(*arguments)
    if any(records.size_bytes(m.Number(kind.name)) < 4 for kind in kinds):
        return None
    if symbol := ARITHMETIC.fullmatch(name):
        if len(arguments) == 1:
            return m.Unary("-", arguments[0], of) if symbol[1] == "-" else arguments[0]
        return calls.operation(symbol[1], arguments[0], arguments[1], of)
    if name in ON_VECTORS:
        return m.Builtin(name, tuple(build.cast(argument, of) for argument in arguments), of)
    if (
        name in GEOMETRIC
        and first.is_float
        and first.lanes in ((3,) if name == "cross" else (2, 3, 4))
    ):
        return m.Builtin(name, tuple(arguments), of)
    if BITS.fullmatch(name) and first.lanes == 1:
        return m.Builtin("bits", tuple(arguments), of)
    if re.fullmatch(r"make_[a-z]+[234]", name) and len(arguments) == of.lanes:
        return vector(arguments, of)
    if re.fullmatch(r"as_\w+", name):
        lanes = (indexed(arguments[0], m.Constant(k, m.INT32)) for k in range(of.lanes))
        return m.Aggregate(tuple(m.Builtin("bits", (x,), m.Number(of.name)) for x in lanes), of)
    return None


def _product(*places: m.Expression, size: int) -> m.Expression | None:
    """LiteMath multiplies a matrix and a vector through pointers to their first numbers."""
    result, matrix, factor = places
    if not isinstance(matrix.type, m.Record) or result.type != factor.type:
        return None
    total, *terms = (
        m.Binary("*", _column(matrix, k), indexed(factor, k), result.type)
        for k in (m.Constant(k, m.INT32) for k in range(size))
    )
    for term in terms:
        total = m.Binary("+", total, term, result.type)
    return m.Assign(result, total, result.type)
