"""A configuration's constraints as C++, so that it is never chosen at sizes that they forbid."""

import ast
from collections.abc import Iterable, Sequence

from cti.codelet import expressions
from cti.codelet.expressions import ExpressionError, Scope, Value

INFIX = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
FORMS = {
    ast.FloorDiv: "std::floor({} / {})",
    ast.Mod: "modulo({}, {})",
    ast.Pow: "std::pow({}, {})",
    ast.LShift: "({} * std::exp2({}))",
    ast.RShift: "std::floor({} / std::exp2({}))",
    ast.BitAnd: "double((long long){} & (long long){})",
    ast.BitOr: "double((long long){} | (long long){})",
}
COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
FUNCTIONS = {"min": "fmin", "max": "fmax", "abs": "fabs", "int": "trunc"}


def of(constraints: Iterable[str], values: Scope, sizes: Sequence[str]) -> str:
    """Empty if they ask nothing of the sizes, which are `size[0]` and on.

    Raises ExpressionError for one that mixes sizes with text.
    """
    parsed = (expressions.parse(text) for text in constraints)
    trees = [one.tree for one in parsed if one.tree and not one.names.isdisjoint(sizes)]
    return " && ".join(f"bool({_Writer(values, sizes).number(tree)})" for tree in trees)


def number(written: Value, values: Scope, sizes: Sequence[str]) -> str:
    """Likewise, an expression's value."""
    tree = expressions.parse(str(written)).tree
    assert tree is not None
    return _Writer(values, sizes).number(tree)


class _Writer:
    """Doubles hold sizes exactly, and a division by zero does not end the program."""

    def __init__(self, values: Scope, sizes: Sequence[str]) -> None:
        self._values, self._sizes = values, sizes

    def number(self, node: ast.expr) -> str:
        expression = expressions.parse(ast.unparse(node))
        if expression.names.isdisjoint(self._sizes):
            if isinstance(value := expression(self._values), int | float):
                return f"({float(value)!r})" if value < 0 else repr(float(value))
        elif written := self._with_sizes(node):
            return written
        raise ExpressionError(f"`{expression.text}` is no number, and C++ cannot compare it.")

    def _with_sizes(self, node: ast.expr) -> str | None:
        match node:
            case ast.Name(id=name):
                return f"size[{self._sizes.index(name)}]"
            case ast.UnaryOp(op=ast.Not()):
                return f"double({self.number(node.operand)} == 0)"
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                return f"({'-' * isinstance(node.op, ast.USub)}{self.number(node.operand)})"
            case ast.BinOp() if type(node.op) in INFIX.keys() | FORMS.keys():
                form = FORMS.get(type(node.op)) or f"({{}} {INFIX[type(node.op)]} {{}})"
                return form.format(self.number(node.left), self.number(node.right))
            case ast.BoolOp():
                helper = "either" if isinstance(node.op, ast.Or) else "both"
                return self._nested(helper, node.values)
            case ast.IfExp():
                test, then, otherwise = map(self.number, (node.test, node.body, node.orelse))
                return f"({test} != 0 ? {then} : {otherwise})"
            case ast.Compare():
                lefts = [node.left, *node.comparators]
                links = map(self._link, lefts, node.ops, node.comparators)
                return f"double({' && '.join(links)})"
            case ast.Call(func=ast.Name(id=name), args=[ast.List() | ast.Tuple() as listed]):
                return self._nested(f"std::{FUNCTIONS.get(name, name)}", listed.elts)
            case ast.Call(func=ast.Name(id=name), args=[only]):
                return f"std::{FUNCTIONS.get(name, name)}({self.number(only)})"
            case ast.Call(func=ast.Name(id=name)):
                return self._nested(f"std::{FUNCTIONS.get(name, name)}", node.args)
        return None

    def _link(self, left: ast.expr, test: ast.cmpop, right: ast.expr) -> str:
        if type(test) in COMPARISONS:
            return f"{self.number(left)} {COMPARISONS[type(test)]} {self.number(right)}"
        items = getattr(right, "elts", [right])
        found = " || ".join(f"{self.number(left)} == {self.number(item)}" for item in items)
        return f"{'!' * isinstance(test, ast.NotIn)}({found or 'false'})"

    def _nested(self, function: str, operands: Sequence[ast.expr]) -> str:
        first = self.number(operands[0])
        if len(operands) == 1:
            return first
        return f"{function}({first}, {self._nested(function, operands[1:])})"
