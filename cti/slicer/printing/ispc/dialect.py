"""ISPC's dialect. Memory is uniform, and a variable is varying unless it is known not to be."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import ClassVar

from cti.slicer import kernels
from cti.slicer.lowering import combining, simplifying
from cti.slicer.printing import types
from cti.slicer.printing.code import Printer
from cti.slicer.printing.expressions import ATOM, PREFIX, Text
from cti.slicer.text import Texts
from cti.source import build, tree
from cti.source import model as m

SCALARS = {"int32": "int", "uint32": "uint", "float32": "float", "float64": "double"}
LANES = {**SCALARS, "int8": "char", "uint8": "uchar", "int16": "short", "uint16": "ushort"}
HUGE_OFFSET = 1 << 27
NATIVE = (
    "abs min max clamp floor ceil sqrt exp log sin cos tan asin atan atan2 isnan "
    "dot cross length normalize extract any"
)


class Ispc(Printer):
    language = "ispc"
    suffixes: ClassVar = {
        "int32": "",
        "uint32": "u",
        "int64": "ll",
        "uint64": "ull",
        "float32": "f",
        "float64": "d",
    }

    def __init__(self, code: tuple[m.Node, ...], layouts: types.Layouts, texts: Texts) -> None:
        super().__init__(code, layouts, texts)
        self.is_uniform: Callable[[m.Node], bool] = lambda _: True
        """For the function in hand."""
        self._is_argument = False
        self.globals_of: dict[str, tuple[m.Name, ...]] = {}
        """ISPC has no globals that belong to one call, so a helper is passed those that it uses."""
        self.made: dict[m.Type, None] = {}
        """The structs whose `make_` functions have been named so far."""
        self.conversions: dict[tuple[m.Type, m.Type], None] = {}

    def type(self, of: m.Type) -> str:
        match of:
            case m.Number(name, 1):
                return SCALARS.get(name, name)
            case m.Number(name, lanes):
                return f"{LANES[name]}{lanes}"
            case m.Pointer(m.Array() as row):
                return f"uniform {self.declarator(types.stored(row), '(*)')}"
            case m.Pointer(target):
                return f"uniform {self.type(types.stored(target))} *"
        return self.scopes[of] if isinstance(of, m.Record) else "void"

    def declarator(self, of: m.Type, name: str) -> str:
        if isinstance(of, m.Pointer) and isinstance(of.target, m.Array):
            return self.type(of).replace("(*)", f"(* {name})")
        return super().declarator(of, name)

    def qualified(self, of: m.Type, name: str, is_uniform: bool) -> str:
        if isinstance(of, m.Pointer):
            return self.declarator(of, f"{'uniform' if is_uniform else 'varying'} {name}")
        return "uniform " * is_uniform + self.declarator(of, name)

    def declaration(self, variable: m.Variable, name: str) -> str:
        is_const = variable.is_const and getattr(variable.type, "lanes", 1) == 1
        return "const " * is_const + self.qualified(
            variable.type, name, self.is_uniform(kernels.name_of(variable))
        )

    def parameter(self, variable: m.Variable, name: str) -> str:
        of, is_global = variable.type, variable.storage == "static"
        is_uniform = self.is_uniform(m.Name(variable.name, of, is_global))
        if isinstance(of, m.Pointer) and is_uniform:
            return f"uniform {self.declarator(types.stored(of.target), f'{name}[]')}"
        by_reference = variable.by_reference or (is_global and not is_uniform)
        return self.qualified(
            of, f"&{name}" if by_reference and not isinstance(of, m.Array) else name, is_uniform
        )

    def helper_call(self, node: m.Call) -> Text:
        extra = self.globals_of[node.function]
        return super().helper_call(dataclasses.replace(node, arguments=(*node.arguments, *extra)))

    def initializer(self, value: m.Expression) -> str:
        if isinstance(value.type, m.Array) and not isinstance(value, m.Aggregate):
            count = len(build.parts_of(value.type))
            value = m.Aggregate(
                tuple(build.element(value, m.Constant(k, m.INT32)) for k in range(count)),
                value.type,
            )
        if not isinstance(value, m.Aggregate):
            return self(value)
        return f"{{{', '.join(map(self.initializer, self.layouts.items(value)))}}}"

    def literal(self, digits: str, of: m.Number) -> str:
        whole, has_exponent, exponent = digits.partition("e")
        if of.name != "float64" or not has_exponent:
            return super().literal(digits, of)
        return f"{whole}d{exponent}" if "." in whole else f"{whole}.0d{exponent}"

    def widened(self, text: str) -> str:
        return f"(uniform double){text}"

    def call(self, function: str, *arguments: m.Expression) -> Text:
        is_argument, self._is_argument = self._is_argument, True
        made = super().call(function, *arguments)
        self._is_argument = is_argument
        return made

    def constant(self, node: m.Constant) -> Text:
        return Text("NULL") if isinstance(node.type, m.Pointer) else super().constant(node)

    def text(self, node: m.Expression) -> Text:
        match node:
            case m.Address(m.Element(pointer, (index,))) if isinstance(pointer.type, m.Pointer):
                return self.binary(m.Binary("+", pointer, simplifying.index(index), pointer.type))
            case m.Address(place):
                return Text(f"&{self.place(place).text}", PREFIX)
        return super().text(node)

    def place(self, place: m.Expression) -> Text:
        is_computed = isinstance(place, m.Element) and not isinstance(place.array, m.Name)
        if isinstance(place, m.Element) and is_computed and isinstance(place.array.type, m.Pointer):
            at, (first, *rest) = place.array, place.indices
            if first != build.ZERO:  # Only a variable takes an index.
                at = m.Binary("+", at, simplifying.index(first), at.type)
            return Text(f"(*{self(at, ATOM)})" + "".join(f"[{self.index(i)}]" for i in rest))
        if isinstance(place, m.Lanes) and not kernels.is_place(place):
            return self.call("cti_lane", place.vector, m.Constant(place.lanes[0], m.INT32))
        if not isinstance(place, m.Element) or not isinstance(place.array.type, m.Number):
            return super().place(place)
        if kernels.owner(place) or not kernels.is_place(place):
            return self.call("cti_lane", place.array, simplifying.index(place.indices[0]))
        first = m.Address(place.array, m.Pointer(place.array.type))
        lanes = m.Cast(first, m.Pointer(place.type))
        return self.place(m.Element(lanes, place.indices, place.type))

    def index(self, index: m.Expression) -> str:
        """ISPC scales an index's constants apart, in 32 bits. A `max` hides them from it."""
        constants = tree.find(index, m.Constant)
        if any(isinstance(one.value, int) and abs(one.value) >= HUGE_OFFSET for one in constants):
            least = m.Constant(1 - (1 << 31), m.INT32)
            index = m.Builtin("max", (simplifying.index(index), least), m.INT32)
        return super().index(index)

    def unary(self, symbol: str, operand: m.Expression) -> Text:
        return (
            self.call("cti_negated", operand)
            if is_vector(operand.type)
            else super().unary(symbol, operand)
        )

    def binary(self, node: m.Binary) -> Text:
        if node.operator in ("<<", ">>"):
            node = dataclasses.replace(node, right=simplifying.cast(node.right, node.left.type))
        return super().binary(node)

    def cast(self, operand: m.Expression, to: m.Type) -> Text:
        """ISPC warns of a uniform cast in an argument, unless it says that it is one."""
        if is_vector(to):
            self.conversions[operand.type, to] = None
            return self.call(f"to_{self.type(to)}", operand)
        is_uniform = self.is_uniform(operand) and (self._is_argument or isinstance(to, m.Pointer))
        return Text(
            f"({self.qualified(to, '', is_uniform).strip()}){self(operand, PREFIX)}", PREFIX
        )

    def aggregate(self, node: m.Aggregate) -> Text:
        self.made[node.type] = None
        leaves = (leaf for item in types.items(node) for leaf in _leaves(item))
        return self.call(f"make_{self.type(node.type)}", *leaves)

    def can_update(self, target: m.Expression, symbol: str, value: m.Expression) -> bool:
        if isinstance(target.type, m.Pointer):
            return True
        is_plain = not is_vector(target.type) and not _is_lane(target)
        return is_plain and super().can_update(target, symbol, value)

    def store(self, target: m.Expression, symbol: str, value: m.Expression) -> Text:
        if isinstance(target, m.Element) and _is_lane(target):
            given = (target.array, simplifying.index(target.indices[0]), value)
            return self.store(target.array, "=", m.Builtin("with_lane", given, target.array.type))
        return super().store(target, symbol, value)

    def builtin(self, node: m.Builtin) -> Text:
        name, (first, *_) = node.name, node.arguments
        if name == "next_slot":
            return self.call(
                "cti_next_slot", simplifying.simplified(m.Address(first, m.Pointer(first.type)))
            )
        if name == "bits" and isinstance(first.type, m.Number) and isinstance(node.type, m.Number):
            if first.type.is_float == node.type.is_float:
                return self.cast(first, node.type)
            if node.type.is_float:
                return self.call(
                    f"{self.type(node.type)}bits",
                    simplifying.cast(first, m.Number(f"u{first.type.name.lstrip('u')}")),
                )
            return Text(f"({self.type(node.type)})intbits({self(first)})", PREFIX)
        made = self.call(name if name in NATIVE.split() else f"cti_{name}", *node.arguments)
        return (
            Text(f"(int){made.text}", PREFIX)
            if name.startswith(("is", "sign")) and node.type != m.BOOL
            else made
        )

    def leaves(self, of: m.Type) -> list[tuple[str, str]]:
        """The type and the place of each parameter of `make_`."""
        whole = m.Name("", of, is_global=True)
        if isinstance(of, m.Record):
            parts: list[m.Expression] = [m.Field(whole, name, held) for name, held in of.fields]
        else:
            parts = combining.lanes(whole)
        with self.scopes.inner():
            self.scopes.declare(("global", ""), "made")
            return [
                (self.type(leaf.type), self.place(leaf).text)
                for part in parts
                for leaf in _leaves(part)
            ]


def is_vector(of: m.Type) -> bool:
    return isinstance(of, m.Number) and of.lanes > 1


def _is_lane(place: m.Expression) -> bool:
    """Of a thread's own vector, and chosen at run time."""
    return (
        isinstance(place, m.Element)
        and is_vector(place.array.type)
        and kernels.owner(place) is not None
    )


def _leaves(value: m.Expression) -> Iterator[m.Expression]:
    if not isinstance(value.type, m.Array):
        yield value
    elif isinstance(value, m.Aggregate):
        yield from (leaf for item in types.items(value) for leaf in _leaves(item))
    else:
        for place in range(len(build.parts_of(value.type))):
            yield from _leaves(build.element(value, m.Constant(place, m.INT32)))
