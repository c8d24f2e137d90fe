"""Calls and operators: the codelet's own functions, and the libraries under the model's names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, get_args

from cti.source import build, builtins, tree
from cti.source import model as m
from cti.source.c import algorithms, types
from cti.source.c.libclang import Cursor

if TYPE_CHECKING:
    from cti.source.c.expressions import Expressions

DECORATION = re.compile(r"^(__builtin_|native_|half_|fast_|__)|_r[nzud]$")
ALIASES = {
    **dict.fromkeys(("fabs", "labs", "llabs", "cabs"), "abs"),
    **dict.fromkeys(("pown", "powr", "cpow"), "pow"),
    **dict.fromkeys(("printf", "fprintf", "puts", "putchar", "fputs", "fflush"), "print"),
    **{f"c{name}": name for name in ("real", "imag", "arg", "exp", "log", "sqrt", "sin", "cos")},
    "fmin": "min",
    "fmax": "max",
    "mad": "fma",
    "nearbyint": "rint",
    "popc": "popcount",
    "lround": "round",
    "lrint": "rint",
    "frsqrt": "rsqrt",
    "fsqrt": "sqrt",
}
OPERATORS = {"divide": "/", "fdivide": "/", "fdiv": "/", "fadd": "+", "fmul": "*", "mul24": "*"}
ATOMIC = re.compile(r"atom(?:ic)?_?(?:fetch_)?(add|sub|min|max|and|or|xor|xchg|exch|cmpxchg|cas)")
EXCHANGES = {"xchg": "exchange", "exch": "exchange"} | dict.fromkeys(
    ("cmpxchg", "cas"), "compare_exchange"
)
INFINITE = ("__builtin_inf", "__builtin_huge_val")
TRANSPARENT = ("expect", "assume_aligned", "move", "half2float", "float2half")


def translate(read: Expressions, cursor: Cursor, of: m.Type) -> m.Expression:
    callee = cursor.referenced
    if callee is None or callee.kind not in ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR"):
        return read.unknown(cursor, "a call through a pointer or a conversion")
    if callee.name == "operator()" and (inlined := lambda_value(read, cursor)):
        return inlined
    arguments = arguments_of(read, cursor, callee)
    if callee.kind == "CONSTRUCTOR":
        return _construct(cursor, arguments, of)
    if function := read.linker.function(callee):
        if _returns_place(callee):
            return build.dereference(m.Call(function, tuple(arguments), m.Pointer(of)))
        return m.Call(function, tuple(arguments), of)
    is_limit = "numeric_limits" in callee.qualified_name or callee.name.startswith(INFINITE)
    if is_limit and (limit := cursor.value) is not None:
        return m.Constant(limit, of)
    is_standard = callee.kind == "FUNCTION_DECL" and callee.qualified_name.startswith("std::")
    if is_standard and (expanded := algorithms.expand(callee.name, arguments, cursor.span)):
        return m.Call(read.linker.add(expanded[0]), tuple(expanded[1]), expanded[0].returns)
    known = (
        _overloaded(callee.name.removeprefix("operator"), arguments, of)
        if callee.name.startswith("operator")
        else _container(callee.name, arguments, of)
        or _device(callee.name, arguments, of)
        or _several_steps(read, callee.name, arguments, of)
        or mathematical(callee.name, arguments, of)
    )
    return known or m.Unknown(f"a call of {callee.name}", of, tuple(arguments))


def operation(symbol: str, left: m.Expression, right: m.Expression, of: m.Type) -> m.Expression:
    if symbol.endswith("=") and symbol not in build.COMPARISONS:
        return m.Assign(left, right, left.type, symbol[:-1] or None)
    if symbol == "+" and (found := _global_id(left, right, of) or _global_id(right, left, of)):
        return found
    if isinstance(of, m.Pointer) and isinstance(left.type, m.Pointer) and symbol != ",":
        of = left.type  # Only that one has the extents of variable-length rows.
    return m.Binary(symbol, left, right, of)


def _returns_place(function: Cursor) -> bool:
    return function.result_type.kind in types.REFERENCES


def _global_id(product: m.Expression, lane: m.Expression, of: m.Type) -> m.WorkItem | None:
    """`blockIdx.x * blockDim.x + threadIdx.x`."""
    match tree.uncast(product), tree.uncast(lane):
        case m.Binary("*", a, b), m.WorkItem("local_id", dimension):
            factors = map(tree.uncast, (a, b))
            asked = {(f.query, f.dimension) for f in factors if isinstance(f, m.WorkItem)}
            if asked == {("group_id", dimension), ("local_size", dimension)}:
                return m.WorkItem("global_id", dimension, of)
    return None


def arguments_of(read: Expressions, cursor: Cursor, callee: Cursor) -> list[m.Expression]:
    """With the defaults filled in, and a method's object first."""
    written = cursor.arguments
    for place, parameter in enumerate(callee.arguments[: len(written)]):
        if not written[place].span.file and parameter.initializer and not callee.is_library:
            written[place] = parameter.initializer
    arguments = [read(argument) for argument in written if argument.span.file]
    member = next((part for part in cursor.operands[:1] if part.kind == "MEMBER_REF_EXPR"), None)
    if callee.kind == "CXX_METHOD" and member and member.name == callee.name:
        owner = read(member.operands[0]) if member.operands else read.this
        is_pointer = isinstance(owner.type, m.Pointer)
        arguments.insert(0, build.dereference(owner) if is_pointer else owner)
    return arguments


def lambda_value(read: Expressions, cursor: Cursor) -> m.Expression | None:
    """The value of a lambda that is one `return`, with the arguments put in."""
    closure, *arguments = cursor.arguments
    written = read.lambdas.get(closure.referenced.key) if closure.referenced else None
    if written is None or [s.kind for s in written.children[-1].children] != ["RETURN_STMT"]:
        return None
    parameters = [child for child in written.children if child.kind == "PARM_DECL"]
    steps: list[m.Expression] = []
    for parameter, value in zip(parameters, [read(a) for a in arguments], strict=False):
        if isinstance(value.type, m.Number) and (value.type.is_float or tree.find(value, m.Assign)):
            steps.append(m.Assign(held := read.temporary(value.type), value, value.type))
            value = held
        read.bound[parameter.key] = value
    steps += map(read, written.children[-1].children[0].operands)
    if not steps:
        return None
    result, own = build.joined(",", steps), {parameter.name for parameter in parameters}
    given = {c.name for argument in arguments for c in _names(argument)}
    if given & ({c.name for c in _names(written.children[-1])} - own):
        return result  # A name is both given and captured, so the call does not show all its uses.
    return tree.transform(result, lambda node: tree.at(node, cursor.span))


def _names(cursor: Cursor) -> Iterator[Cursor]:
    if cursor.kind == "DECL_REF_EXPR":
        yield cursor
    for child in cursor.children:
        yield from _names(child)


def _construct(cursor: Cursor, arguments: list[m.Expression], of: m.Type) -> m.Expression:
    match arguments:
        case [copied] if copied.type == of and types.library_name(cursor.type) != "vector":
            return copied
        case [_, _] if types.library_name(cursor.type) == "complex":
            return m.Builtin("complex", tuple(arguments), of)
        case [] | [_] if isinstance(of, m.Number) and of.lanes == 1:
            return build.cast(arguments[0] if arguments else build.ZERO, of)
        case [] if not _has_code(cursor):
            return m.Aggregate((), of)
    return m.Unknown(f"a constructor of {types.plain(cursor.type)}", of, tuple(arguments))


def _has_code(construction: Cursor) -> bool:
    members = construction.type.declaration.children
    return not construction.type.declaration.is_library and any(
        member.kind == "CONSTRUCTOR" or (member.kind == "FIELD_DECL" and member.operands)
        for member in members
    )


def _overloaded(symbol: str, arguments: list[m.Expression], of: m.Type) -> m.Expression | None:
    match symbol, arguments:
        case "[]", [array, index] if isinstance(array.type, m.Array):
            return build.element(array, index)
        case "=", [target, value] if isinstance(target.type, m.Number | m.Record):
            return m.Assign(target, build.cast(value, target.type), target.type)
        case "+" | "-", [iterator, offset] if isinstance(iterator.type, m.Pointer):
            is_offset = build.is_integer(offset.type)
            return m.Binary(symbol, iterator, offset, iterator.type if is_offset else of)
        case "*", [iterator] if isinstance(iterator.type, m.Pointer):
            return build.dereference(iterator)
        case "-", [value] if isinstance(value.type, m.Number):
            return build.negated(value)
        case _, [left, right] if all(isinstance(a.type, m.Number) for a in arguments):
            return operation(symbol, left, right, of)
    return None


def _container(name: str, arguments: list[m.Expression], of: m.Type) -> m.Expression | None:
    if not arguments or not isinstance(array := arguments[0].type, m.Array):
        return None
    match name, arguments:
        case "size", [_] if extent := array.dimensions[0].extent:
            return build.cast(extent, of)
        case "data", [owner]:
            return m.Address(build.element(owner, build.ZERO), of)
        case "begin" | "cbegin", [owner]:
            first = build.element(owner, build.ZERO)
            return m.Address(first, m.Pointer(first.type))
        case "end" | "cend", [owner] if extent := array.dimensions[0].extent:
            past = build.element(owner, extent)
            return m.Address(past, m.Pointer(past.type))
        case "at", [owner, index]:
            return build.element(owner, index)
    return None


def _device(name: str, arguments: list[m.Expression], of: m.Type) -> m.Expression | None:
    dimension = build.whole(arguments[0]) if arguments else None
    for query in get_args(m.Query):
        if name == f"get_{query}" and dimension is not None:
            return m.WorkItem(query, dimension, of)
    if not arguments:
        return None
    if name in ("atomic_inc", "atomic_dec", "atom_inc", "atom_dec"):
        step = "add" if name.endswith("inc") else "sub"
        return m.Atomic(step, build.dereference(arguments[0]), (build.cast(build.ONE, of),), of)
    if atomic := ATOMIC.fullmatch(name.lower()):
        step = EXCHANGES.get(atomic[1], atomic[1])
        return m.Atomic(step, build.dereference(arguments[0]), tuple(arguments[1:]), of)
    if name.startswith("make_") and isinstance(of, m.Number | m.Record):
        return m.Aggregate(tuple(arguments), of)
    if re.fullmatch(r"convert_[a-z]+\d*", name):
        return build.cast(arguments[0], of)
    if (load := re.fullmatch(r"vload(\d\d?)", name)) and len(arguments) == 2:
        return m.Aggregate(tuple(_packed(int(load[1]), *arguments)), of)
    if name == "select" and len(arguments) == 3 and isinstance(of, m.Number) and of.lanes == 1:
        return m.Select(arguments[2], arguments[1], arguments[0], of)
    return build.dereference(arguments[0]) if name == "__ldg" else None


def _packed(count: int, offset: m.Expression, pointer: m.Expression) -> list[m.Expression]:
    first = build.integer("*", offset, m.Constant(count, m.INT32))
    indices = (build.integer("+", first, m.Constant(lane, m.INT32)) for lane in range(count))
    return [build.element(pointer, index) for index in indices]


def _several_steps(
    read: Expressions, name: str, arguments: list[m.Expression], of: m.Type
) -> m.Expression | None:
    steps: list[tuple[m.Expression, m.Expression]]
    match name.strip("_"), arguments:
        case "swap", [a, b] if isinstance(a.type, m.Number | m.Pointer):
            held = read.temporary(a.type)
            steps = [(held, a), (a, b), (b, held)]
        case "sincos" | "sincosf", [angle, sine, cosine]:
            held = read.temporary(angle.type)
            steps = [(held, angle)]
            for function, place in (("sin", sine), ("cos", cosine)):
                steps.append((build.dereference(place), m.Builtin(function, (held,), held.type)))
        case _, [vector, offset, pointer] if store := re.fullmatch(r"vstore(\d\d?)", name):
            held = read.temporary(vector.type)
            places = enumerate(_packed(int(store[1]), offset, pointer))
            steps = [(held, vector), *((p, m.Lanes(held, (lane,), p.type)) for lane, p in places)]
        case _:
            return None
    return build.joined(",", (m.Assign(target, value, target.type) for target, value in steps))


def mathematical(written: str, arguments: list[m.Expression], of: m.Type) -> m.Expression | None:
    plain = DECORATION.sub("", written)
    for name in (plain, re.sub("[fl]$", "", plain)):
        name = ALIASES.get(name, name)
        if name in TRANSPARENT and arguments:
            return build.cast(arguments[0], of)
        if name in OPERATORS and len(arguments) == 2:
            return m.Binary(OPERATORS[name], arguments[0], arguments[1], of)
        if name == "mad24" and len(arguments) == 3:
            return m.Binary("+", m.Binary("*", arguments[0], arguments[1], of), arguments[2], of)
        if name == "print":
            return m.Builtin(name, tuple(a for a in arguments if isinstance(a.type, m.Number)), of)
        numeric = arguments and all(isinstance(a.type, m.Number) for a in arguments)
        if name in builtins.MEMORY or (name in builtins.ALL and numeric):
            return m.Builtin(name, tuple(arguments), of)
    return None
