"""The chosen loops as a class for the slicer, and the edits that call it in their place."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from cti.source import model as m
from cti.source import tree, typed
from cti.source.edits import Edit
from cti.source.loops.scope import written_name
from cti_plugins.techniques.port import spelling
from cti_plugins.techniques.port.closures import Given
from cti_plugins.techniques.port.regions import (
    Kernel,
    Launch,
    Region,
    Repeat,
    Selection,
    kernels_of,
)

FOLDER = "port"
PRAGMAS_BEFORE = re.compile(r"(?:^[ \t]*#[ \t]*pragma\b(?:.*\\\r?\n)*.*\n\s*)+\Z", re.MULTILINE)


@dataclass(frozen=True)
class Method:
    name: str
    parameters: Sequence[str]
    lines: Sequence[str]
    place: str


@dataclass(frozen=True)
class Control:
    """A control function, and the C function that calls it."""

    name: str
    call: str
    scalars: Sequence[Given]
    arrays: Sequence[Given]
    sums: Sequence[Given]
    lines: Sequence[str]
    region: Region


class Outline:
    def __init__(self, chosen: Selection, entry: str) -> None:
        self._chosen = chosen
        self.class_name = f"{_title(entry)}Loops"
        self.kernels: dict[str, Kernel] = {}
        """By the method's name."""
        self._methods: list[Method] = []
        self._taken: set[str] = set()
        self.controls = [self._control(region) for region in chosen.regions]

    def class_text(self, *, has_sizes: bool) -> str:
        needs = [kernel.closure.needs for kernel in self.kernels.values()]
        functions = {name: one for need in needs for name, one in need.functions.items()}
        constants = {name: one for need in needs for name, one in need.constants.items()}
        return render(
            "loops.h",
            name=self.class_name,
            records={name: one for need in needs for name, one in need.records.items()}.values(),
            constants=map(spelling.simple, constants.values()),
            functions=[spelling.function(one, self._chosen.texts) for one in functions.values()],
            members={one.name: one for control in self.controls for one in control.sums}.values(),
            controls=self.controls,
            kernels=self._methods,
            has_sizes=has_sizes,
        )

    def edits(self) -> Iterator[Edit]:
        for control in self.controls:
            first, last = (control.region.body[at].loop.span for at in (0, -1))
            text = self._chosen.texts[first.file]
            pragmas = PRAGMAS_BEFORE.search(text.code, 0, first.start)
            start = pragmas.start() if pragmas else first.start
            lead = text.text[text.text.rfind("\n", 0, first.start) + 1 : first.start]
            given = [spelling.on_the_host(one.host) for one in (*control.scalars, *control.arrays)]
            given += [spelling.on_the_host(m.Address(one.host, m.VOID)) for one in control.sums]
            call = f"{lead if pragmas else ''}{control.call}({', '.join(given)});"
            yield Edit(first.file, start, last.end, call)

    def inclusion(self, file: str) -> Edit:
        text = self._chosen.texts[file].text
        at = typed.start_of(text)
        return Edit(file, at, at, f'#include "{FOLDER}/calls.h"{typed.line_end(text)}')

    def _control(self, region: Region) -> Control:
        closures = [kernel.closure for kernel in kernels_of(region.body)]
        repeats = [one.loop for one in _repeats(region.body)]
        ends = tree.find(tuple(end for loop in repeats for end in (loop.start, loop.stop)), m.Name)
        scalars = {name.name: Given(name.name, name.type, name) for name in ends}
        scalars |= {one.name: one for closure in closures for one in closure.scalars}
        arrays: dict[str, Given] = {}
        for array in (one for closure in closures for one in closure.arrays):
            if array.is_written or array.name not in arrays:
                arrays[array.name] = array
        name = self._unique(f"Run{_title(region.function.name)}", region.body[0].loop)
        return Control(
            name,
            "port" + re.sub(r"(?=[A-Z])|(?<=[a-z])(?=\d+$)", "_", name.removeprefix("Run")).lower(),
            [one for one in scalars.values() if all(one.host != loop.variable for loop in repeats)],
            list(arrays.values()),
            [one for closure in closures for one in closure.sums],
            list(self._launches(region.body, region.function)),
            region,
        )

    def _launches(self, body: Sequence[Launch], function: m.Function) -> Iterator[str]:
        for one in body:
            if isinstance(one, Repeat):
                yield f"{spelling.header(one.loop, declares=True)} {{"
                yield from spelling.indented(self._launches(one.body, function))
                yield "}"
                continue
            given = (*one.closure.scalars, *one.closure.arrays)
            names = ", ".join(spelling.identifier(parameter.name) for parameter in given)
            yield f"{self._kernel(one, function)}({names});"

    def _kernel(self, kernel: Kernel, function: m.Function) -> str:
        closure, site = kernel.closure, kernel.site
        name = f"kernel{len(closure.loops)}D_{self._unique(_title(function.name), kernel.loop)}"
        lines = spelling.Lines(kernel.loop.span, self._chosen.texts).whole(closure.body)
        for depth, loop in enumerate(reversed(closure.loops)):
            inside = spelling.indented(lines) if depth else lines
            lines = [f"{spelling.header(loop, declares=True)} {{", *inside, "}"]
        parameters = [
            *(spelling.declaration(one.name, one.type) for one in closure.scalars),
            *map(_pointer, closure.arrays),
        ]
        self.kernels[name] = kernel
        self._methods.append(Method(name, parameters, lines, f"{site.file}:{site.first_line}"))
        return name

    def _unique(self, stem: str, loop: m.For) -> str:
        wanted = f"{stem}{loop.span.line}"
        names = itertools.chain([wanted], (f"{wanted}n{n}" for n in itertools.count(2)))
        self._taken.add(name := next(one for one in names if one not in self._taken))
        return name


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.j2").render(values)


def _pointer(array: Given) -> str:
    return spelling.declaration(array.name, m.Pointer(array.type), not array.is_written)


def _repeats(body: Sequence[Launch]) -> Iterator[Repeat]:
    for one in body:
        if isinstance(one, Repeat):
            yield from (one, *_repeats(one.body))


def _title(name: str) -> str:
    words = re.findall(r"[A-Za-z0-9]+", written_name(name))
    return "".join(word[0].upper() + word[1:] for word in words)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "identifier": spelling.identifier,
        "type": spelling.type_name,
        "pointer": _pointer,
    }
    environment.globals["declaration"] = spelling.declaration
    return environment
