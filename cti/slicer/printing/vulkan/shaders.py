"""A kernel as a compute shader: a function for each stage, and how threads share out its loops."""

from dataclasses import dataclass

from cti.slicer.kernels import Argument, Kernel, Stage
from cti.slicer.lowering import combining
from cti.slicer.lowering.effects import Effects
from cti.slicer.printing import host
from cti.slicer.printing.code import Lines, indented, joined, nested
from cti.slicer.printing.types import Layouts
from cti.slicer.printing.vulkan import batches
from cti.slicer.printing.vulkan.dialect import Glsl
from cti.slicer.text import Texts
from cti.source import build
from cti.source import model as m

PUSH_CONSTANT_BYTES = 128
"""What every device has. More arguments go into a uniform buffer."""
ALIGNMENT = 32
"""Of the first thread's counter, in a batched loop."""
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
    shape: str
    """In C++, what tells the host how many threads to start."""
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
        glsl.starts = {a.name for a in kernel.arguments if a.host not in kernel.inner_pointers}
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
        iteration = batches.outlined(stage.loops, key, self._known) if stage.depth else None
        if iteration:
            glsl.scopes.declare(("function", key), "iteration")
            before = [glsl.function(iteration.function), ""]
        with glsl.inside(stage.body):
            body = nested(self._nest(stage.body, stage.depth, iteration))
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
        code = "\n".join([*before, joined([f"void {name}()", "{", *body, "}"])])
        return Dispatch(stage, number, name, self._shape(place, iteration), parts, code)

    def _shape(self, place: int, iteration: batches.Iteration | None) -> str:
        stage = self.kernel.stages[place]
        if not stage.depth:
            return "cti::vulkan::one_thread"
        trips = (host.Cpp()(one) if one else "cti::vulkan::unknown_count" for one in stage.trips)
        calls = [f"cti::vulkan::loops({', '.join(trips)})"]
        if iteration:
            start = build.whole(stage.loops[-1].start)
            idle = ALIGNMENT - 1 if start is None else start % ALIGNMENT
            calls.append(f"batched{'_in_rows' if iteration.is_stencil else ''}({idle or ''})")
        if stage.accumulators:
            calls.append("reducing()")
        if place and self._is_independent(self.kernel.stages[place - 1], stage):
            calls.append("at_once()")
        return ".".join(calls)

    def _is_independent(self, first: Stage, loop: Stage) -> bool:
        """Whether the first only sets variables that the loop leaves alone, as in `m_sum = 0`.

        A reference parameter may stand for any variable, and a pointer may lead into any array.
        """
        in_memory = [one for one in self.arguments if isinstance(one.name.type, m.Pointer)]
        used = (
            {node for node in self._known.reached(stage.body) if isinstance(node, m.Name)}
            for stage in (first, loop)
        )
        here, there = ({one for one in in_memory if one.name in names} for names in used)
        references = {p.name for p in self.kernel.source.parameters if p.kind == "reference"}
        if first.depth or self.kernel.is_aliased or here & there:
            return False
        return all(map(_is_apart, here)) and references.isdisjoint(a.host for a in here | there)

    def _nest(self, body: m.Body, depth: int, iteration: batches.Iteration | None) -> Lines:
        glsl = self.glsl
        if not depth:
            yield from glsl.statements(body)
            return
        *before, loop = body
        assert isinstance(loop, m.For)
        yield from glsl.statements(tuple(before), following=loop)
        with glsl.scopes.inner():
            head = self._head(loop)
            if iteration and iteration.is_stencil and depth == 2:
                lines = self._stencil(loop, head, iteration.call)
            elif iteration and depth == 1:
                lines = [f"CTI_FOR_BATCHED({head}, {glsl(iteration.call)})"]
            else:
                inner = self._nest(loop.body, depth - 1, iteration)
                lines = [f"CTI_FOR({'xyz'[depth - 1]}, {head}) {{", *nested(inner), "}"]
        yield from glsl.commented(loop.span, lines)

    def _stencil(self, rows: m.For, head: str, call: m.Call) -> list[str]:
        glsl, (columns,) = self.glsl, rows.body
        assert isinstance(columns, m.For)
        opening = f"CTI_FOR_COLUMNS({self._head(columns)}) {{"
        inner = f"CTI_FOR_ROWS({head}, {glsl(call)})"
        return list(glsl.commented(columns.span, [opening, *indented([inner]), "}"]))

    def _head(self, loop: m.For) -> str:
        """What each of the macros for loops takes. This declares the counter."""
        glsl = self.glsl
        bounds = f"{glsl(loop.start)}, {glsl(loop.stop)}"
        return f"{glsl.type(loop.variable.type)}, {glsl.declare(loop.variable.name)}, {bounds}"


def _is_apart(argument: Argument) -> bool:
    """Whether it is the kernel's own, or one number outside all arrays."""
    of = argument.name.type
    is_number = isinstance(of, m.Pointer) and isinstance(of.target, m.Number)
    is_single = argument.role == "variable" and is_number and argument.count == 1
    return argument.role == "scratch" or is_single
