"""Telling the `for` loops that count from those that only look as if they did."""

from collections.abc import Iterator, Mapping

from cti.source import build, tree
from cti.source import model as m

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


def counted(before: m.Body, loop: m.While, functions: Mapping[str, m.Function]) -> m.Body:
    """`before` and `loop`, as a For if it is one."""
    stepping = _step(loop.advance)
    limits = [_limit(part, stepping[0]) for part in _conjuncts(loop.condition)] if stepping else []
    known = [limit for limit in limits if limit]
    if not stepping or known != limits or len({symbol for symbol, _ in known}) != 1:
        return (*before, loop)
    (variable, step), (symbol, stop) = stepping, known[0]
    for _, other in known[1:]:
        both = (build.cast(stop, m.INT64), build.cast(other, m.INT64))
        stop = m.Builtin("min" if "<" in symbol else "max", both, m.INT64, span=stop.span)
    amount = build.whole(step)
    down = amount < 0 if amount is not None else isinstance(step, m.Unary)
    agrees = amount in (1, -1) and len(known) == 1 if symbol == "!=" else down == (">" in symbol)
    changed = set(_changed(loop.body, functions))
    bounds_vary = any(_varies(b, changed | {variable.name}, functions) for b in (stop, step))
    changed |= {one.name for one in tree.find(before, m.Variable) if one.by_reference}
    if not agrees or amount == 0 or variable.name in changed or bounds_vary:
        return (*before, loop)
    before, start = _start(before, variable)
    inclusive = symbol in ("<=", ">=")
    made = m.For(variable, start, stop, step, loop.body, inclusive, loop.pragmas, span=loop.span)
    return (*before, made)


def _step(advance: m.Body) -> tuple[m.Name, m.Expression] | None:
    match advance:
        case (m.Assign(m.Name() as variable, amount, _, "+" | "-" as symbol),):
            pass
        case (
            m.Assign(m.Name() as variable, m.Binary("+" | "-" as symbol, same, amount), _, None),
        ):
            if same != variable:
                return None
        case _:
            return None
    if not build.is_integer(variable.type) or not build.is_integer(amount.type):
        return None
    if amount.type not in (m.INT32, m.INT64):
        amount = build.cast(amount, m.INT64)
    return variable, amount if symbol == "+" else build.negated(amount)


def _conjuncts(condition: m.Expression) -> list[m.Expression]:
    if isinstance(condition, m.Binary) and condition.operator == "&&":
        return _conjuncts(condition.left) + _conjuncts(condition.right)
    return [condition]


def _limit(condition: m.Expression, variable: m.Name) -> tuple[str, m.Expression] | None:
    if not isinstance(condition, m.Binary) or condition.operator not in MIRRORED:
        return None
    symbol, near, far = condition.operator, condition.left, condition.right
    if variable in tree.walk(far):
        symbol, near, far = MIRRORED[symbol], far, near
    match tree.uncast(near):
        case _ if not build.is_integer(far.type):
            return None
        case m.Binary("+", same, offset) if tree.uncast(same) == variable:
            return symbol, build.integer("-", far, offset)
        case same if same == variable:
            return symbol, far
    return None


def _start(before: m.Body, variable: m.Name) -> tuple[m.Body, m.Expression]:
    match before[-1:]:
        case (m.Assign(target, start, _, None),) if target == variable:
            return before[:-1], start
        case (m.Declare(declared, start) as last,) if start and declared.name == variable.name:
            return (*before[:-1], m.Declare(declared, span=last.span)), start
    for place, statement in enumerate(before):
        match statement:  # As in `int i = 0, last = n - 1`.
            case m.Declare(m.Variable(name), m.Constant() as start) if name == variable.name:
                if not tree.find(before[place:], m.Assign):
                    return before, start
    return before, variable


def _changed(body: m.Body, functions: Mapping[str, m.Function]) -> Iterator[str]:
    called = set()
    for node in tree.walk(body):
        places: list[m.Expression] = []
        match node:
            case m.Assign(place) | m.For(place) | m.Address(place) | m.Atomic(_, place):
                places = [place]
            case m.Call(name) if name in functions and (value := _plain_value(node, functions)):
                places = [n.target for n in tree.walk(value) if isinstance(n, m.Address | m.Atomic)]
                places += [] if isinstance(value.type, m.Number) else [value]
            case m.Call(name, arguments) if name in functions:
                pairs = zip(arguments, functions[name].parameters, strict=False)
                places = [
                    argument
                    for argument, parameter in pairs
                    if parameter.is_writable_reference
                    or not (parameter.is_const or isinstance(parameter.type, m.Number))
                ]
                called.add(name)
        yield from (_label(place) for place in places)
    for name in called:
        written = (tree.root_name(a.target) for a in tree.find(functions[name], m.Assign))
        yield from (root.name for root in written if root and root.is_global)


def _plain_value(call: m.Call, functions: Mapping[str, m.Function]) -> m.Expression | None:
    """An accessor changes nothing but what its result leads to."""
    value = tree.inlined(call, functions[call.function])
    if value is None or tree.find(value, m.Unknown):
        return None
    return value if isinstance(value.type, m.Number) or _label(value) else None


def _label(place: m.Expression) -> str:
    """What a store changes. A record's fields count apart, so that `p->n` outlives `p->x[i]`."""
    if isinstance(place, m.Field):
        return f".{place.name}"
    if isinstance(place, m.Element | m.Address):
        return _label(place.array if isinstance(place, m.Element) else place.target)
    root = tree.root_name(place)
    return root.name if root else ""


def _without_size(node: m.Node) -> m.Node:
    """A store to an element leaves a vector's size alone."""
    return build.ZERO if isinstance(node, m.Builtin) and node.name == "size" else node


def _varies(bound: m.Expression, changed: set[str], functions: Mapping[str, m.Function]) -> bool:
    for node in tree.walk(tree.transform(bound, _without_size)):
        match node:
            case m.Name() | m.Field() if _label(node) in changed:
                return True
            case m.Assign() | m.Atomic() | m.Unknown():
                return True
            case m.Call(name):
                body = functions[name].body if name in functions else ()
                if len(body) != 1 or not isinstance(body[0], m.Return) or not body[0].value:
                    return True
                if _varies(body[0].value, changed, {}):
                    return True
    return False
