"""C's pointers as a kernel can have them: each is a flat array and an index of 32 bits."""

import dataclasses
import functools
from collections.abc import Iterator

from cti.slicer.lowering import simplifying
from cti.source import build, builtins, tree
from cti.source import model as m
from cti.source.analysis import layout
from cti.source.loops.scope import OutOfReachError, written_name
from cti.source.loops.written import TYPES
from cti.source.program import Program

Place = tuple[m.Expression, m.Expression]
"""A flat array, and an index into it."""
FUNCTIONS = builtins.MATH | builtins.SIMPLE | builtins.FUSED


@dataclasses.dataclass
class Needs:
    """What flattened code uses outside itself, each after those that it needs."""

    functions: dict[str, m.Function] = dataclasses.field(default_factory=dict)
    constants: dict[str, m.Declare] = dataclasses.field(default_factory=dict)
    records: dict[str, m.Record] = dataclasses.field(default_factory=dict)


class Flattener:
    """Of one function's statements. Raises OutOfReachError for what a kernel cannot hold."""

    def __init__(self, program: Program, needs: Needs) -> None:
        self.program, self.needs = program, needs
        self.globals = {declare.variable.name: declare for declare in program.globals}
        self._aliases: dict[str, Place] = {}

    def body(self, body: m.Body) -> m.Body:
        return tuple(tree.at(new, old.span) for old in body for new in self.statement(old))

    def statement(self, node: m.Statement) -> Iterator[m.Statement]:
        match node:
            case m.Declare(m.Variable(name, m.Pointer()), value) if value:
                array, start = self.pointer(value)
                self._aliases[name] = array, m.Name(f"{name}_start", m.INT32)
                yield m.Declare(m.Variable(f"{name}_start", m.INT32, is_const=True), start)
            case m.Declare():
                yield self._declared(node)
            case m.For(variable, start, stop, step, body, inclusive):
                ends = self.value(start), self.value(stop), self.value(step)
                yield m.For(variable, *ends, self.body(body), inclusive)
            case m.While(condition, body, advance, tests_first):
                yield m.While(
                    self.value(condition), self.body(body), self.body(advance), tests_first
                )
            case m.If(condition, then, otherwise):
                yield m.If(self.value(condition), self.body(then), self.body(otherwise))
            case m.Return(value):
                yield m.Return(value and self.value(value))
            case m.Break() | m.Continue():
                yield node
            case m.Goto() | m.Label() | m.Barrier():
                raise OutOfReachError(f"line {node.span.line} has a goto. Use break or continue")
            case _:
                yield self.value(node)

    def value(self, node: m.Expression) -> m.Expression:
        self.require(node.type, node)
        match node:
            case m.Name(name, _, True):
                self._constant(name)
                return node
            case m.Constant() | m.Name():
                return node
            case m.Element():
                array, index = self._element(node)
                return m.Element(array, (index,), node.type)
            case m.Call(name, arguments):
                self._function(name)
                return m.Call(name, tuple(map(self._argument, arguments)), node.type)
            case m.Builtin("pow", (base, exponent)) if _is_two(exponent):
                return m.Call(self._square(node.type), (self.value(base),), node.type)
            case m.Builtin(name) if name not in FUNCTIONS:
                raise OutOfReachError(f"line {node.span.line} calls {name}, which no kernel can")
            case m.Unknown(reason):
                raise OutOfReachError(f"line {node.span.line} holds {reason}")
        parts = {
            key: tuple(map(self.value, part)) if isinstance(part, tuple) else self.value(part)  # type: ignore[arg-type]
            for key, part in vars(node).items()
            if isinstance(part, m.Node | tuple)
        }
        return dataclasses.replace(node, **parts)  # type: ignore[arg-type]

    def pointer(self, node: m.Expression) -> Place:
        match node:
            case m.Name(name) if name in self._aliases:
                return self._aliases[name]
            case m.Name(name, of, is_global):
                if is_global:
                    self._constant(name)
                return m.Name(name, self.flat(of, node), is_global), build.ZERO
            case m.Binary("+" | "-" as symbol, left, right) if isinstance(right.type, m.Number):
                array, start = self.pointer(left)
                step = times(
                    simplifying.index(self.value(right)), self._count(layout.pointee(left.type))
                )
                return array, build.integer(symbol, start, step)
            case m.Address(m.Element() as element) | (m.Element(type=m.Array()) as element):
                return self._element(element)
            case m.Cast(operand, to) if tree.element_type(to) == tree.element_type(operand.type):
                return self.pointer(operand)
            case m.Field(record, name, m.Array(m.Number(), (_,))):
                return m.Field(self.value(record), name, node.type), build.ZERO
        raise OutOfReachError(
            f"line {node.span.line} takes a pointer from memory, as from a table of rows, or "
            "from a cast. Index one flat array, as in a[i * n + j]"
        )

    def flat(self, of: m.Type, where: m.Node) -> m.Pointer:
        if isinstance(of, m.Array) and of.is_vector:
            raise OutOfReachError(f"line {where.span.line} uses a std::vector. Pass its data()")
        self.require(element := _behind_rows(of), where)
        return m.Pointer(element)

    def require(self, of: m.Type, where: m.Node) -> None:
        match of:
            case m.Number(name, 1) if name in TYPES or of == m.BOOL:
                pass
            case m.Record(name, fields) if name.removeprefix("struct ").isidentifier():
                for _, held in fields:
                    is_row = isinstance(held, m.Array) and len(held.dimensions) == 1
                    self.require(_behind_rows(held) if is_row else held, where)
                self.needs.records[name] = of
            case m.Number(name):
                raise OutOfReachError(
                    f"line {where.span.line} works on {name} values, which kernels do not have. "
                    "Use integers, floats or doubles"
                )
            case _:
                raise OutOfReachError(
                    f"line {where.span.line} moves, compares or stores a pointer, or a struct "
                    "that holds one. Index flat arrays, as in a[i * n + j]"
                )

    def _element(self, node: m.Element) -> Place:
        held: m.Type | None = node.array.type
        index: m.Expression = build.ZERO
        for taken, given in enumerate(node.indices):
            if taken and isinstance(held, m.Pointer):
                row = m.Element(node.array, node.indices[:taken], held, span=node.span)
                return self._element(
                    m.Element(row, node.indices[taken:], node.type, span=node.span)
                )
            if taken and isinstance(held, m.Array):
                index = times(index, self._extent(held.dimensions[0]))
            index = build.integer("+", index, simplifying.index(self.value(given)))
            held = held and layout.pointee(held)
            held = held.element if isinstance(held, m.Array) and not held.dimensions else held
        array, start = self.pointer(node.array)
        return array, build.integer("+", start, times(index, self._count(held)))

    def _extent(self, dimension: m.Dimension) -> m.Expression:
        return simplifying.index(self.value(dimension.extent or layout.OPEN))

    def _count(self, of: m.Type | None) -> m.Expression:
        if not isinstance(of, m.Array):
            return build.ONE
        return functools.reduce(times, map(self._extent, of.dimensions), self._count(of.element))

    def _argument(self, node: m.Expression) -> m.Expression:
        if not isinstance(node.type, m.Pointer | m.Array):
            return self.value(node)
        array, start = self.pointer(node)
        return array if build.whole(start) == 0 else m.Binary("+", array, start, array.type)

    def _declared(self, node: m.Declare) -> m.Declare:
        variable, value = node.variable, node.value
        if not isinstance(variable.type, m.Array):
            self.require(variable.type, node)
            return m.Declare(variable, value and self.value(value))
        element, count = (
            self.flat(variable.type, node).target,
            build.whole(self._count(variable.type)),
        )
        if count is None:
            raise OutOfReachError(f"the length of {written_name(variable.name)} varies. Fix it")
        of = m.Array(element, (m.Dimension(m.Constant(count, m.INT32)),))
        items = tuple(map(self.value, _items(value, variable.type))) if value else ()
        return m.Declare(dataclasses.replace(variable, type=of), value and m.Aggregate(items, of))

    def _constant(self, name: str) -> None:
        declare = self.globals.get(name)
        if not (declare and declare.variable.is_const and declare.value):
            raise OutOfReachError(
                f"a function that it calls reads the global {name}. Make that const, or pass it"
            )
        self.needs.constants[name] = Flattener(self.program, self.needs)._declared(declare)

    def _function(self, name: str) -> None:
        if name not in self.needs.functions:
            old, inner = self.program.functions[name], Flattener(self.program, self.needs)
            parameters = tuple(
                dataclasses.replace(p, type=inner.flat(p.type, p), is_const=True)
                if isinstance(p.type, m.Pointer | m.Array)
                else p
                for p in old.parameters
            )
            body = inner.body(old.body)
            self.needs.functions[name] = dataclasses.replace(old, parameters=parameters, body=body)

    def _square(self, of: m.Type) -> str:
        """As compilers have it. A device's `pow` is slow, and takes no negative base."""
        name, x = "square" if of == m.Number("float64") else "squaref", m.Name("x", of)
        name += "_of" * (name in self.program.functions)
        body = (m.Return(m.Binary("*", x, x, of)),)
        self.needs.functions[name] = m.Function(name, (m.Variable("x", of),), of, body)
        return name


def times(left: m.Expression, right: m.Expression) -> m.Expression:
    return build.ZERO if build.whole(left) == 0 else build.integer("*", left, right)


def _behind_rows(of: m.Type) -> m.Type:
    of = of.target if isinstance(of, m.Pointer) else of
    while isinstance(of, m.Array):
        of = of.element
    return of


def _is_two(exponent: m.Expression) -> bool:
    return getattr(tree.uncast(exponent), "value", None) == 2


def _items(value: m.Expression, of: m.Type) -> list[m.Expression]:
    """An array's first values in storage order, with those that were left out."""
    if not isinstance(of, m.Array):
        return [value]
    element = _behind_rows(of)
    count = layout.fixed_bytes(of) // layout.fixed_bytes(element)
    if not isinstance(value, m.Aggregate):
        return [value] * count
    given = [leaf for item in value.items for leaf in _items(item, item.type)]
    return given + [m.Constant(0, element)] * (count - len(given))
