"""The index that tells a kernel's work-items apart, and the test that stops those past the end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import sizes
from cti.source.loops.scope import written_name
from cti_plugins.techniques.kernels.kernel import Kernel
from cti_plugins.techniques.outcomes import RefusedError

TYPES = {"int32": "int", "uint32": "unsigned int", "int64": "long", "uint64": "size_t"}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
ARITHMETIC = ("+", "-", "*", "/", ">>", "<<")
WRITTEN_OUT = re.compile(r"\(*\s*(\([\w ]+\)\s*)?(get_global_id|blockIdx|blockDim|threadIdx)\b")


@dataclass(frozen=True)
class Limit:
    """Only items with `index + offset < bound` go on, or with `<=` if it is inclusive."""

    test: m.Binary
    offset: int
    bound: m.Expression
    is_inclusive: bool


@dataclass(frozen=True)
class Items:
    dimension: int
    index: m.Name
    query: m.WorkItem
    definition: m.Statement
    before: m.Body
    """What runs before the guard: values that are worked out, and tests without their bodies."""
    guard: m.If
    limit: Limit
    rest: m.Body
    """All that the guard lets through."""

    @property
    def name(self) -> str:
        return written_name(self.index.name)

    @property
    def returns_early(self) -> bool:
        return _is_exit(self.guard)

    def other_tests(self) -> list[m.Expression]:
        parts = _parts(self.guard.condition, passes=not self.returns_early)
        return [test for test, _ in parts if test is not self.limit.test]


def find(kernel: Kernel, dimension: int, launched: int) -> Items:
    """Raises RefusedError unless items from `launched` on provably do nothing."""
    query = _only_query(kernel, dimension)
    opening = list(_opening(kernel.body))
    steps = [step for step, _, _ in opening]
    place, index, offset = _naming(steps, query)
    changes = kernel.uses.in_body(kernel.function)
    writes = sum(use.name == index.name and use.effect != "read" for use in changes)
    if writes > isinstance(steps[place], m.Assign):
        raise RefusedError(f"it changes `{written_name(index.name)}`")
    for count, (step, guard, rest) in enumerate(opening[place:], place):
        for limit in _limits(guard.condition, index, passes=not _is_exit(guard)) if guard else ():
            bound = _value(kernel, limit.bound, steps[:count])
            most = launched + offset + limit.offset - limit.is_inclusive
            if guard and bound is not None and 0 <= bound <= most:
                before = tuple(steps[:count])
                return Items(dimension, index, query, steps[place], before, guard, limit, rest)
        if tree.find(step, m.Element):
            break
    raise RefusedError(
        f"no test like `{written_name(index.name)} < n`, with an `n` that the launch covers, comes "
        "before all of its work, so it might not ignore the items that rounding up adds"
    )


def _opening(body: m.Body) -> Iterator[tuple[m.Statement, m.If | None, m.Body]]:
    """The definitions and guards that come first, each with all that can follow it."""
    while body:
        step, body, guard = body[0], body[1:], None
        if isinstance(step, m.If) and not step.otherwise and (_is_exit(step) or not body):
            guard, step = step, m.If(step.condition, (), span=step.span)
            body = body if _is_exit(guard) else guard.then
        elif not defines(step):
            return
        inside = tree.walk(tuple(tree.children(step)))
        if any(isinstance(part, m.Assign | m.Atomic | m.Call) for part in inside):
            return
        yield step, guard, body


def _naming(steps: list[m.Statement], query: m.WorkItem) -> tuple[int, m.Name, int]:
    """The step that names the id, the name, and what is added to it."""
    for place, step in enumerate(steps):
        match defines(step):
            case m.Name(_, m.Number(kind, 1)) as index, value if value and kind in TYPES:
                if (shifted := _shift(value))[0] is query:
                    return place, index, shifted[1]
    raise RefusedError(f"it does not start by giving the id at line {query.span.line} a name")


def defines(statement: m.Statement) -> tuple[m.Name, m.Expression | None] | None:
    match statement:
        case m.Declare(variable, value):
            return m.Name(variable.name, variable.type), value
        case m.Assign(m.Name(is_global=False) as name, value, _, None):
            return name, value
    return None


def _only_query(kernel: Kernel, dimension: int) -> m.WorkItem:
    queries = [node for node in kernel.nodes() if isinstance(node, m.WorkItem)]
    for query in queries:
        is_changed = query.query != "global_size" or query.dimension == dimension
        if query.query != "global_id" and is_changed:
            what = query.query.replace("_", " ").replace("num groups", "number of groups")
            raise RefusedError(f"line {query.span.line} asks for the {what}, which would change")
    ids = [query for query in queries if query.dimension == dimension]
    if len(ids) != 1:
        raise RefusedError(
            f"it asks for its id in dimension {dimension} {len(ids)} times, not once"
        )
    text = kernel.texts.get(ids[0].span.file)
    if text is None or not WRITTEN_OUT.match(text.of(ids[0].span)):
        raise RefusedError(f"a macro hides the id at line {ids[0].span.line}")
    return ids[0]


def _is_exit(statement: m.If) -> bool:
    return statement.then == (m.Return(),) and not statement.otherwise


def _shift(expression: m.Expression) -> tuple[m.Expression, int]:
    """`i + 1` as `i` and 1. `i - 1` is left, since without a sign it may wrap around."""
    match expression:
        case m.Cast(operand, m.Number(name)) if name in TYPES:
            return _shift(operand)
        case m.Binary("+", left, right) if (n := build.whole(right)) is not None and n >= 0:
            inner, offset = _shift(left)
            return inner, offset + n
    return expression, 0


def _parts(condition: m.Expression, *, passes: bool) -> Iterator[tuple[m.Expression, bool]]:
    """Tests, each with the outcome that it must have for `condition` to come out as `passes`."""
    match tree.uncast(condition):
        case m.Binary(symbol, left, right) if symbol == ("&&" if passes else "||"):
            yield from (*_parts(left, passes=passes), *_parts(right, passes=passes))
        case m.Unary("!", operand):
            yield from _parts(operand, passes=not passes)
        case test:
            yield test, passes


def _limits(condition: m.Expression, index: m.Name, *, passes: bool) -> Iterator[Limit]:
    for test, holds in _parts(condition, passes=passes):
        if isinstance(test, m.Binary) and test.operator in MIRRORED:
            symbol = test.operator if holds else NEGATED[test.operator]
            near, bound = test.left, test.right
            if symbol.startswith(">"):
                symbol, near, bound = MIRRORED[symbol], bound, near
            if (shifted := _shift(near))[0] == index:
                yield Limit(test, shifted[1], bound, symbol == "<=")
        if tree.find(test, m.Element):
            return  # An item past the end would read memory before a later test stopped it.


def _value(kernel: Kernel, expression: m.Expression, before: list[m.Statement]) -> int | None:
    """In the codelet's call, if it is the same for every work-item and throughout."""
    match expression:
        case m.Constant(int(value)):
            return value
        case m.Cast(operand, m.Number(name)) if name in TYPES:
            return _value(kernel, operand, before)
        case m.Binary(symbol, left, right) if symbol in ARITHMETIC:
            a, b = _value(kernel, left, before), _value(kernel, right, before)
            if a is not None and b is not None and a >= 0 and b >= (symbol == "/"):
                return sizes.applied(symbol, a, b)
        case m.Name(name, of, False) if build.is_integer(of):
            if name in kernel.changed:
                return None
            arguments = kernel.codelet.manifest.passed
            for parameter, argument in zip(kernel.function.parameters, arguments, strict=False):
                if parameter.name == name and not argument.is_array:
                    return int(kernel.codelet.value(argument))
            for place, statement in enumerate(before):
                if (defined := defines(statement)) and defined[0] == expression and defined[1]:
                    return _value(kernel, defined[1], before[:place])
    return None


def launched_in_code(kernel: Kernel) -> str:
    """The number of work-items in dimension 0."""
    return "gridDim.x * blockDim.x" if kernel.is_cuda else "get_global_size(0)"


def scaled(kernel: Kernel, items: Items, factor: int) -> str:
    """The first of a work-item's items, where they are neighbours."""
    span = items.query.span
    written = kernel.text.text[span.start : span.end]
    opens = written.startswith("(") or not kernel.is_cuda
    is_closed = opens and kernel.text.closing(span.start) + 1 == span.end
    return f"{written} * {factor}" if is_closed else f"({written}) * {factor}"
