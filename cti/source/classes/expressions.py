"""Device code's expressions: members, named constants, constructors and short vectors."""

from __future__ import annotations

import dataclasses
import re
from typing import TYPE_CHECKING

from cti.source import build, tree
from cti.source import model as m
from cti.source.c import text, types
from cti.source.c.expressions import CASTS, Expressions
from cti.source.c.libclang import Cursor
from cti.source.classes import lambdas, library, records, written

if TYPE_CHECKING:
    from cti.source.classes.functions import Functions

NAME = re.compile(rb"(?:\w+::)*([A-Za-z_]\w*)")
CALLABLE = ("FUNCTION_DECL", "CXX_METHOD", "CONVERSION_FUNCTION", "CONSTRUCTOR")
FOREIGN = {
    "CXX_NEW_EXPR": "a kernel cannot allocate. Use a local array of a constant size, or a member",
    "CXX_DELETE_EXPR": "a kernel cannot free memory. Do that in the control function",
    "CXX_THROW_EXPR": "a kernel cannot throw. Set a member as a flag, and throw after the kernel",
    "STRING_LITERAL": "a device has no strings. Use an enum",
    "LAMBDA_EXPR": "only a named lambda with plain captures translates. Make it a function",
}


class DeviceExpressions(Expressions):
    """What cannot be translated becomes an Unknown, whose reason ends with a way out."""

    linker: Functions

    def __init__(self, linker: Functions) -> None:
        super().__init__(linker)
        self.closures: dict[int, lambdas.Closure] = {}
        self.this = m.Unknown("a kernel cannot pass `this` on. Pass the members that are needed")

    def type_of(self, cursor: Cursor) -> m.Type:
        return self.linker.records.convert(cursor.type)

    def variable(self, cursor: Cursor) -> m.Variable:
        of = self.type_of(cursor)
        if cursor.kind == "PARM_DECL" and cursor.type.kind in types.ARRAYS:
            of = m.Pointer(self.linker.records.convert(cursor.type.inner))
        is_const = types.is_const(cursor.type)
        name, lasts = self.names.unique(cursor.name or "unnamed"), cursor.is_static and not is_const
        return m.Variable(name, of, "static" if lasts else "private", is_const, span=cursor.span)

    def unknown(self, cursor: Cursor, reason: str) -> m.Unknown:
        general = "this expression has no translation. Write it with plain arithmetic and calls"
        return m.Unknown(FOREIGN.get(cursor.kind, general), self.type_of(cursor))

    def construct(self, of: m.Type, constructor: Cursor | None = None) -> m.Expression:
        """What a constructor without arguments gives."""
        if isinstance(of, m.Array) and not of.is_vector:
            first = self.construct(of.element, constructor)
            return first if isinstance(first, m.Unknown) else _filled(of, first)
        if not isinstance(of, m.Record):
            return m.Aggregate((), of)
        if key := constructor and self.linker.function(constructor):
            return m.Call(key, (), of)
        values = self.linker.defaults(of, self)
        has_values = any(map(is_set, values)) or self.linker.records.is_pair(of)
        return m.Aggregate(values if has_values else (), of)

    def _translate(self, cursor: Cursor) -> m.Expression:
        of, operands = self.type_of(cursor), cursor.operands
        if constant := self._constant(cursor, of):
            return constant
        if cursor.kind == "CALL_EXPR":
            return self._call(cursor, of)
        if operands and (cursor.kind in CASTS or cursor.kind.endswith("_CAST_EXPR")):
            return self(operands[-1]) if of == m.VOID else converted(self(operands[-1]), of)
        if cursor.kind == "CXX_THIS_EXPR" and isinstance(self.this, m.Unknown):
            return self.this
        if cursor.kind in ("CXX_NULL_PTR_LITERAL_EXPR", "GNU_NULL_EXPR"):
            return build.ZERO
        if cursor.kind in FOREIGN:
            return self.unknown(cursor, "")
        if cursor.kind == "UNEXPOSED_EXPR" and not operands and cursor.value is None:
            return m.Aggregate((), of)  # As in `float()`.
        return super()._translate(cursor)

    def _constant(self, cursor: Cursor, of: m.Type) -> m.Constant | None:
        """A number that was written as a name."""
        if not isinstance(of, m.Number) or of.lanes > 1 or cursor.kind == "UNEXPOSED_EXPR":
            return None
        if not (name := NAME.fullmatch(text.of(cursor.span))):
            return None
        named = (part.referenced for part in written.walk(cursor) if part.kind == "DECL_REF_EXPR")
        if any(part and part.key in self.bound for part in named) or cursor.value is None:
            return None
        return m.Constant(cursor.value, of, "" if of == m.BOOL else name[1].decode())

    def _reference(self, cursor: Cursor, of: m.Type) -> m.Expression:
        target = cursor.referenced
        if target is not None and target.key in self.bound:
            return build.placed(self.bound[target.key], cursor.span)
        if isinstance(of, m.Number) and of.lanes == 1 and cursor.value is not None:
            return m.Constant(cursor.value, of, cursor.name)
        if target is not None and target.key in self.closures:
            return m.Unknown(f"the lambda {cursor.name} is used as a value. Call it directly", of)
        if target is not None and target.kind == "VAR_DECL":
            return self.linker.global_variable(target)
        if target is not None and target.kind not in CALLABLE:
            fix = "Declare a plain variable"
            return m.Unknown(f"the declaration of {cursor.name} is not C++11. {fix}", of)
        return m.Unknown(f"{cursor.name} is used as a value. Call it directly", of)

    def _implied(self, cursor: Cursor, inner: m.Expression, of: m.Type) -> m.Expression:
        if isinstance(of, m.Pointer) and inner == build.ZERO:
            return m.Constant(0, of)
        is_scalar = isinstance(of, m.Number) and of.lanes == 1
        return converted(inner, of) if is_scalar else inner

    def _subscript(self, array: m.Expression, index: m.Expression, of: m.Type) -> m.Expression:
        if isinstance(array, m.Unknown):
            return array
        return library.indexed(array, index)

    def _member(self, cursor: Cursor, of: m.Type) -> m.Expression:
        field = cursor.referenced
        if field is not None and field.kind in ("VAR_DECL", "ENUM_CONSTANT_DECL"):
            return self._reference(cursor, of)
        if path := self._path(cursor):
            return self.linker.member(path, cursor)
        owner = self._owner(cursor)
        if isinstance(owner, m.Unknown) or not cursor.name.isidentifier():
            return owner  # The union that gives a vector's lanes their names has none itself.
        if isinstance(owner.type, m.Number):
            is_lane = cursor.name in tuple("xyzw")
            return m.Lanes(owner, ("xyzw".index(cursor.name),), of) if is_lane else owner
        return m.Field(owner, cursor.name, of)

    def _owner(self, member: Cursor) -> m.Expression:
        given = written.owner(member)
        owner = self(given) if given else self.this
        return build.dereference(owner) if isinstance(owner.type, m.Pointer) else owner

    def _path(self, cursor: Cursor) -> str:
        """Of a data member of the class, or of a field of one that cannot be copied whole."""
        if cursor.kind != "MEMBER_REF_EXPR" or not isinstance(self.this, m.Unknown):
            return ""
        if (owner := written.owner(cursor)) is None:
            return cursor.name
        owner = written.bare(owner)
        outer = self._path(owner) if isinstance(self.type_of(owner), m.Opaque) else ""
        return f"{outer}.{cursor.name}" if outer else ""

    def _aggregate(self, written: list[Cursor], of: m.Type) -> m.Expression:
        if any(item.type.kind == "VOID" and item.kind != "INIT_LIST_EXPR" for item in written):
            return m.Unknown("designated initializers are not C++11. List the values in order", of)
        if len(written) == 1 and self.type_of(written[0]) == of:
            return self(written[0])
        if constructors := self.linker.constructors(of):
            return self._chosen(constructors, written, of)
        if isinstance(of, m.Number) and of.lanes > 1 and len(written) == 1:
            return converted(self(written[0]), of)
        return self._braced(list(written), of)

    def _braced(self, items: list[Cursor], of: m.Type) -> m.Expression:
        """Takes from `items` what a value of the type needs, since inner braces may be left out."""
        if not (parts := build.parts_of(of)):
            return converted(self(items.pop(0)), of) if items else m.Aggregate((), of)
        if isinstance(of, m.Record):
            values = list(self.linker.defaults(of, self))
        else:
            values = [self.linker.default(parts[0], self)] * len(parts)
        for place, part in enumerate(parts):
            if not items:
                break
            if items[0].kind == "INIT_LIST_EXPR":
                values[place] = self._aggregate(items.pop(0).operands, part)
            elif self.type_of(items[0]) == part or self.linker.constructors(part):
                values[place] = self._aggregate([items.pop(0)], part)
            else:
                values[place] = self._braced(items, part)
        while values and not is_set(values[-1]):
            values.pop()
        return m.Aggregate(tuple(values), of)

    def _chosen(self, constructors: list[Cursor], given: list[Cursor], of: m.Type) -> m.Expression:
        """libclang shows a list inside a list as it was written, without its constructor."""
        fitting = [one for one in constructors if len(one.arguments) == len(given)]
        if len(fitting) != 1:
            return m.Unknown("the constructor for these braces is not clear. Write the type", of)
        pairs = zip(given, map(self.type_of, fitting[0].arguments), strict=True)
        values = [
            self._aggregate(a.operands if a.type.kind == "VOID" else [a], t) for a, t in pairs
        ]
        return self._constructed(fitting[0], values, of)

    def _call(self, cursor: Cursor, of: m.Type) -> m.Expression:
        callee = cursor.referenced
        if (
            callee is None
            and len(cursor.arguments) == 1
            and self.type_of(cursor.arguments[0]) == of
        ):
            return self(cursor.arguments[0])  # A copy that the compiler may leave out.
        if callee is None or callee.kind not in CALLABLE:
            return m.Unknown("a device cannot call through a pointer. Choose with an `if`", of)
        called = (
            written.bare(cursor.arguments[0]).referenced if callee.name == "operator()" else None
        )
        if called and (closure := self.closures.get(called.key)):
            name = self.linker.closure(closure, callee, self)
            given = (*self._arguments(cursor, callee)[1:], *closure.captured)
            return _result(callee, m.Call(name, given, of, span=cursor.span))
        if entry := library.matrix_entry(self, cursor):
            return entry
        arguments = self._arguments(cursor, callee)
        if callee.kind == "CONSTRUCTOR":
            return self._constructed(callee, arguments, of)
        if callee.copies and (callee.is_defaulted or records.in_library(callee)):
            return m.Assign(arguments[0], arguments[1], arguments[0].type)
        if callee.kind == "CXX_METHOD" and callee.is_virtual and not self.linker.is_own(callee):
            reason = f"{callee.qualified_name} is virtual, and a device has no such objects"
            fix = "Keep the data in a std::vector of plain structs, and choose with an enum"
            return m.Unknown(f"{reason}. {fix}", of)
        if callee.name == "emplace_back" and callee.is_library:
            arguments = self._emplaced(arguments)
        if known := library.call(self, cursor, callee, arguments, of):
            return known
        is_qualified = b"::" in text.of(cursor.operands[0].span) if cursor.operands else False
        callee = callee if is_qualified else self.linker.overrider(callee)
        if (key := self.linker.function(callee)) is None:
            return self.linker.missing(callee, of)
        return _result(callee, m.Call(key, tuple(arguments), of, span=cursor.span))

    def _emplaced(self, arguments: list[m.Expression]) -> list[m.Expression]:
        """The vector and the new item, where it is clear how that is made."""
        vector, *given = arguments
        of = vector.type.element if isinstance(vector.type, m.Array) else m.VOID
        if isinstance(of, m.Number) and len(given) == of.lanes > 1:
            return [vector, library.vector(given, of)]
        if self.linker.records.is_pair(of):
            return [vector, library.pair(given, of)]
        fitting = [one for one in self.linker.constructors(of) if len(one.arguments) == len(given)]
        if len(fitting) != 1 or [one.type for one in given] == [of]:
            return arguments
        values = list(map(converted, given, map(self.type_of, fitting[0].arguments)))
        return [vector, self._constructed(fitting[0], values, of)]

    def _arguments(self, cursor: Cursor, callee: Cursor) -> list[m.Expression]:
        """With the defaults filled in, and the object first unless it is the class's own."""
        given, arguments = cursor.arguments, []
        declared = callee.first_declaration.arguments
        skipped = len(given) - len(declared)
        for place, argument in enumerate(given):
            default = declared[place - skipped].initializer if place >= max(skipped, 0) else None
            if argument.span.file:
                arguments.append(self(argument))
            elif default and not callee.is_library:
                arguments.append(converted(self(default), self.type_of(declared[place - skipped])))
        member = cursor.operands[0] if cursor.operands else cursor
        is_method = callee.kind in ("CXX_METHOD", "CONVERSION_FUNCTION") and not callee.is_static
        if is_method and member.kind == "MEMBER_REF_EXPR" and member.name == callee.name:
            owner = self._owner(member)
            if not (owner == self.this and isinstance(owner, m.Unknown)):
                arguments.insert(0, owner)
        return arguments

    def _constructed(
        self, callee: Cursor, arguments: list[m.Expression], of: m.Type
    ) -> m.Expression:
        if isinstance(of, m.Array) and of.is_vector:
            return m.Unknown(
                "a kernel cannot make or copy a std::vector. Use an array of a constant size, "
                "a member, or a reference"
            )
        if callee.copies or isinstance(of, m.Pointer):
            return arguments[0]
        if not arguments:
            return self.construct(of, callee)
        if isinstance(of, m.Number):
            return library.vector(arguments, of)
        if self.linker.records.is_pair(of):
            return library.pair(arguments, of)
        key = self.linker.function(callee)
        return m.Call(key, tuple(arguments), of) if key else self.linker.missing(callee, of)


def _result(callee: Cursor, call: m.Call) -> m.Expression:
    if not returns_place(callee):
        return call
    return build.dereference(dataclasses.replace(call, type=m.Pointer(call.type)))


def returns_place(function: Cursor) -> bool:
    """A constant reference is as good as a value."""
    result = function.result_type
    return result.kind in types.REFERENCES and not types.is_const(result)


def converted(value: m.Expression, to: m.Type) -> m.Expression:
    if isinstance(value.type, m.Array) and isinstance(to, m.Pointer):
        first = build.element(value, build.ZERO)
        value = m.Address(first, m.Pointer(first.type), span=value.span)
    return value if value.type == to else m.Cast(value, to, span=value.span)


def is_set(value: m.Expression) -> bool:
    return not isinstance(value, m.Aggregate) or bool(value.items)


def _filled(of: m.Type, value: m.Expression) -> m.Expression:
    if of == value.type:
        return value
    items = tuple(_filled(part, value) for part in build.parts_of(of)) if is_set(value) else ()
    return tree.at(m.Aggregate(items, of), value.span)
