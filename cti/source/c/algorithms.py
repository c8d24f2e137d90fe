"""The C++ library's simplest algorithms over pointers, written out as functions of the model."""

from cti.source import build, tree
from cti.source import model as m

COUNT, AT = m.Name("count", m.INT64), m.Name("at", m.INT64)


def expand(
    name: str, arguments: list[m.Expression], span: m.Span
) -> tuple[m.Function, list[m.Expression]] | None:
    """The function that does the call's work, and what to pass it."""
    arguments = [_decayed(argument) for argument in arguments]
    match arguments:
        case [first, count, *rest] if name in ("fill_n", "copy_n"):
            name, count = name.removesuffix("_n"), build.cast(count, m.INT64)
        case [first, last, *rest] if first.type == last.type and not tree.find(first, m.Assign):
            count = m.Binary("-", last, first, m.INT64)
        case _:
            return None
    given = [first, *rest]
    if not _points_to_numbers(first) or not all(
        _points_to_numbers(other) or isinstance(other.type, m.Number) for other in rest
    ):
        return None
    names = [m.Name(f"given{place}", argument.type) for place, argument in enumerate(given)]
    if (work := _work(name, names)) is None:
        return None
    before, step, result = work
    loop = m.For(AT, build.ZERO, COUNT, build.ONE, (step,))
    body = (m.Declare(m.Variable(AT.name, AT.type)), *before, loop, m.Return(result))
    parameters = tuple(m.Variable(each.name, each.type) for each in (COUNT, *names))
    returns = result.type if result else m.VOID
    function = m.Function(name, parameters, returns, build.placed(body, span), span=span)
    return function, [count, *given]


def _work(name: str, given: list[m.Name]) -> tuple[m.Body, m.Statement, m.Expression | None] | None:
    """What comes before the loop, its body, and the result."""
    first, item = given[0], build.element(given[0], AT)
    match name, given:
        case "fill", [_, value]:
            return (), m.Assign(item, build.cast(value, item.type), item.type), None
        case "copy", [_, m.Name(_, m.Pointer(held)) as to]:
            step = m.Assign(build.element(to, AT), build.cast(item, held), held)
            return (), step, m.Binary("+", to, COUNT, to.type)
        case "accumulate" | "reduce", [_, total]:
            return (), m.Assign(total, item, total.type, "+"), total
        case "inner_product", [_, other, total]:
            product = m.Binary("*", item, build.element(other, AT), item.type)
            return (), m.Assign(total, product, total.type, "+"), total
        case "min_element" | "max_element", [_]:
            best = m.Name("best", m.INT64)
            symbol = "<" if name == "min_element" else ">"
            wins = m.Binary(symbol, item, build.element(first, best), m.BOOL)
            start = m.Declare(m.Variable(best.name, best.type), build.cast(build.ZERO, best.type))
            step_on = m.If(wins, (m.Assign(best, AT, best.type),))
            return (start,), step_on, m.Binary("+", first, best, first.type)
    return None


def _decayed(value: m.Expression) -> m.Expression:
    if isinstance(value.type, m.Array):
        first = build.element(value, build.ZERO)
        return m.Address(first, m.Pointer(first.type))
    return value


def _points_to_numbers(value: m.Expression) -> bool:
    return isinstance(value.type, m.Pointer) and isinstance(value.type.target, m.Number)
