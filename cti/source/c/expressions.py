"""C's expressions in the model."""

import re
from collections import deque
from typing import Protocol

from cti.source import build, tree
from cti.source import model as m
from cti.source.c import calls, text, types
from cti.source.c.libclang import Cursor

CASTS = ("CSTYLE_CAST_EXPR", "COMPOUND_LITERAL_EXPR")
CUDA_QUERIES: dict[str, m.Query] = {
    "threadIdx": "local_id",
    "blockIdx": "group_id",
    "blockDim": "local_size",
    "gridDim": "num_groups",
}


class Linker(Protocol):
    """What lies outside the function in hand."""

    def function(self, declaration: Cursor) -> str | None: ...
    def add(self, function: m.Function) -> str: ...
    def global_variable(self, declaration: Cursor) -> m.Expression: ...


class Expressions:
    """Translates the expressions of one function."""

    def __init__(self, linker: Linker) -> None:
        self.linker = linker
        self.names = build.Names()
        self.bound: dict[int, m.Expression] = {}
        self.lambdas: dict[int, Cursor] = {}
        self.temporaries: list[m.Declare] = []
        self.this: m.Expression = m.Unknown("an object outside a method")

    def __call__(self, cursor: Cursor) -> m.Expression:
        return self._placed(cursor)

    def type_of(self, cursor: Cursor) -> m.Type:
        return types.convert(cursor.type)

    def variable(self, cursor: Cursor) -> m.Variable:
        sizes = cursor.operands[:-1] if cursor.initializer else cursor.operands
        shared = "shared" in cursor.annotations or (
            types.is_local(cursor.type) and cursor.type.kind != "POINTER"
        )
        return m.Variable(
            self.names.unique(cursor.name or "unnamed"),
            types.declared(cursor, sizes, self),
            storage="shared" if shared else "static" if cursor.is_static else "private",
            is_const=types.is_const(cursor.type),
            span=cursor.span,
        )

    def temporary(self, of: m.Type) -> m.Name:
        name = self.names.unique("held__value")
        self.temporaries.append(m.Declare(m.Variable(name, of)))
        return m.Name(name, of)

    def unknown(self, cursor: Cursor, reason: str) -> m.Unknown:
        parts = cursor.arguments if cursor.kind == "CALL_EXPR" else cursor.operands
        return m.Unknown(reason, types.convert(cursor.type), tuple(map(self, parts)))

    def _placed(self, cursor: Cursor) -> m.Expression:
        """A long sum recurses through this, since Python 3.12 allows few nested `__call__`s."""
        result = self._translate(cursor)
        return tree.at(result, cursor.span) if cursor.span.file else result

    def _translate(self, cursor: Cursor) -> m.Expression:
        of, operands = self.type_of(cursor), cursor.operands
        match cursor.kind, operands:
            case "DECL_REF_EXPR", _:
                return self._reference(cursor, of)
            case "PAREN_EXPR", [inner]:
                return self(inner)
            case "UNEXPOSED_EXPR", [inner] if cursor.type.kind != "DEPENDENT":
                return self._implied(cursor, self(inner), of)
            case kind, [*sizes, inner] if kind in CASTS or kind.endswith("_CAST_EXPR"):
                to = types.declared(cursor, sizes, self)
                return self(inner) if to == m.VOID else build.cast(self(inner), to)
            case "ARRAY_SUBSCRIPT_EXPR", [array, index]:
                return self._subscript(self(array), self(index), of)
            case "MEMBER_REF_EXPR", _:
                return self._member(cursor, of)
            case "UNARY_OPERATOR", [operand]:
                return self._unary(cursor.operator, self(operand), of)
            case "BINARY_OPERATOR" | "COMPOUND_ASSIGNMENT_OPERATOR", [left, right]:
                return calls.operation(cursor.operator, self._placed(left), self(right), of)
            case "CONDITIONAL_OPERATOR", [condition, then, otherwise]:
                return m.Select(self(condition), self(then), self(otherwise), of)
            case "INIT_LIST_EXPR", _:
                return self._aggregate(operands, of)
            case "CALL_EXPR", _:
                return calls.translate(self, cursor, of)
            case "CXX_THIS_EXPR", _:
                return m.Address(self.this, of)
            case "CXX_NEW_EXPR", [count] if text.of(cursor.span).endswith(b"]"):
                each = m.Constant(cursor.type.inner.size_bytes, m.INT64)
                size = build.integer("*", self(count), each)
                return m.Cast(m.Builtin("malloc", (size,), m.Pointer(m.VOID)), of)
            case "CXX_DELETE_EXPR", [pointer]:
                return m.Builtin("free", (self(pointer),), m.VOID)
            case "CXX_NULL_PTR_LITERAL_EXPR" | "GNU_NULL_EXPR", _:
                return build.ZERO
            case "IMAGINARY_LITERAL", [part]:
                imaginary = self(part)
                return m.Builtin("complex", (build.cast(build.ZERO, imaginary.type), imaginary), of)
        if isinstance(of, m.Number) and (value := cursor.value) is not None:
            return m.Constant(value, of)
        return self.unknown(cursor, cursor.kind.lower().replace("_", " "))

    def _reference(self, cursor: Cursor, of: m.Type) -> m.Expression:
        target = cursor.referenced
        if target is not None and target.key in self.bound:
            meant = self.bound[target.key]
            return meant if isinstance(meant, m.Name) else build.placed(meant, cursor.span)
        if build.is_integer(of) and (value := cursor.value) is not None:
            return m.Constant(value, of)
        if target is not None and target.kind == "VAR_DECL":
            return self.linker.global_variable(target)
        return m.Unknown(f"the name {cursor.name}", of)

    def _implied(self, cursor: Cursor, inner: m.Expression, of: m.Type) -> m.Expression:
        """libclang shows conversions and the choice of a vector's lanes alike."""
        source = inner.type
        if not isinstance(source, m.Number) or not isinstance(of, m.Number):
            differ = tree.element_type(source) != tree.element_type(of)
            converts = differ and isinstance(of, m.Pointer | m.Number)
            return build.cast(inner, of) if converts else inner
        if source.lanes == 1:
            return build.cast(inner, of)
        chooses = cursor.last_word != cursor.operands[0].last_word or cursor.span != inner.span
        if chooses or of.lanes != source.lanes:
            lanes = _lanes(cursor.last_word, source.lanes)
            if len(lanes) != of.lanes:
                return m.Unknown("lanes that a macro chooses", of, (inner,))
            return m.Lanes(inner, lanes, of)
        return build.cast(inner, of)

    def _subscript(self, array: m.Expression, index: m.Expression, of: m.Type) -> m.Expression:
        if isinstance(array.type, m.Number) and (lane := build.whole(index)) is not None:
            return m.Lanes(array, (lane,), of)
        return build.element(array, index)

    def _member(self, cursor: Cursor, of: m.Type) -> m.Expression:
        if not cursor.operands:
            return m.Field(self.this, cursor.name, of)
        base = cursor.operands[0]
        if base.name in CUDA_QUERIES and base.referenced and base.referenced.is_library:
            return m.WorkItem(CUDA_QUERIES[base.name], "xyz".index(cursor.name), of)
        owner = self(base)
        if isinstance(owner.type, m.Pointer | m.Array):
            owner = build.dereference(owner)
        if isinstance(owner.type, m.Number):
            return m.Lanes(owner, _lanes(cursor.name, owner.type.lanes), of)
        if isinstance(owner.type, m.Record) and cursor.name in dict(owner.type.fields):
            return m.Field(owner, cursor.name, of)
        return m.Unknown(f"the member {cursor.name}", of, (owner,))

    def _unary(self, symbol: str, operand: m.Expression, of: m.Type) -> m.Expression:
        match symbol:
            case "+":
                return operand
            case "-":
                return build.negated(operand)
            case "*":
                return build.dereference(operand)
            case "&":
                return m.Address(operand, m.Pointer(operand.type))
            case "real" | "imag":
                return m.Builtin(symbol, (operand,), of)
            case "!" | "~":
                return m.Unary(symbol, operand, of)
        return m.Assign(operand, build.ONE, operand.type, symbol[-1], symbol.startswith("post"))

    def _aggregate(self, written: list[Cursor], of: m.Type) -> m.Expression:
        if any(item.type.kind == "VOID" for item in written):
            return self._designated(written, of)
        items = [self(item) for item in written]
        if len(items) == 1 and isinstance(items[0], m.Aggregate) and items[0].type == of:
            return items[0]
        if isinstance(of, m.Number) and of.name.startswith("complex") and len(items) == 2:
            return m.Builtin("complex", tuple(items), of)
        if isinstance(of, m.Number) and of.lanes == 1:
            return build.cast(items[0] if items else build.ZERO, of)
        if isinstance(tree.element_type(of), m.Record) and build.parts_of(of):
            return _braced(deque(items), of)
        return m.Aggregate(tuple(items), of)

    def _designated(self, written: list[Cursor], of: m.Type) -> m.Expression:
        """`{.count = n, [2] = x}`. An item without a designator follows the one before it."""
        parts, items, place = build.parts_of(of), dict[int, m.Expression](), -1
        for item in written:
            *designators, given = item.children if item.type.kind == "VOID" else [item]
            place, value = _place(designators, of) if designators else place + 1, self(given)
            if not 0 <= place < len(parts) or not _fills(value, parts[place]):
                return m.Unknown("designated initializers that reach into a part", of)
            items[place] = value
        filled = (items.get(at) or _zero(parts[at]) for at in range(max(items) + 1))
        return m.Aggregate(tuple(filled), of)


def _braced(items: deque[m.Expression], of: m.Type) -> m.Aggregate:
    """Takes the items that `of` needs, since the braces of its parts may be left out."""
    values: list[m.Expression] = []
    for part in build.parts_of(of):
        if not items:
            break
        is_elided = isinstance(items[0].type, m.Number) and isinstance(part, m.Array | m.Record)
        values.append(_braced(items, part) if is_elided else items.popleft())
    return m.Aggregate(tuple(values), of)


def _place(designators: list[Cursor], of: m.Type) -> int:
    """Among the parts of `of`; -1 for a part of a part, and for a range."""
    match designators, of:
        case [field], m.Record(_, fields) if field.name in dict(fields):
            return list(dict(fields)).index(field.name)
        case [index], m.Array() if isinstance(number := index.value, int):
            return number
    return -1


def _fills(value: m.Expression, part: m.Type) -> bool:
    """Without its braces, it would be only the part's first item."""
    return value.type == part or isinstance(part, m.Number | m.Pointer)


def _zero(of: m.Type) -> m.Expression:
    return m.Aggregate((), of) if isinstance(of, m.Array | m.Record) else build.cast(build.ZERO, of)


def _lanes(accessor: str, count: int) -> tuple[int, ...]:
    every, half = tuple(range(count + count % 2)), (count + 1) // 2
    halves = {"lo": every[:half], "hi": every[half:], "even": every[::2], "odd": every[1::2]}
    if re.fullmatch("[sS][0-9a-fA-F]+", accessor):
        return tuple(int(digit, 16) for digit in accessor[1:])
    if re.fullmatch("[xyzw]+|[rgba]+", accessor):
        return tuple("xyzwrgba".index(letter) % 4 for letter in accessor)
    return halves.get(accessor, ())
