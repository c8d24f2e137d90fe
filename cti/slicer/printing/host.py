"""The C++ of the derived class: the arguments of a launch, and the copies of control functions."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import ClassVar

from cti.slicer.kernels import Argument, Growth, Kernel, Stage
from cti.slicer.printing import code
from cti.slicer.printing.expressions import Expressions, Text
from cti.slicer.refusal import refusal
from cti.slicer.text import Texts
from cti.source import build
from cti.source import model as m
from cti.source.classes.description import Algorithm, Class, Control, Declared, Use

Edit = tuple[int, int, str]
BREAK = "\0"
"""In an edit, goes on at the margin of the line that it is in."""
OPENMP = re.compile(r"\n[ \t]*#[ \t]*pragma[ \t]+omp\b(?:\\\n|.)*")
"""It is left out, since launches must come from one thread."""
HAS_OWN_MARGINS = re.compile(r'\\\n|R"\S*\(')
"""A string may go on in the next line, whose spaces then belong to it."""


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
            terms.append(
                f"cti::product({{{', '.join(f'int64_t({factor})' for factor in (*known, count))}}})"
            )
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


def trips(stage: Stage) -> str:
    return ", ".join(Cpp()(count) if count else "cti::unknown_count" for count in stage.trips)


def idle(stage: Stage) -> str:
    """At most how many threads come before the innermost loop's start."""
    start = build.whole(stage.loops[-1].start)
    return str(31 if start is None else start % 32 or "")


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


class Controls:
    """Copies of the control functions in which each launch calls a `Cmd` function."""

    def __init__(self, source: Class, lowered: tuple[Kernel, ...], texts: Texts) -> None:
        self._source, self._texts = source, texts
        self._kernels = {kernel.source.key: kernel for kernel in lowered}
        self._names = {control.key: control.name for control in source.controls}
        shared = (one.variable for control in source.controls for one in control.shared)
        in_memory = (
            a.host for k in lowered for a in k.arguments if a.role in ("vector", "variable")
        )
        self._members = dict.fromkeys(name.removeprefix("this->") for name in (*shared, *in_memory))

    def body(self, control: Control, first_lines: list[str], edits: list[Edit]) -> str:
        for launch in control.launches:
            kernel = self._kernels.get(launch.key)
            name = f"{kernel.name}Cmd" if kernel else self._names[launch.key]
            written = kernel.source.written_name if kernel else name.rpartition("_")[2]
            if launch.is_loop:
                name += f"({', '.join(operand.text for operand in launch.operands)});"
                edits = [e for e in edits if not launch.span.start <= e[0] < launch.span.end]
            elif written not in self._texts.of(launch.span):
                reason = "a macro hides this call, so it cannot be redirected"
                raise refusal(launch.span, f"{reason}. Write it out")
            edits.append((launch.span.start, launch.span.end, name))
        text = OPENMP.sub("", self._texts.edited(control.body, edits)[1:-1].rstrip())
        if HAS_OWN_MARGINS.search(text):
            return "\n".join(["{", *code.indented(first_lines), text.replace(BREAK, " "), "}"])
        first, *rest = text.split("\n")
        inside = [first.strip(), *textwrap.dedent("\n".join(rest)).split("\n")]
        lines = [
            *first_lines,
            *(part for line in inside[not inside[0] :] for part in _broken(line)),
        ]
        return "\n".join(["{", *code.indented(line.rstrip() for line in lines), "}"]).replace(
            "\n\n}", "\n}"
        )

    def on_device(self, control: Control, programs: Mapping[Algorithm, str], shader: str) -> str:
        """The host fetches data before it touches them. `shader` is a pattern for their names."""
        shared = {one.variable for one in control.shared}
        edits = [
            (span.end, span.end, BREAK + _local(one.variable))
            for one in control.shared
            if (span := one.declared)
        ]
        for use in control.uses:
            if use.kind == "indirect" or use.variable in shared or self._is_shared(use):
                edits += self._fetch(use)
        for one in control.algorithms:
            program = f"{shader.format(programs[one])}, " if one in programs else ""
            edits.append((one.span.start, one.span.end, f"cti_device.{one.name}({program}"))
        call = f'const cti::Call cti_call(cti_device, "{control.name}");'
        return self.body(control, [call, *_sharing(control)], edits)

    def _is_shared(self, use: Use) -> bool:
        holds_some = any(f"{name}.".startswith(f"{use.variable}.") for name in self._members)
        return use.kind == "member" and (use.variable == "*" or holds_some)

    def _fetch(self, use: Use) -> Iterator[Edit]:
        action, span = "write" if use.writes else "read", use.span
        is_whole = use.variable == "*" or (
            use.kind == "member" and use.variable not in self._members
        )
        if is_whole or use.is_hidden:
            data = "_all()" if is_whole else f"(this->{use.variable})"
            yield span.start, span.start, f"(cti_device.{action}{data}, "
        elif self._texts.of(span).endswith(use.variable.rpartition(".")[2]):
            yield span.start, span.start, f"cti_device.{action}("
        else:
            reason = f"a macro hides this use of {use.variable}, which may be on the device"
            raise refusal(span, f"{reason}. Write it out")
        yield span.end, span.end, ")"


def _sharing(control: Control) -> Iterator[str]:
    sizes = {name: size for launch in control.launches for name, size in launch.sizes}
    for one in control.parameters:
        if one.kind == "pointer" and (size := one.size or sizes.get(one.name)):
            yield f"cti_device.share({one.name}, {size});"
        elif one.kind in ("vector", "reference") and "&" in one.declaration:
            yield f"cti_device.share({one.name});"
    parameters = {one.name for one in control.parameters}
    for name in (one.variable for one in control.shared if not one.declared):
        yield _local(name) if name in parameters else f"cti_device.share({name});"


def _local(name: str) -> str:
    return f"const cti::Local cti_{name}(cti_device, {name});"


def _broken(line: str) -> list[str]:
    first, *rest = line.split(BREAK)
    return [first, *(line[: len(line) - len(line.lstrip())] + part for part in rest)]
