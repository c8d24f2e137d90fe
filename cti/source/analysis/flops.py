"""The floating-point operations that one node stands for, apart from the nodes inside it."""

from typing import Literal

from cti.source import builtins, tree
from cti.source import model as m

Kind = Literal["add", "multiply", "divide", "math"]
"""`divide` takes in square roots, and `add` such cheap calls as `fabs` and `fmax`."""

OPERATORS: dict[str | None, Kind] = {"+": "add", "-": "add", "*": "multiply", "/": "divide"}


def flops(node: m.Node) -> dict[Kind, int]:
    """In real operations, for all lanes. Signs, comparisons and conversions are none."""
    match node:
        case m.Binary(operator, left, right) | m.Assign(left, right, _, operator) if (
            operator in OPERATORS
        ):
            return _arithmetic(OPERATORS[operator], left, right)
        case m.Atomic("add" | "sub" | "min" | "max") if is_float(node.type):
            return {"add": 1}
        case m.Builtin(name, (first, *_)) if is_float(node.type):
            return _call(name, lanes(node.type), lanes(first.type))
    return {}


def is_float(of: m.Type) -> bool:
    return isinstance(of, m.Number) and of.is_float


def is_complex(of: m.Type) -> bool:
    return isinstance(of, m.Number) and of.name.startswith("complex")


def lanes(of: m.Type) -> int:
    return of.lanes if isinstance(of, m.Number) else 1


def _arithmetic(kind: Kind, left: m.Expression, right: m.Expression) -> dict[Kind, int]:
    if not (is_float(left.type) or is_float(right.type)):
        return {}
    # A real number that was widened to meet a complex one has no imaginary part to work on.
    complexes = [is_complex(x.type) and is_complex(tree.uncast(x).type) for x in (left, right)]
    match kind, complexes:
        case "add", [True, True]:
            return {"add": 2}
        case "multiply", [True, True]:
            return {"multiply": 4, "add": 2}
        case "divide", [True, True]:
            return {"multiply": 6, "add": 3, "divide": 2}
        case "divide", [False, True]:
            return {"multiply": 4, "add": 1, "divide": 2}
        case "multiply" | "divide", _ if any(complexes):
            return {kind: 2}
    return {kind: max(lanes(left.type), lanes(right.type))}


def _call(name: str, results: int, inputs: int) -> dict[Kind, int]:
    match name:
        case "sqrt" | "rsqrt":
            return {"divide": results}
        case "fma":
            return {"multiply": results, "add": results}
        case "mix":
            return {"multiply": results, "add": 2 * results}
        case "norm":
            return {"multiply": 2, "add": 1}
        case "cross":
            return {"multiply": 6, "add": 3}
        case "dot":
            return {"multiply": inputs, "add": inputs - 1}
        case "length":
            return {"multiply": inputs, "add": inputs - 1, "divide": 1}
        case "distance":
            return {"multiply": inputs, "add": 2 * inputs - 1, "divide": 1}
        case "normalize":
            return {"multiply": inputs, "add": inputs - 1, "divide": 1 + inputs}
        case _ if name in builtins.MATH or name in ("arg", "polar"):
            return {"math": results}
    return {"add": results} if name in builtins.SIMPLE else {}
