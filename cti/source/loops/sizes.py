"""What the codelet's own call tells of each function: its sizes, and how often it runs."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops.nest import UNKNOWN_TRIPS
from cti.source.program import Program

OPERATIONS: dict[str, Callable[..., int]] = {
    **build.FOLDS, "/": lambda a, b: build.FOLDS["/"](a, b or 1), "min": min, "max": max,
    ">>": lambda a, b: a >> b % 64, "<<": lambda a, b: a << b % 64,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq,
    "!=": operator.ne, "&&": lambda a, b: bool(a and b), "||": lambda a, b: bool(a or b),
}  # fmt: skip
"""On integers, as in C. Each gives some number for any operands, even where C does not."""
LARGEST = 1 << 64
MAX_DEPTH = 12


@dataclass
class Use:
    values: dict[str, int] = field(default_factory=dict)
    """Of its integers as they start out, and of fields by `.name`, in its busiest call."""
    runs: float = 0


def uses(program: Program, entry_values: Mapping[str, int]) -> dict[str, Use]:
    found: dict[str, Use] = defaultdict(Use)

    def enter(name: str, values: dict[str, int], runs: float, callers: tuple[str, ...]) -> None:
        if name in callers or len(callers) == MAX_DEPTH or runs <= found[name].runs:
            return
        found[name] = Use(values, runs)
        for call, times in _calls(program.functions[name].body, values, 1):
            pairs = zip(program.functions[call.function].parameters, call.arguments, strict=False)
            given = {
                p.name: n for p, argument in pairs if (n := value(argument, values)) is not None
            }
            lasting = {key: n for key, n in values.items() if key[0] == "." or key in everywhere}
            enter(call.function, lasting | given, runs * times, (*callers, name))

    start = dict(entry_values)
    everywhere = {declare.variable.name for declare in program.globals}
    list(_calls(program.globals, start, 1))
    enter(str(program.entry), start, 1, ())
    return found


def value(expression: m.Expression, values: Mapping[str, int]) -> int | None:
    if not (build.is_integer(expression.type) or expression.type == m.BOOL):
        return None
    match expression:
        case m.Constant(number):
            return int(number)
        case m.Name(name):
            return values.get(name)
        case m.Field(_, name):
            return values.get(f".{name}")
        case m.Cast(operand):
            return value(operand, values)
        case m.Unary("-", operand) if (found := value(operand, values)) is not None:
            return -found
        case m.Select(condition, then, otherwise):
            holds = value(condition, values)
            return None if holds is None else value(then if holds else otherwise, values)
        case m.Binary(symbol, left, right) if symbol in OPERATIONS:
            return _applied(symbol, [value(left, values), value(right, values)])
        case m.Builtin(name, operands) if name in OPERATIONS:
            return _applied(name, [value(operand, values) for operand in operands])
    return None


def constant_trips(loop: m.For | m.While) -> int | None:
    """If constants give them."""
    if isinstance(loop, m.While):
        return None
    start, stop, step = map(build.whole, (loop.start, loop.stop, loop.step))
    if start is None or stop is None or not step:
        return None
    beyond = loop.inclusive * (1 if step > 0 else -1)
    return max(-((start - stop - beyond) // step), 0)


def applied(operation: str, *operands: int) -> int:
    """It stops at the largest number of any type, so that a chain of squares stays cheap."""
    return max(-LARGEST, min(int(OPERATIONS[operation](*operands)), LARGEST))


def _applied(operation: str, operands: list[int | None]) -> int | None:
    known = [operand for operand in operands if operand is not None]
    return applied(operation, *known) if len(known) == len(operands) else None


def _calls(body: m.Body, values: dict[str, int], times: float) -> Iterator[tuple[m.Call, float]]:
    """On the way, `values` takes up what is assigned. A counter gets its middle value."""
    for statement in body:
        match statement:
            case m.For(variable, start, stop, step):
                first, last = value(start, values), value(stop, values)
                trips: float = UNKNOWN_TRIPS
                if first is not None and last is not None:
                    trips = max(abs(last - first) / abs(build.whole(step) or 1), 1)
                    values[variable.name] = (first + last) // 2
                yield from _calls(statement.body, values, times * trips)
            case m.While():
                yield from _calls(statement.body, values, times * UNKNOWN_TRIPS)
            case m.If(condition, then, otherwise):
                yield from _calls((condition, *then, *otherwise), values, times)
            case _:
                for name, given in _assigned(statement):
                    if (number := value(given, values)) is not None:
                        values.setdefault(name, number)
                yield from ((call, times) for call in tree.find(statement, m.Call))


def _assigned(statement: m.Statement) -> Iterator[tuple[str, m.Expression]]:
    for node in tree.walk(statement):
        match node:
            case m.Declare(variable, given) if given:
                yield variable.name, given
            case m.Assign(m.Name(name), given, _, None):
                yield name, given
            case m.Assign(m.Field(_, name), given, _, None):
                yield f".{name}", given
            case m.Aggregate(given_items, m.Record(_, fields)):
                yield from zip((f".{name}" for name, _ in fields), given_items, strict=False)
