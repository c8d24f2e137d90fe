"""A kernel as a compute shader: a function for each stage, and how threads share out its loops."""

from dataclasses import dataclass

from cti.slicer.kernels import Argument, Kernel, Stage
from cti.slicer.lowering import combining
from cti.slicer.lowering.effects import Effects
from cti.slicer.printing import batches
from cti.slicer.printing.code import Lines, indented, joined
from cti.slicer.printing.glsl import Glsl
from cti.slicer.printing.types import Layouts
from cti.slicer.text import Texts
from cti.source import model as m

PUSH_CONSTANT_BYTES = 128
"""What every device has. More arguments go into a uniform buffer."""
SUBGROUP = {"+": "Add", "*": "Mul", "min": "Min", "max": "Max", "&": "And", "|": "Or", "^": "Xor"}


@dataclass(frozen=True)
class Part:
    """An accumulator, in the words of the template."""

    name: str
    type: str
    identity: str
    subgroup: str
    operator: str
    has_terms: str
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
        key, before = f"{stage.name} iteration", []
        iteration = batches.outlined(stage.loops[-1], key, self._known) if stage.depth else None
        if iteration:
            glsl.scopes.declare(("function", key), "iteration")
            before = [glsl.function(iteration.function), ""]
        with glsl.inside(stage.body):
            body = list(indented(self._nest(stage.body, stage.depth, iteration)))
        parts = tuple(
            Part(
                glsl(one.name),
                glsl.type(one.name.type),
                glsl(combining.identity(one.operator, one.name.type)),
                f"subgroup{SUBGROUP[one.operator]}",
                {"&": "&&", "|": "||"}[one.operator] if one.name.type == m.BOOL else one.operator,
                glsl(combining.has_terms(one.operator, one.name)),
                glsl(combining.folded(one.target, one.operator, one.name)),
            )
            for one in stage.accumulators
        )
        code = "\n".join([*before, joined([f"void {name}()", "{", *body[body[:1] == [""] :], "}"])])
        return Dispatch(stage, number, name, iteration is not None, parts, code)

    def _nest(self, body: m.Body, depth: int, iteration: batches.Iteration | None) -> Lines:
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
            if depth == 1 and iteration:
                step, head = iteration.statement, f"({of}, {counter}, {bounds}"
                if isinstance(step, m.Assign):
                    store = f"{glsl.type(step.type)}, {glsl(step.target)}, {glsl(step.value)}"
                    lines = [f"CTI_FOR_STORING{head}, {store})"]
                else:
                    lines = [f"CTI_FOR_BATCHED{head}, {glsl(step)})"]
            else:
                inner = list(indented(self._nest(loop.body, depth - 1, iteration)))
                lines = [
                    f"CTI_FOR({axis}, {of}, {counter}, {bounds}) {{",
                    *inner[inner[:1] == [""] :],
                    "}",
                ]
        yield from glsl.commented(loop.span, lines)
