"""Fortran's expressions in the model."""

import functools
import struct
from collections.abc import Sequence
from typing import Any, Protocol

from cti.source import build, tree
from cti.source import model as m
from cti.source.fortran import arrays, calls, intrinsics, numbers
from cti.source.fortran.arrays import Lowering, Position, Section, Value
from cti.source.fortran.scopes import Entity, Scope
from cti.source.fortran.symbols import Symbols
from cti.source.fortran.syntax import Syntax

# Without the declarations, fparser cannot tell these apart.
REFERENCES = (
    "Part_Ref",
    "Structure_Constructor",
    "Function_Reference",
    "Intrinsic_Function_Reference",
)


class Linker(Protocol):
    """What lies outside the procedure in hand."""

    flags: tuple[str, ...]
    externals: dict[str, Scope]

    def function(self, procedure: Scope) -> m.Function: ...
    def global_variable(self, entity: Entity) -> m.Expression: ...


class Expressions(Lowering):
    """Translates the expressions of one scope."""

    def __init__(self, scope: Scope, linker: Linker) -> None:
        super().__init__()
        self.scope, self.linker, self.symbols = scope, linker, Symbols(self)
        self.formulas: dict[str, tuple[list[str], Any]] = {}
        """The statement functions."""

    def __call__(self, node: Any) -> Value:
        match node:
            case str(name):
                return self.symbols[name]
            case Syntax(kind, parts) if kind.endswith("Literal_Constant"):
                return self._literal(kind, *parts)
            case Syntax("Parenthesis", [_, inner, _]):
                return self(inner)
            case Syntax(kind, [str(name), arguments]) if kind in REFERENCES:
                return _as_written(self._reference(name, arguments or []), node)
            case Syntax("Data_Ref", [first, *components]):
                place = functools.reduce(self._component, components, self(first))
                return _as_written(place, node)
            case Syntax("Array_Constructor"):
                return self._constructor(node)
            case Syntax("Level_2_Unary_Expr", [sign, operand]):
                value = self(operand)
                return self.elementwise(build.negated, value) if sign == "-" else value
            case Syntax("And_Operand", [_, operand]):
                return self.elementwise(lambda item: m.Unary("!", item, m.BOOL), self(operand))
            case Syntax(kind, [left, str(symbol), right]) if kind.endswith(("_Expr", "_Operand")):
                return self.elementwise(
                    functools.partial(numbers.binary, symbol), self(left), self(right)
                )
        return m.Unknown(node.kind.lower().replace("_", " "))

    def scalar(self, node: Any) -> m.Expression:
        value = self(node)
        return m.Unknown("an array where a scalar is due") if isinstance(value, Section) else value

    def listed(self, node: Any) -> list[m.Expression] | None:
        """The items of an array constructor that names each one."""
        if not isinstance(node, Syntax) or node.kind != "Array_Constructor":
            return None
        typed, items = (
            node.parts[1].parts if isinstance(node.parts[1], Syntax) else (None, node.parts[1])
        )
        if any(getattr(item, "kind", "") == "Ac_Implied_Do" for item in items or ()):
            return None
        values = [self.scalar(item) for item in items or ()]
        return [build.cast(v, self.symbols.named_type(typed)) for v in values] if typed else values

    def _literal(self, kind: str, *parts: Any) -> m.Expression:
        if kind.startswith("Complex"):
            pair = [self.scalar(part) for part in parts]
            half = numbers.common(m.Number("float32"), *(part.type for part in pair))
            of = numbers.of_kind("complex", numbers.kind(half))
            return m.Builtin("complex", tuple(build.cast(part, half) for part in pair), of)
        if kind.startswith("Logical"):
            return m.Constant(int(parts[0] == ".true."), m.BOOL)
        if not kind.endswith(("Int_Literal_Constant", "Real_Literal_Constant")):
            return m.Unknown("text", m.Opaque("character"))
        (digits, suffix), family = parts, "integer" if "Int" in kind else "real"
        size = self.symbols.default_kind("double" if "d" in digits else family)
        if suffix:
            size = int(suffix) if suffix.isdecimal() else build.whole(self.scalar(suffix)) or 0
        value = (
            int(digits) if family == "integer" else float(digits.replace("d", "e").replace(" ", ""))
        )
        if (family, size) == ("real", 4) and abs(value) < intrinsics.LIMITS[4]["huge"]:
            (value,) = struct.unpack("f", struct.pack("f", value))
        return m.Constant(value, numbers.of_kind(family, size))

    def _reference(self, name: str, arguments: list[Any]) -> Value:
        if name in self.formulas:
            dummies, formula = self.formulas[name]
            values = [self.once(self(argument)) for argument in arguments]
            outer = {dummy: self.symbols[dummy] for dummy in dummies}
            self.symbols.bound |= dict(zip(dummies, values, strict=False))
            result = self.scalar(formula)
            self.symbols.bound |= outer
            return build.cast(result, self.symbols.element_type(self.scope.entity(name)))
        found = self.scope.find(name)
        is_array = isinstance(found, Entity) and found.bounds
        if is_array or isinstance(self.symbols.bound.get(name), Section):
            return self._subscripted(self.symbols[name], arguments)
        return calls.translate(self, name, arguments)

    def _subscripted(self, array: Value, subscripts: list[Any]) -> Value:
        if not isinstance(array, Section) or len(subscripts) != len(array.extents):
            return m.Unknown("subscripts on something that is no such array", m.Opaque("unknown"))
        held = array.start if array.start and isinstance(array.start.type, m.Array) else None
        dimensions = [m.Dimension(extent, build.ONE) for extent in array.extents]
        if held and isinstance(held.type, m.Array):
            dimensions = list(held.type.dimensions)
        indices = [self._subscript(*pair) for pair in zip(subscripts, dimensions, strict=True)]

        def at(position: Position) -> m.Expression:
            moving = iter(position)
            chosen = [i.at([next(moving)]) if isinstance(i, Section) else i for i in indices]
            if held:
                return build.element(held, *chosen)
            return array.at([build.integer("-", index, build.ONE) for index in chosen])

        extents = tuple(index.extents[0] for index in indices if isinstance(index, Section))
        first = at([build.ZERO] * len(extents))
        start = (
            m.Address(first, m.Pointer(array.type))
            if held and _is_contiguous(subscripts, indices)
            else None
        )
        return Section(array.type, extents, at, start) if extents else first

    def _subscript(self, written: Any, dimension: m.Dimension) -> Value:
        if not isinstance(written, Syntax) or written.kind != "Subscript_Triplet":
            return self(written)
        low = arrays.lower(dimension)
        high = build.integer("+", arrays.extent(dimension), build.integer("-", low, build.ONE))
        first, last, step = (
            self.scalar(part) if part else usual
            for part, usual in zip(written.parts, (low, high, build.ONE), strict=True)
        )
        count = arrays.count(first, last, step) if any(written.parts) else arrays.extent(dimension)
        return _progression(first, count, step)

    def _component(self, owner: Value, written: Any) -> Value:
        name, subscripts = written.parts if isinstance(written, Syntax) else (written, None)
        if numbers.family(owner.type) == "complex" and name in ("re", "im"):
            part = "real" if name == "re" else "imag"
            return intrinsics.translate(self, part, [owner], {}) or owner
        if not isinstance(owner, Section) and (field := self.symbols.component(owner, name)):
            whole = arrays.whole(field)
            return self._subscripted(whole, subscripts) if subscripts else whole
        of = dict(owner.type.fields).get(name) if isinstance(owner.type, m.Record) else None
        if of is None or (isinstance(owner, Section) and isinstance(of, m.Array)):
            return m.Unknown(f"the component {name}", m.Opaque("unknown"))
        if isinstance(owner, Section):
            return self.elementwise(lambda item: m.Field(item, name, of), owner)
        value = arrays.whole(m.Field(owner, name, of))
        return self._subscripted(value, subscripts) if subscripts else value

    def _constructor(self, node: Syntax) -> Value:
        if items := self.listed(node):
            of, count = items[0].type, m.Constant(len(items), m.INT32)
            whole = m.Aggregate(tuple(items), m.Array(of, (m.Dimension(count),), "F"))
            return self.temporary_array(of, [count], whole)
        match node.parts[1]:
            case [Syntax("Ac_Implied_Do", [[item], Syntax(_, [name, limits])])]:
                first, last, step = [*map(self.scalar, limits), build.ONE][:3]
                counter, (steps, formula) = self.scalar(name), self.apart(self.scalar, item)
                if not steps:
                    values = _progression(first, arrays.count(first, last, step), step)
                    return self.elementwise(functools.partial(_put_in, formula, counter), values)
        return m.Unknown("an array constructor with loops", m.Opaque("unknown"))


def _as_written(value: Value, node: Syntax) -> Value:
    """A place has a span of its own, so that a rewrite can put something else there."""
    if isinstance(value, m.Element | m.Field) and not value.span.file:
        return tree.at(value, node.span)
    return value


def _put_in(formula: m.Expression, counter: m.Expression, value: m.Expression) -> m.Expression:
    return tree.transform(formula, lambda node: value if node == counter else node)


def _progression(first: m.Expression, count: m.Expression, step: m.Expression) -> Section:
    def at(position: Position) -> m.Expression:
        return build.integer("+", build.integer("*", position[0], step), first)

    return Section(m.INT64, (count,), at)


def _is_contiguous(subscripts: Sequence[Any], indices: Sequence[Value]) -> bool:
    """Whole dimensions, then at most one plain range, then single indices."""
    rank = sum(isinstance(index, Section) for index in indices)
    ranges = [s.parts for s in subscripts[:rank] if getattr(s, "kind", "") == "Subscript_Triplet"]
    return 0 < len(ranges) == rank and not any(map(any, ranges[:-1])) and not ranges[-1][2]
