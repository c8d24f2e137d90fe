"""Making expressions that the source implies, with constants folded."""

import operator
from collections.abc import Callable, Iterable, Sequence

from cti.source import model as m
from cti.source import tree

ZERO, ONE = m.Constant(0, m.INT32), m.Constant(1, m.INT32)
TRUE = m.Constant(1, m.BOOL)
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
FOLDS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
}


class Names:
    """Hands out names that differ from all that it gave before."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts: dict[str, int] = {}

    def unique(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._counts[wanted] = count = self._counts.get(wanted, 1) + 1
            name = f"{wanted}__{count}"
        self._taken.add(name)
        return name


def is_integer(of: m.Type) -> bool:
    return isinstance(of, m.Number) and not of.is_float and of.lanes == 1


def whole(expression: m.Expression | None) -> int | None:
    """The value of an expression of integer constants."""
    match expression:
        case m.Constant(int(value)):
            return value
        case m.Cast(operand, to) if is_integer(to):
            return whole(operand)
        case m.Unary("-", operand) if (inner := whole(operand)) is not None:
            return -inner
        case m.Binary(symbol, left, right) if symbol in FOLDS:
            a, b = whole(left), whole(right)
            if a is not None and b is not None and (symbol, b) != ("/", 0):
                return FOLDS[symbol](a, b)
    return None


def cast(value: m.Expression, to: m.Type) -> m.Expression:
    if value.type == to:
        return value
    if isinstance(value, m.Constant) and isinstance(to, m.Number) and to.lanes == 1:
        small = isinstance(value.value, int) and 0 <= value.value < 1 << 24
        if small and to.name in ("float32", "float64"):
            return m.Constant(float(value.value), to, span=value.span)
        if small and to.name.endswith(("int32", "int64")):
            return m.Constant(value.value, to, span=value.span)
    return m.Cast(value, to, span=value.span)


def negated(value: m.Expression) -> m.Expression:
    if isinstance(value, m.Constant) and not str(getattr(value.type, "name", "")).startswith("u"):
        return m.Constant(-value.value, value.type, span=value.span)
    return m.Unary("-", value, value.type, span=value.span)


def integer(symbol: str, left: m.Expression, right: m.Expression) -> m.Expression:
    """Arithmetic on indices and extents."""
    wide = m.INT32 if left.type == right.type == m.INT32 else m.INT64
    result = m.Binary(symbol, cast(left, wide), cast(right, wide), wide, span=left.span)
    if (value := whole(result)) is not None:
        return m.Constant(value, wide, span=left.span)
    if whole(right) == (0 if symbol in "+-" else 1):
        return left
    if (symbol, whole(left)) in (("+", 0), ("*", 1)):
        return right
    if symbol in "+-" and isinstance(left, m.Binary) and left.operator in ("+", "-"):
        first, second = whole(left.right), whole(right)
        if first is not None and second is not None:
            total = FOLDS[symbol](FOLDS[left.operator](0, first), second)
            return integer("-" if total < 0 else "+", left.left, m.Constant(abs(total), wide))
    return result


def joined(symbol: str, parts: Iterable[m.Expression]) -> m.Expression:
    """`a && b && c`, or the same with `||` or the comma."""
    result, *rest = parts
    for part in rest:
        result = m.Binary(symbol, result, part, part.type if symbol == "," else m.BOOL)
    return result


def chained(links: Sequence[m.If], last: m.Body) -> m.Body:
    """`if … else if … else last`."""
    for link in reversed(links):
        last = (m.If(link.condition, link.then, last, span=link.span),)
    return last


def element(array: m.Expression, *indices: m.Expression) -> m.Expression:
    """`array[i][j]`, as one node even if `array` is a row."""
    of = array.type
    for _ in indices:
        match of:
            case m.Pointer(inner) | m.Array(inner, (_,)):
                of = inner
            case m.Array(inner, (_, *rest), order):
                of = m.Array(inner, tuple(rest), order)
            case _:
                return m.Unknown("an index on something that is no array", parts=(array, *indices))
    if isinstance(array, m.Element):
        return m.Element(array.array, (*array.indices, *indices), of)
    return m.Element(array, indices, of)


def parts_of(of: m.Type) -> list[m.Type]:
    """The types of its items, in storage order."""
    match of:
        case m.Record(_, fields):
            return [held for _, held in fields]
        case m.Array(element, (m.Dimension(m.Constant(int(count))), *rest)):
            return [m.Array(element, tuple(rest)) if rest else element] * count
        case m.Number(name, lanes) if lanes > 1:
            return [m.Number(name)] * lanes
    return []


def dereference(pointer: m.Expression) -> m.Expression:
    match pointer:
        case m.Address(target):
            return target
        case m.Binary("+", base, offset) if isinstance(base.type, m.Pointer | m.Array):
            return element(base, offset)
    return element(pointer, ZERO)


def placed(root: tree.T, span: m.Span) -> tree.T:
    """Gives `span` to the nodes that have none."""

    def place(node: m.Node) -> m.Node:
        return node if node.span.file else tree.at(node, span)

    return tree.transform(root, place)
