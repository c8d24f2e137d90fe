"""Copies of the control functions, in which each launch calls a `Cmd` function."""

import re
import textwrap
from collections.abc import Iterator, Mapping

from cti.slicer.kernels import Kernel
from cti.slicer.printing import code
from cti.slicer.refusal import refusal
from cti.slicer.text import Texts
from cti.source.classes.description import Algorithm, Class, Control, Use

ALGORITHMS = "cti::vulkan::Algorithms(cti_device)"
Edit = tuple[int, int, str]
BREAK = "\0"
"""In an edit, goes on at the margin of the line that it is in."""
OPENMP = re.compile(r"\n[ \t]*#[ \t]*pragma[ \t]+omp\b(?:\\\n|.)*")
"""It is left out, since launches must come from one thread."""
HAS_OWN_MARGINS = re.compile(r'\\\n|R"\S*\(')
"""A string may go on in the next line, whose spaces then belong to it."""


class Controls:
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
        edits += [(span.start, span.start, "cti_device.each(") for span in control.ranges]
        for use in control.uses:
            if use.kind == "indirect" or use.variable in shared or self._is_shared(use):
                edits += self._fetch(use)
        edits += [(span.end, span.end, ")") for span in control.ranges]
        for one in control.algorithms:
            program = f"{shader.format(programs[one])}, " if one in programs else ""
            edits.append((one.span.start, one.span.end, f"{ALGORITHMS}.{one.name}({program}"))
        call = f'const cti::vulkan::Call cti_call(cti_device, "{control.name}");'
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
    return f"const cti::vulkan::Local cti_{name}(cti_device, {name});"


def _broken(line: str) -> list[str]:
    first, *rest = line.split(BREAK)
    return [first, *(line[: len(line) - len(line.lstrip())] + part for part in rest)]
