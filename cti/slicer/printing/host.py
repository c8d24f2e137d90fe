"""The C++ of the derived class: its signatures, and the arguments of a launch."""

import re
from collections.abc import Iterator
from typing import ClassVar

from cti.slicer.kernels import Argument, Growth, Kernel
from cti.slicer.printing.expressions import Expressions, Text
from cti.source import build
from cti.source import model as m
from cti.source.classes.description import Class, Declared


class Cpp(Expressions):
    suffixes: ClassVar = {"int32": "", "uint32": "u", "float32": "f", "float64": ""}

    def type(self, of: m.Type) -> str:
        assert isinstance(of, m.Number)
        return {"float32": "float", "float64": "double", "bool": "bool", "int32": "int"}.get(
            of.name, f"{of.name}_t"
        )

    def name(self, node: m.Name) -> Text:
        return Text(node.name)

    def constant(self, node: m.Constant) -> Text:
        if node.type in (m.INT64, m.Number("uint64")) and abs(node.value) >= 1 << 31:
            return Text(f"{self.type(node.type)}({node.value}{'u' * (node.value > 0)}ll)")
        return super().constant(node)

    def not_finite(self, node: m.Constant) -> Text:
        return Text(f"{self.type(node.type)}({str(node.value).upper().replace('INF', 'INFINITY')})")

    def builtin(self, node: m.Builtin) -> Text:
        return (
            Text(f"{self(node.arguments[0])}.size()")
            if node.name == "size"
            else self.call(f"std::{node.name}", *node.arguments)
        )

    def aggregate(self, node: m.Aggregate) -> Text:
        return Text(f"{{{', '.join(map(self, node.items))}}}")

    def cast(self, operand: m.Expression, to: m.Type) -> Text:
        if isinstance(to, m.Number) and to.lanes > 1:
            return self.aggregate(m.Aggregate((operand,) * to.lanes, to))
        return super().cast(operand, to)

    def binary(self, node: m.Binary) -> Text:
        """The kernel may test a divisor before it uses it, and the host does not."""
        if (
            node.operator in ("/", "%")
            and build.is_integer(node.type)
            and not build.whole(node.right)
        ):
            node = m.Binary(
                node.operator,
                node.left,
                m.Builtin("max", (node.right, m.Cast(build.ONE, node.type)), node.type),
                node.type,
            )
        return super().binary(node)


def appends(growth: Growth) -> str:
    """At most how many items come, as far as the host can tell."""
    cpp, terms = Cpp(), []
    for stage, count in growth.appends:
        known = [cpp(trips) for trips in stage.trips if trips]
        if len(known) == stage.depth:
            factors = ", ".join(f"int64_t({factor})" for factor in (*known, count))
            terms.append(f"cti::common::product({{{factors}}})")
    return " + ".join(terms) or "0"


def plain_argument(argument: Argument) -> str | None:
    """For those that are the same on every target."""
    host, of = argument.host, argument.name.type
    if argument.role == "value":
        return f"int({host})" if of == m.INT32 else host
    return {
        "size": f"uint32_t({host}.size())",
        "capacity": f"{growth_name(host)}.capacity()",
        "count": f"{growth_name(host)}.count()",
    }.get(argument.role)


def is_own_copy(kernel: Kernel, argument: Argument) -> bool:
    """Whether it is a parameter that may be gone before the control function returns."""
    copies = (
        one.name
        for one in kernel.source.parameters
        if one.kind == "value" or "const" in one.declaration
    )
    return argument.role == "variable" and not argument.is_written and argument.host in copies


def constructors(source: Class) -> Iterator[tuple[Declared, ...]]:
    """A default argument makes an overload, since only the class can name its value."""
    for parameters in source.constructors:
        least = sum(not one.default for one in parameters)
        yield from (parameters[:count] for count in range(least, len(parameters) + 1))


def forwarded(parameters: tuple[Declared, ...]) -> str:
    moves = {one.name for one in parameters if re.search(r"&&|^[^&]*<[^&*]*$", one.declaration)}
    return ", ".join(
        f"std::move({one.name})" if one.name in moves else one.name for one in parameters
    )


def growth_name(host: str) -> str:
    return f"cti_{host.removeprefix('this->').replace('.', '_')}"


def signature(parameters: tuple[Declared, ...], with_defaults: bool = False) -> str:
    return ", ".join(
        one.declaration + f" = {one.default}" * bool(with_defaults and one.default)
        for one in parameters
    )
