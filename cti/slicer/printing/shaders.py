"""A kernel as a compute shader: a function for each stage, and how threads share out its loops."""

import dataclasses
from dataclasses import dataclass

from cti.slicer.kernels import Argument, Kernel, Stage
from cti.slicer.lowering import combining, effects
from cti.slicer.lowering.effects import Effects
from cti.slicer.printing.code import Lines, indented, joined
from cti.slicer.printing.glsl import Glsl
from cti.slicer.printing.types import Layouts
from cti.slicer.text import Texts
from cti.source import model as m
from cti.source import tree

PUSH_CONSTANT_BYTES = 128
"""What every device has. More arguments go into a uniform buffer."""
LIGHT = 400
"""A body with fewer nodes, and no loop, spends its time waiting for memory."""
SUBGROUP = {"+": "Add", "*": "Mul", "min": "Min", "max": "Max", "&": "And", "|": "Or", "^": "Xor"}


@dataclass(frozen=True)
class Part:
    """An accumulator, in the words of the template."""

    name: str
    type: str
    identity: str
    subgroup: str
    operator: str
    finish: str


@dataclass(frozen=True)
class Dispatch:
    stage: Stage
    number: int
    """The same when code before or after a loop comes or goes, so that overrides stay valid."""
    name: str
    is_batched: bool
    parts: tuple[Part, ...]
    code: str


class Shader:
    def __init__(self, kernel: Kernel, layouts: Layouts, texts: Texts) -> None:
        self.kernel = kernel
        self.glsl = glsl = Glsl(kernel.code, layouts, texts)
        self._known = Effects(glsl.functions)
        self.arguments = sorted(kernel.arguments, key=lambda one: -layouts.alignment(one.name.type))
        unwritten = (
            one.name for one in kernel.arguments if not one.is_written and not kernel.is_aliased
        )
        glsl.read_only = {name for name in unwritten if isinstance(name.type, m.Pointer)}
        parts = [
            sum(layouts.size_bytes(a.name.type) + 8 for a in s.accumulators) for s in kernel.stages
        ]
        self.part_bytes = max(parts, default=0)
        sizes = [layouts.size_bytes(one.name.type) for one in self.arguments]
        self.is_pushed = sum(sizes) + 8 * bool(self.part_bytes) <= PUSH_CONSTANT_BYTES
        self.helpers = [glsl.function(helper) for helper in kernel.helpers]
        self.dispatches = [
            self._dispatch(place, stage) for place, stage in enumerate(kernel.stages)
        ]
        self.declarations = [self._declaration(one) for one in self.arguments]

    def _declaration(self, argument: Argument) -> str:
        name, of = (
            self.glsl.scopes["global", argument.name.name],
            self.glsl.type(argument.name.type),
        )
        return (
            f"{of.removesuffix('_ptr')}_const_ptr {name}"
            if argument.name in self.glsl.read_only
            else f"{of} {name}"
        )

    def _dispatch(self, place: int, stage: Stage) -> Dispatch:
        glsl = self.glsl
        number = 3 * sum(bool(earlier.depth) for earlier in self.kernel.stages[:place]) + bool(
            stage.depth
        )
        name = glsl.scopes.declare(("stage", place), stage.name)
        reached = list(self._known.reached(stage.loops[-1].body)) if stage.depth else []
        is_light = 0 < len(reached) < LIGHT and not any(
            isinstance(n, m.For | m.While) for n in reached
        )
        before = []
        if is_light:
            stage, iteration = self._outlined(stage)
            before = [glsl.function(iteration), ""]
        with glsl.inside(stage.body):
            body = list(indented(self._nest(stage.body, stage.depth, is_light)))
        parts = tuple(
            Part(
                glsl(one.name),
                glsl.type(one.name.type),
                glsl(combining.identity(one.operator, one.name.type)),
                f"subgroup{SUBGROUP[one.operator]}",
                {"&": "&&", "|": "||"}[one.operator] if one.name.type == m.BOOL else one.operator,
                glsl(combining.folded(one.target, one.operator, one.name)),
            )
            for one in stage.accumulators
        )
        code = "\n".join([*before, joined([f"void {name}()", "{", *body[body[:1] == [""] :], "}"])])
        return Dispatch(stage, number, name, is_light, parts, code)

    def _outlined(self, stage: Stage) -> tuple[Stage, m.Function]:
        """The innermost body as a function, so that a thread can run several side by side."""
        loop = stage.loops[-1]
        own = {declare.variable.name for declare in tree.find(loop.body, m.Declare)}
        outer = dict.fromkeys(
            n for n in tree.find(loop.body, m.Name) if not n.is_global and n.name not in own
        )
        given = [name for name in outer if effects.reads_first(loop.body, name)]
        private = (
            m.Declare(m.Variable(name.name, name.type)) for name in outer if name not in given
        )
        body = tree.transform(
            loop.body, lambda n: m.Return(span=n.span) if isinstance(n, m.Continue) else n
        )
        key = f"{stage.name} iteration"
        self.glsl.scopes.declare(("function", key), "iteration")
        parameters = tuple(m.Variable(name.name, name.type) for name in given)
        call = dataclasses.replace(loop, body=(m.Call(key, tuple(given), m.VOID),))
        shell = tree.transform(stage.body, lambda node: call if node == loop else node)
        return dataclasses.replace(stage, body=shell), m.Function(
            key, parameters, m.VOID, (*private, *body)
        )

    def _nest(self, body: m.Body, depth: int, is_batched: bool) -> Lines:
        glsl = self.glsl
        if not depth:
            yield from glsl.statements(body)
            return
        *before, loop = body
        assert isinstance(loop, m.For)
        yield from glsl.statements(tuple(before), following=loop)
        with glsl.scopes.inner():
            of, axis = glsl.type(loop.variable.type), "xyz"[depth - 1]
            bounds = f"{glsl(loop.start)}, {glsl(loop.stop)}"
            counter = glsl.declare(loop.variable.name)
            if depth == 1 and is_batched:
                (call,) = loop.body
                assert isinstance(call, m.Call)
                lines = [f"CTI_FOR_BATCHED({of}, {counter}, {bounds}, {glsl(call)})"]
            else:
                inner = list(indented(self._nest(loop.body, depth - 1, is_batched)))
                lines = [
                    f"CTI_FOR({axis}, {of}, {counter}, {bounds}) {{",
                    *inner[inner[:1] == [""] :],
                    "}",
                ]
        yield from glsl.commented(loop.span, lines)
