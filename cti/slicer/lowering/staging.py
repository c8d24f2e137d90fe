"""Cutting a kernel into stages: its parallel loops, and the code for one thread around them."""

import dataclasses
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeGuard

from cti.slicer import kernels
from cti.slicer.kernels import Stage
from cti.slicer.lowering import effects, jumps
from cti.slicer.lowering.effects import Effects
from cti.slicer.refusal import refusal
from cti.source import build, tree
from cti.source import model as m
from cti.source.classes import description
from cti.source.loops.scope import written_name

SHORT = 1024
"""Beside a longer loop, one with at most so many iterations stays on one thread."""
RUNNING = m.Name("still_running", m.BOOL)
COUNTED = "Write it as `for (int i = start; i < stop; i += step)`, and change none of these inside"


@dataclass(frozen=True)
class Staged:
    """Parameters, and the variables that stages hand on, have become globals."""

    stages: tuple[Stage, ...]
    parameters: tuple[m.Name, ...]
    scratch: tuple[m.Name, ...]
    repeated: dict[m.Expression, m.Expression]
    """The values of the local constants, which every stage works out for itself."""
    preparations: tuple[m.Builtin, ...]


def split(
    kernel: description.Kernel,
    function: m.Function,
    known: Effects,
    names: build.Names,
    lent: set[m.Name],
) -> Staged:
    """`lent` are the members that a launch also passes, and so may change under another name."""
    if function.returns != m.VOID:
        raise refusal(function.span, "a kernel cannot return a value. Keep it in a member")
    body, parameters = _with_global_parameters(function, known, names)
    body = _unguarded(body)
    repeated = _repeatable(body, known, lent)
    preparations = tuple(_preparations(body, known))
    set_aside = {id(statement) for statement in (*repeated, *preparations)}
    rest = tuple(statement for statement in body if id(statement) not in set_aside)
    stages = _with_returns(list(_cut(rest, _depths(kernel, rest))))
    stages, scratch = _hand_on(stages, names)
    stages = [_with_constants(stage, repeated) for stage in stages]
    values: dict[m.Expression, m.Expression] = {}
    for declare in repeated:
        assert declare.value is not None
        values[kernels.name_of(declare.variable)] = kernels.replaced(declare.value, values)
    return Staged(tuple(_named(stages)), parameters, scratch, values, preparations)


def _with_global_parameters(
    function: m.Function, known: Effects, names: build.Names
) -> tuple[m.Body, tuple[m.Name, ...]]:
    """So that helpers can see them as they see members. One that is assigned to gets a copy."""
    changed, copies, values, found = known.changed(function.body), [], {}, []
    for parameter in function.parameters:
        local = kernels.name_of(parameter)
        found.append(m.Name(names.unique(parameter.name), parameter.type, is_global=True))
        if local in changed and not parameter.by_reference:
            copies.append(m.Declare(parameter, found[-1], span=parameter.span))
        else:
            values[local] = found[-1]
    return (*copies, *kernels.replaced(function.body, dict(values.items()))), tuple(found)


def _unguarded(body: m.Body) -> m.Body:
    """`if (n > 0) { loop }` as `if (!(n > 0)) return; loop`."""
    match body[-1:]:
        case (m.If(condition, then, ()) as guard,) if not _loops(body) and tree.find(then, m.For):
            leave = m.If(m.Unary("!", condition, m.BOOL), (m.Return(),), span=guard.span)
            return (*body[:-1], leave, *_unguarded(then))
    return body


def _loops(body: m.Body) -> list[m.For]:
    return [statement for statement in body if isinstance(statement, m.For)]


def _repeatable(body: m.Body, known: Effects, lent: set[m.Name]) -> list[m.Declare]:
    """Declarations that are cheap, and give the same value whenever they run."""
    changed, found = known.changed(body) | lent, list[m.Declare]()
    resized = {n.arguments[0] for n in known.reached(body) if _is_call(n, "push_back")}

    def is_steady(node: m.Node, only_place: bool = False) -> bool:
        match node:
            case m.Name(name, is_global=is_global):
                is_known = is_global or any(name == d.variable.name for d in found)
                return is_known and (only_place or node not in changed)
            case m.Address(target):
                return is_steady(target, True)
            case m.Builtin("size", (vector,)):
                return vector not in resized
            case m.Element(array, indices):
                if isinstance(array.type, m.Pointer):
                    return only_place and all(map(is_steady, (array, *indices)))
                return is_steady(array, only_place) and all(map(is_steady, indices))
            case m.Field(inner) | m.Lanes(inner):
                return is_steady(inner, only_place)
            case m.Call():
                inside = list(known.reached(node))
                if any(isinstance(n, m.For | m.While) or _is_pointer(n) for n in inside):
                    return False
                if any(isinstance(n, m.Name) and n.is_global and n in changed for n in inside):
                    return False
            case m.Assign() | m.Atomic() | m.Unknown():
                return False
        return all(map(is_steady, tree.children(node)))

    for statement in body:
        if isinstance(statement, m.Declare) and (value := statement.value) is not None:
            variable = statement.variable
            is_alias = variable.is_writable_reference
            is_alias |= isinstance(value.type, m.Array) and kernels.is_place(value)
            is_fixed = kernels.name_of(variable) not in changed or variable.by_reference
            if is_fixed and is_steady(value, is_alias):
                found.append(statement)
    return found


def _is_pointer(node: m.Node) -> bool:
    return isinstance(node, m.Name) and isinstance(node.type, m.Pointer)


def _is_call(node: m.Node, *names: str) -> TypeGuard[m.Builtin]:
    return isinstance(node, m.Builtin) and node.name in names


def _preparations(body: m.Body, known: Effects) -> Iterator[m.Builtin]:
    """Only the host can allocate. It can do so first, if nothing has used the vector by then."""
    earlier: list[m.Node] = []
    for statement in body:
        if not _is_call(statement, "resize", "reserve", "clear", "assign"):
            earlier += known.reached(statement)
        elif statement.arguments[0] not in earlier and m.Return() not in earlier:
            yield statement


def _depths(kernel: description.Kernel, body: m.Body) -> dict[int, int]:
    """How many levels of each top loop are parallel, by the loop's id."""
    loops = _loops(body)
    if not loops:
        if uncounted := [statement for statement in body if isinstance(statement, m.While)]:
            raise refusal(uncounted[0].span, f"this loop's count is not known ahead. {COUNTED}")
        if hidden := tree.find(body, m.For):
            fix = "Move the condition into the control function, or into the loop"
            raise refusal(hidden[0].span, f"this loop is not at the top of its kernel. {fix}")
        return {}
    long = [loop for loop in loops if _count(loop) > SHORT] or [max(loops, key=_count)]
    nests = {id(loop): _nest(loop, kernel.dimensions) for loop in long}
    deepest = max(nests.values(), key=len)
    if len(deepest) < kernel.dimensions:
        name, count = kernel.written_name, len(deepest)
        if isinstance(deepest[-1].body[-1:] and deepest[-1].body[-1], m.While):
            raise refusal(
                deepest[-1].body[-1].span, f"this loop's count is not known ahead. {COUNTED}"
            )
        if name.startswith(f"kernel{kernel.dimensions}D_"):
            reason = (
                f"{name} needs {kernel.dimensions} nested loops, each last in the one around it"
            )
            raise refusal(deepest[-1].span, f"{reason}. Name it kernel{count}D_{kernel.name}")
    return {key: len(nest) for key, nest in nests.items()}


def _count(loop: m.For) -> float:
    start, stop = build.whole(loop.start), build.whole(loop.stop)
    own = float("inf") if start is None or stop is None else abs(stop - start)
    return max([own, *(own * _count(inner) for inner in _loops(loop.body))])


def _nest(loop: m.For, depth: int) -> list[m.For]:
    inner = loop.body[-1] if loop.body and depth > 1 else None
    return [loop, *_nest(inner, depth - 1)] if isinstance(inner, m.For) else [loop]


def _cut(body: m.Body, depths: dict[int, int]) -> Iterator[Stage]:
    for is_parallel, statements in itertools.groupby(body, lambda s: id(s) in depths):
        if is_parallel:
            yield from (Stage("", (loop,), depths[id(loop)]) for loop in statements)
        else:
            yield Stage("", tuple(statements))


def _with_returns(stages: list[Stage]) -> list[Stage]:
    """A `return` ends the later stages too."""
    for stage in stages:
        for loop in stage.loops[:1]:
            if leaving := tree.find(loop, m.Return):
                fix = "Use `continue`, and set a member as a flag if the caller has to know"
                raise refusal(
                    leaving[0].span, f"this `return` would cancel later iterations. {fix}"
                )
        for loop in stage.loops:
            if breaks := list(jumps.own(loop.body, m.Break)):
                fix = "Use `continue`; to find the first match, take the `min` of the counter"
                raise refusal(breaks[0].span, f"this `break` would cancel later iterations. {fix}")
    first = next((k for k, s in enumerate(stages[:-1]) if tree.find(s.body, m.Return)), None)
    if first is None:
        return stages
    stop, go = (m.Assign(RUNNING, m.Constant(value, m.BOOL), m.BOOL) for value in (0, 1))
    check = m.If(m.Unary("!", RUNNING, m.BOOL), (m.Return(),))
    flagged = stages[:first]
    for place, stage in enumerate(stages[first:], first):
        body = stage.body
        if place < len(stages) - 1 and tree.find(body, m.Return):
            body = (stop, *body, go)
        head = m.Declare(m.Variable(RUNNING.name, m.BOOL)) if place == first else check
        flagged.append(dataclasses.replace(stage, body=(head, *body)))
    return flagged


def _hand_on(stages: list[Stage], names: build.Names) -> tuple[list[Stage], tuple[m.Name, ...]]:
    """A variable whose value outlives a stage goes to memory. Other stages declare their own."""
    bodies, scratch = [list(stage.body) for stage in stages], []
    for first, stage in enumerate(stages):
        for declare in (s for s in stage.body if isinstance(s, m.Declare)):
            variable, name = declare.variable, kernels.name_of(declare.variable)
            later = range(first + 1, len(stages))
            uses = [use for k in later if (use := effects.reads_first(stages[k].body, name))]
            if not uses:
                for k in later:
                    if name in tree.walk(stages[k].body):
                        bodies[k].insert(
                            0, m.Declare(dataclasses.replace(variable, is_const=False))
                        )
                if _is_dead(declare, bodies[first]):
                    bodies[first].remove(declare)
                continue
            _check_can_last(variable, uses[0], stages)
            scratch.append(m.Name(names.unique(written_name(name.name)), name.type, is_global=True))
            start = [m.Assign(name, v, name.type, span=declare.span) for v in [declare.value] if v]
            place = bodies[first].index(declare)
            bodies[first][place : place + 1] = start
            bodies = [list(kernels.replaced(tuple(body), {name: scratch[-1]})) for body in bodies]
    made = (dataclasses.replace(s, body=tuple(b)) for s, b in zip(stages, bodies, strict=True))
    return [stage for stage in made if stage.body], tuple(scratch)


def _is_dead(declare: m.Declare, body: list[m.Statement]) -> bool:
    is_used = kernels.name_of(declare.variable) in tree.walk(tuple(body))
    return not is_used and not any(isinstance(n, m.Assign | m.Call) for n in tree.walk(declare))


def _check_can_last(variable: m.Variable, use: m.Node, stages: list[Stage]) -> None:
    name = written_name(variable.name)
    if isinstance(variable.type, m.Pointer) or variable.is_writable_reference:
        reason = f"the address in {name} changes, or depends on data, outside this iteration"
        raise refusal(use.span, f"{reason}. Keep an index, and compute it from the loop's counter")
    if any(loop.variable.name == variable.name for stage in stages for loop in stage.loops):
        reason = f"{name} counts a parallel loop, so it has no one value outside it"
        raise refusal(use.span, f"{reason}. Declare and start it in the `for` itself")


def _with_constants(stage: Stage, repeated: list[m.Declare]) -> Stage:
    """Each goes before its first use, and so after any test that it may rely on."""
    body = list(stage.body)
    for declare in reversed(repeated):
        name = kernels.name_of(declare.variable)
        uses = [place for place, statement in enumerate(body) if name in tree.walk(statement)]
        if uses:
            body.insert(uses[0], declare)
    return dataclasses.replace(stage, body=tuple(body))


def _named(stages: list[Stage]) -> Iterator[Stage]:
    names, has_loop = build.Names(), any(stage.depth for stage in stages)
    for place, stage in enumerate(stages):
        serial = "after_loop" if place else "before_loop" if has_loop else "on_one_thread"
        name = names.unique("parallel_loop" if stage.depth else serial)
        yield dataclasses.replace(stage, name=name.replace("__", "_"))
