"""The files of a translation, from the lowered kernels and each target's templates."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2

from cti.slicer.kernels import Kernel
from cti.slicer.lowering.lowering import Lowered
from cti.slicer.printing import code, host, names, types
from cti.slicer.printing.controls import Controls
from cti.slicer.printing.ispc import gangs
from cti.slicer.printing.ispc.gangs import Gang
from cti.slicer.printing.vulkan.dialect import Glsl
from cti.slicer.printing.vulkan.shaders import Shader
from cti.slicer.text import Texts
from cti.source import model as m
from cti.source.classes.description import SOURCES, Algorithm, Class, Remark

HERE = Path(__file__).parent
INCLUDE = HERE / "include"


@dataclass(frozen=True)
class Target:
    name: str
    suffix: str
    """Of the derived class."""
    kernel: str
    header: str
    """The extensions of a kernel's source, and of the file with its arguments and types."""


TARGETS = {
    "vulkan": Target("vulkan", "Generated", ".comp", ".glsl"),
    "ispc": Target("ispc", "ISPC", ".ispc", ".isph"),
}


@dataclass(frozen=True)
class Build:
    """What the generated CMake file has to name, relative to its folder."""

    sources: tuple[str, ...]
    includes: tuple[str, ...]
    defines: tuple[str, ...]


class Generator:
    def __init__(self, source: Class, lowered: Lowered, texts: Texts, target: Target) -> None:
        self.source, self.lowered, self.texts, self.target = source, lowered, texts, target
        self.layouts = types.Layouts(source.layouts)
        self.derived = f"{source.name}_{target.suffix}"
        self.stem = f"{Path(source.span.file).stem}_{target.suffix.lower()}"
        self.library = f"{source.name}_{target.name}"

    @property
    def warnings(self) -> list[Remark]:
        """ISPC shares the host's memory, so nothing is lost there by work on the host."""
        controls = self.source.controls if self.target.name == "vulkan" else ()
        remarks = [remark for control in controls for remark in control.on_host]
        if self.source.span.file.endswith(SOURCES):
            reason = f"{self.source.name} is in no header, so {self.stem}.h includes this source"
            remarks.append(Remark(self.source.span, f"{reason}. Move the class into a header."))
        return remarks

    def files(self, build: Build) -> dict[str, str]:
        make = Shader if self.target.name == "vulkan" else Gang
        printed = [make(kernel, self.layouts, self.texts) for kernel in self.lowered.kernels]
        files, programs = {}, self._programs() if make is Shader else {}
        for one in printed:
            for template, extension in (
                ("kernel", self.target.kernel),
                ("header", self.target.header),
            ):
                files[f"kernels/{one.kernel.name}{extension}"] = self._render(
                    f"{template}{extension}", one=one
                )
        for algorithm, name in programs.items():
            files[f"kernels/{name}.comp"] = self._algorithm(algorithm)
        used = types.used(tuple(node for kernel in self.lowered.kernels for node in kernel.code))
        shared = {
            "printed": printed,
            "programs": programs,
            "controls": Controls(self.source, self.lowered.kernels, self.texts),
            "checked": [self.layouts[of] for of in used if isinstance(of, m.Record)],
            "build": build,
            "constructors": list(host.constructors(self.source)),
        }
        files[f"{self.stem}.h"] = self._render("class.h", **shared)
        files[f"{self.stem}.cpp"] = self._render("class.cpp", **shared)
        files["CMakeLists.txt"] = self._render("CMakeLists.txt", **shared)
        return files | dict(self._runtime())

    def _programs(self) -> dict[Algorithm, str]:
        algorithms = (one for control in self.source.controls for one in control.algorithms)
        return {
            one: f"cti_sort_{one.order.replace('__', '_')}"
            if one.order
            else f"cti_scan_{host.Cpp().type(one.element)}"
            for one in algorithms
            if one.order or one.name.endswith(("scan", "sum"))
        }

    def _algorithm(self, algorithm: Algorithm) -> str:
        functions = self.lowered.orders[algorithm.order] if algorithm.order else ()
        glsl = Glsl((m.Name("", algorithm.element), *functions), self.layouts, self.texts)
        helpers = [glsl.function(function) for function in functions]
        order = glsl.scopes["function", functions[-1].name] if functions else ""
        return self._render(
            "algorithm.comp", glsl=glsl, helpers=helpers, order=order, element=algorithm.element
        )

    def _runtime(self) -> Iterator[tuple[str, str]]:
        for folder in (HERE / "runtime", HERE / "runtime" / self.target.name, INCLUDE):
            for path in sorted(folder.glob("*.*")):
                yield f"runtime/{path.name}", path.read_text()

    def _render(self, template: str, **values: object) -> str:
        chosen = _environment().get_template(f"{self.target.name}/{template}.jinja")
        return chosen.render(
            **values,
            **vars(self),
            host=host,
            cpp=host.Cpp(),
            by_address=gangs.is_passed_by_address,
            m=m,
        )


def fingerprint(kernel: Kernel) -> str:
    """It changes with what the kernel does, and not with its comments or its place."""
    meaning = (
        [(s.body, s.accumulators) for s in kernel.stages],
        kernel.helpers,
        kernel.constants,
        kernel.arguments,
    )
    return hashlib.sha256(repr(meaning).encode()).hexdigest()[:16]


def relative(paths: Sequence[Path], folder: Path) -> tuple[str, ...]:
    """So that a project can be moved or checked in. What lies far away is named in full."""
    found = []
    for path in map(Path.resolve, paths):
        is_near = len(Path(os.path.commonpath([path, folder.resolve()])).parts) > 1
        found.append(
            Path(os.path.relpath(path, folder.resolve())).as_posix() if is_near else path.as_posix()
        )
    return tuple(dict.fromkeys(found))


def _quoted(text: str) -> str:
    """As one argument in CMake, in which nothing is expanded or split."""
    return '"' + re.sub(r'[\\"$;]', r"\\\g<0>", text) + '"'


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["basename"] = lambda path: Path(path).name
    environment.filters["in_ascii"] = names.in_ascii
    environment.filters["quoted"] = _quoted
    environment.filters["apply"] = lambda value, function: function(value)
    environment.globals["stored"] = types.stored
    environment.globals["wrapped"] = lambda line: code.joined([line])
    return environment
