"""An integer expression of the model, in the manifest's syntax."""

from cti.source import build, tree
from cti.source import model as m

PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "%": 2}


def text(expression: m.Expression | None, outer: int = 0) -> str | None:
    """None if the manifest cannot say it."""
    if expression is None:
        return None
    if (value := build.whole(expression)) is not None:
        return str(value)
    match tree.uncast(expression):
        case m.Name(name, is_global=False):
            return name
        case m.Binary("+" | "-", left, right) if build.whole(right) == 0:
            return text(left, outer)
        case m.Binary(symbol, left, right) if level := PRECEDENCE.get(symbol):
            a, b = text(left, level), text(right, level + 1)
            written = a and b and f"{a} {symbol.replace('/', '//')} {b}"
            return f"({written})" if written and level < outer else written
        case m.Builtin("min" | "max" as name, (left, right)):
            a, b = text(left), text(right)
            return a and b and f"{name}({a}, {b})"
    return None
