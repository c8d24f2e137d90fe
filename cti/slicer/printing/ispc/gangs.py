"""A kernel as an ISPC function: its stages in turn, with a `foreach` as the innermost loop."""

import dataclasses

from cti.slicer import kernels
from cti.slicer.kernels import Argument, Kernel, Stage
from cti.slicer.lowering import combining, simplifying
from cti.slicer.lowering.effects import Effects
from cti.slicer.printing.code import Lines, indented, joined, nested, trimmed
from cti.slicer.printing.ispc import references, uniformity
from cti.slicer.printing.ispc.masking import LANE, Masked
from cti.slicer.printing.types import Layouts
from cti.slicer.text import Texts
from cti.source import build, tree
from cti.source import model as m
from cti.source.loops.scope import written_name

NEAR_ZERO = 1 << 20


class Gang:
    def __init__(self, kernel: Kernel, layouts: Layouts, texts: Texts) -> None:
        self.kernel = kernel = references.made_plain(kernel)
        self.ispc = ispc = Masked(kernel.code, layouts, texts)
        stages = [
            dataclasses.replace(stage, body=_in_32_bits(stage.body, stage.depth))
            for stage in kernel.stages
        ]
        known, uniform = Effects(ispc.functions), uniformity.of_kernel(kernel, stages)
        passed = [
            *(one.name for one in kernel.arguments),
            *(a.name for s in stages for a in s.accumulators),
        ]
        self.parameters = [self._parameter(one) for one in kernel.arguments]
        self.helpers = []
        for helper in kernel.helpers:
            used = {node for node in known.reached(helper) if isinstance(node, m.Name)}
            ispc.globals_of[helper.name] = extra = tuple(name for name in passed if name in used)
            ispc.is_uniform = uniform[helper.name]
            self.helpers.append(ispc.function(helper, "static inline ", extra))
        lines: list[str] = []
        for stage in stages:
            ispc.is_uniform = uniform[f"stage {stage.name}"]
            name = ispc.scopes.declare(("stage", stage.name), stage.name)
            with ispc.inside((*stage.body, *passed)):
                made = self._parallel(stage) if stage.depth else self._serial(stage, name)
                is_hidden = stage.depth and sum(bool(one.depth) for one in stages) > 1
                lines += ["", *(("{", *indented(made), "}") if is_hidden else made)]
        self.body = joined(indented(lines[1:]))
        ispc.is_uniform = lambda _: True

    def _parameter(self, argument: Argument) -> str:
        name, of = self.ispc(argument.name), argument.name.type
        if is_passed_by_address(argument):
            return f"uniform {self.ispc.type(of)} &{name}"
        return self.ispc.parameter(m.Variable(argument.name.name, of, "static"), name)

    def _serial(self, stage: Stage, name: str) -> Lines:
        """In a function of its own, since only there does one lane's `return` leave at once."""
        ispc, names = self.ispc, (self.ispc(one.name) for one in self.kernel.arguments)
        ispc.is_alone = True
        lines = list(ispc.statements(stage.body))
        ispc.is_alone = False
        head = f"static inline void {name}(CTI_ARGUMENTS)"
        self.helpers.append(joined([head, "{", *nested(lines), "}"]))
        yield from ("if (programIndex == 0) {", f"    {name}({', '.join(names)});", "}")

    def _parallel(self, stage: Stage) -> Lines:
        ispc = self.ispc
        lines = []
        for one in stage.accumulators:
            start = combining.identity(one.operator, one.name.type)
            lines.append(f"{ispc.declarator(start.type, ispc(one.name))} = {ispc(start)};")
        lines += [*self._nest(stage.body, stage.depth), *self._fold(stage)]
        yield from trimmed(lines)

    def _nest(self, body: m.Body, depth: int) -> Lines:
        ispc = self.ispc
        *before, loop = body
        assert isinstance(loop, m.For)
        for place, statement in enumerate(before):
            if isinstance(statement, m.If) and not ispc.is_uniform(statement.condition):
                test = m.Builtin("any", (statement.condition,), m.BOOL)
                before[place] = dataclasses.replace(statement, condition=test)
        yield from ispc.statements(tuple(before), following=loop)
        start, stop = (
            ispc(end if ispc.is_uniform(end) else m.Builtin("extract", (end, build.ZERO), end.type))
            for end in (loop.start, loop.stop)
        )
        with ispc.scopes.inner():
            name = ispc.declare(loop.variable.name)
            if depth == 1:
                lines = [f"foreach ({name} = {start} ... {stop}) {{", *ispc.block(loop.body), "}"]
            else:
                prefix = "uniform " * ispc.is_uniform(loop.variable)
                head = f"for ({prefix}int {name} = {start}; {name} < {stop}; ++{name}) {{"
                lines = [head, *indented(self._nest(loop.body, depth - 1)), "}"]
        yield from ispc.commented(loop.span, lines)

    def _fold(self, stage: Stage) -> Lines:
        """Lane by lane, which works for every operator and type."""
        ispc, is_uniform = self.ispc, self.ispc.is_uniform
        if not stage.accumulators:
            return
        with ispc.scopes.inner():
            lane = ispc.declare(LANE.name)
            ispc.is_uniform, ispc.is_alone = lambda _: True, True
            yield f"for (uniform int {lane} = 0; {lane} < programCount; ++{lane}) {{"
            for one in stage.accumulators:
                for target, part in zip(*map(combining.lanes, (one.target, one.name)), strict=True):
                    term = m.Builtin("extract", (part, LANE), part.type)
                    yield f"    if ({ispc(combining.has_terms(one.operator, term))}) {{"
                    yield f"        {ispc(combining.folded(target, one.operator, term))};"
                    yield "    }"
            yield "}"
            ispc.is_uniform, ispc.is_alone = is_uniform, False


def is_passed_by_address(argument: Argument) -> bool:
    """ISPC and C++ do not agree on how a struct is passed by value."""
    of = argument.name.type
    return isinstance(of, m.Record) or (isinstance(of, m.Number) and of.lanes > 1)


def _in_32_bits(body: m.Body, depth: int) -> m.Body:
    """`foreach` counts with an int."""
    if not depth:
        return body
    *before, loop = body
    assert isinstance(loop, m.For)
    counter = m.Name(loop.variable.name, m.INT32)
    inner = kernels.replaced(loop.body, {loop.variable: build.cast(counter, loop.variable.type)})
    inner = tree.transform(inner, lambda node: _uncast(node, counter))
    start, stop = (simplifying.index(end) for end in (loop.start, loop.stop))
    inner = _in_32_bits(simplifying.simplified(inner), depth - 1)
    loop = dataclasses.replace(loop, variable=counter, start=start, stop=stop, body=inner)
    return (*before, *(_from_zero(loop) if depth == 1 else (loop,)))


def _from_zero(loop: m.For) -> m.Body:
    """If it may end near INT_MAX. The lanes past its end would wrap around, and then run."""
    start = build.whole(loop.start)
    if start is not None and abs(start) < NEAR_ZERO:
        return (loop,)
    name = written_name(loop.variable.name)
    first, trip = (m.Name(f"{name}_{part}__0", m.INT32) for part in ("first", "trip"))
    held, variable = (
        m.Variable(one.name, m.INT32, is_const=True) for one in (first, loop.variable)
    )
    body = (m.Declare(variable, build.integer("+", first, trip)), *loop.body)
    count = build.integer("-", m.Builtin("max", (first, loop.stop), m.INT32), first)
    counted = dataclasses.replace(loop, variable=trip, start=build.ZERO, stop=count, body=body)
    return m.Declare(held, loop.start), counted


def _uncast(node: m.Node, counter: m.Name) -> m.Node:
    """An unsigned counter is not negative, and a signed one converts much faster."""
    match node:
        case m.Cast(m.Cast(operand)) if operand == counter:
            return dataclasses.replace(node, operand=counter)
    return node
