"""GLSL's dialect. A pointer is a buffer reference, and its elements are `pointer.at[i]`."""

from typing import ClassVar

from cti.slicer import kernels
from cti.slicer.lowering import combining, simplifying
from cti.slicer.printing import types
from cti.slicer.printing.code import Lines, Printer
from cti.slicer.printing.expressions import ATOM, PRECEDENCE, Text
from cti.slicer.text import Texts
from cti.source import build
from cti.source import model as m

SCALARS = {
    "bool": "bool",
    "int32": "int",
    "uint32": "uint",
    "float32": "float",
    "float64": "double",
}
VECTORS = {"int32": "i", "uint32": "u", "float32": "", "float64": "d"}
NATIVE = "abs min max clamp floor ceil trunc sqrt fma isnan isinf dot cross length normalize"
NATIVE_FOR_FLOATS = "exp exp2 log log2"
BITS = {
    "float32": "float",
    "int32": "int",
    "uint32": "uint",
    "float64": "double",
    "int64": "int64",
    "uint64": "uint64",
}


class Glsl(Printer):
    language = "glsl"
    suffixes: ClassVar = {
        "int32": "",
        "uint32": "u",
        "int64": "l",
        "uint64": "ul",
        "float32": "",
        "float64": "lf",
    }

    def __init__(self, code: tuple[m.Node, ...], layouts: types.Layouts, texts: Texts) -> None:
        super().__init__(code, layouts, texts)
        self.read_only: set[m.Expression] = set()
        """The arguments whose pointers have a type that says so."""
        self.starts: set[m.Expression] = set()
        """The arguments that point at an array's first element."""
        self.pointers: dict[m.Type, None] = {}
        """The targets of the pointer types that have been named so far."""

    def type(self, of: m.Type) -> str:
        match of:
            case m.Number(name, 1):
                return SCALARS.get(name, f"{name}_t")
            case m.Number(name, lanes):
                return f"{VECTORS.get(name, name[0] + name.lstrip('uint'))}vec{lanes}"
            case m.Pointer(target):
                self.pointers[target] = None
                return f"{self.label(target)}_ptr"
            case m.Array():
                return self.declarator(of, "").replace(" ", "")
        return self.scopes[of] if isinstance(of, m.Record) else "void"

    def label(self, of: m.Type) -> str:
        return self.type(of).replace("[", "_x").replace("]", "").removesuffix("_t").rstrip("_")

    def declaration(self, variable: m.Variable, name: str) -> str:
        return "const " * variable.is_const + self.declarator(variable.type, name)

    def parameter(self, variable: m.Variable, name: str) -> str:
        return "inout " * variable.by_reference + self.declarator(variable.type, name)

    def initializer(self, value: m.Expression) -> str:
        return self(value)

    def name(self, node: m.Name) -> Text:
        name = super().name(node)
        return Text(f"{self.type(node.type)}({name.text})") if node in self.read_only else name

    def constant(self, node: m.Constant) -> Text:
        if isinstance(node.type, m.Pointer):
            return Text(f"{self.type(node.type)}(CTI_NULL)")
        return super().constant(node)

    def text(self, node: m.Expression) -> Text:
        match node:
            case m.Address(m.Element(pointer, (index,))) if isinstance(pointer.type, m.Pointer):
                return self.binary(m.Binary("+", pointer, index, pointer.type))
            case m.Address(place):
                return Text(f"{self.type(node.type)}({self._address(place)})")
        return super().text(node)

    def _address(self, place: m.Expression) -> str:
        match place:
            case m.Element(pointer, (index,)) if isinstance(pointer.type, m.Pointer):
                return f"uint64_t({self(simplifying.simplified(m.Address(place, pointer.type)))})"
            case m.Element(array, (*outer, index)):
                row = build.element(array, *outer) if outer else array
                size = self.layouts.size_bytes(place.type)
                return f"{self._address(row)} + {size} * uint64_t({self(index)})"
            case m.Field(record, name) if isinstance(record.type, m.Record):
                return f"{self._address(record)} + {self.layouts.offset(record.type, name)}"
        assert isinstance(place, m.Lanes)
        offset = place.lanes[0] * self.layouts.size_bytes(place.type)
        return f"{self._address(place.vector)} + {offset}"

    def place(self, place: m.Expression) -> Text:
        if not isinstance(place, m.Element) or not isinstance(place.array.type, m.Pointer):
            return super().place(place)
        pointer, (first, *rest) = place.array, place.indices
        if self._may_be_negative(pointer, first):  # NVIDIA's driver would read a zero there.
            pointer, first = m.Address(build.element(pointer, first), pointer.type), build.ZERO
        start = super().name(pointer) if isinstance(pointer, m.Name) else self.text(pointer)
        return Text(
            f"{start.within(ATOM)}.at" + "".join(f"[{self.index(i)}]" for i in (first, *rest))
        )

    def _may_be_negative(self, pointer: m.Expression, index: m.Expression) -> bool:
        if (constant := build.whole(index)) is not None:
            return constant < 0
        return pointer not in self.starts

    def index(self, index: m.Expression) -> str:
        return (
            self(index)
            if index.type == kernels.UINT32 and not isinstance(index, m.Cast)
            else super().index(index)
        )

    def from_byte(self, place: m.Expression) -> Text:
        return self.call("bool", place)

    def can_update(self, target: m.Expression, symbol: str, value: m.Expression) -> bool:
        of = target.type
        is_scaled = isinstance(of, m.Number) and value.type == m.Number(of.name) != m.BOOL
        return (is_scaled or super().can_update(target, symbol, value)) and not _is_signed_rest(
            symbol, of
        )

    def binary(self, node: m.Binary) -> Text:
        symbol, left, right = node.operator, node.left, node.right
        if _is_signed_rest(symbol, node.type):
            return self.call("cti_rest", left, right)
        if symbol == "," or not isinstance(left.type, m.Pointer):
            return super().binary(node)
        if isinstance(node.type, m.Pointer):
            amount = simplifying.index(right)
            return self.call(
                f"{self.type(left.type)}_plus",
                left,
                amount if symbol == "+" else build.negated(amount),
            )
        test = f"uint64_t({self(left)}) {symbol} uint64_t({self(right)})"
        if symbol == "-":
            return Text(
                f"int64_t({test}) / {self.layouts.size_bytes(left.type.target)}", PRECEDENCE["/"]
            )
        return Text(test, PRECEDENCE[symbol])

    def aggregate(self, node: m.Aggregate) -> Text:
        is_zero = isinstance(node.type, m.Number) and not node.items
        return self.call(self.type(node.type), *self.layouts.items(node)[: 1 if is_zero else None])

    def builtin(self, node: m.Builtin) -> Text:
        name, (first, *_) = node.name, node.arguments
        if name == "next_slot":
            return Text(f"atomicAdd({self(first)}, 1u)")
        if name == "bits" and isinstance(first.type, m.Number) and isinstance(node.type, m.Number):
            if first.type.is_float == node.type.is_float:
                return self.cast(first, node.type)
            return self.call(f"{BITS[first.type.name]}BitsTo{BITS[node.type.name].title()}", first)
        is_native = name in NATIVE.split() or (
            name in NATIVE_FOR_FLOATS.split() and first.type == simplifying.FLOAT
        )
        made = self.call(name if is_native else f"cti_{name}", *node.arguments)
        return (
            Text(f"int({made.text})")
            if name.startswith(("is", "sign")) and node.type != m.BOOL
            else made
        )

    def atomic(self, atomic: m.Atomic, earlier: m.Expression | None) -> Lines:
        of = atomic.type
        assert isinstance(of, m.Number)
        is_native = not of.is_float and atomic.operation != "mul"
        for target, term in zip(
            *map(combining.lanes, (atomic.target, *atomic.operands)), strict=True
        ):
            if is_native:
                made = f"atomic{atomic.operation.title()}({self(target)}, {self(term)})"
            else:
                made = f"cti_atomic_{atomic.operation}({self._address(target)}, {self(term)})"
            yield f"{self(earlier)} = {made};" if earlier else f"{made};"


def _is_signed_rest(symbol: str, of: m.Type) -> bool:
    """GLSL leaves `%` undefined for negative numbers."""
    return symbol == "%" and isinstance(of, m.Number) and of.name.startswith("int")
