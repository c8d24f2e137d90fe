"""T1's expressions, which may make lists and look into them. They are interpreted too."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from cti.codelet import expressions
from cti.codelet.expressions import ExpressionError, Scope, Value

MAX_VALUES, MAX_CHARACTERS = 10_000, 100_000
WORDS = {"true": True, "false": False}

Lists = Mapping[str, Sequence[Value]]
"""Each parameter's values, and the ProblemSize."""


def listed(text: str) -> list[Value]:
    """Of literals, `range`, `list`, `+` and comprehensions."""
    try:
        return _Lister().values(_tree(text), WORDS)
    except (RecursionError, TypeError, OverflowError) as error:
        raise ExpressionError(f'"{text:.80}" makes no list: {error}.') from None


def scalar(written: object, lists: Lists) -> Value:
    """In the manifest's syntax, with `ProblemSize[0]` and `max(PARAMETER)` worked out."""

    class Resolver(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            match node:
                case ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=int(place))):
                    if 0 <= place < len(lists.get(name, ())):
                        return ast.Constant(lists[name][place])
                case ast.Call(func=ast.Name(id="min" | "max" as end), args=[ast.Name(id=name)]):
                    if name in lists:
                        return ast.Constant(expressions.FUNCTIONS[end](lists[name]))
            return self.generic_visit(node)

    if isinstance(written, int | float):
        return written
    text = ast.unparse(Resolver().visit(_tree(str(written))))
    expression = expressions.parse(text)
    return text if expression.names else expression({})


def _tree(text: str) -> ast.expr:
    if len(text) > MAX_CHARACTERS:
        raise ExpressionError(f"an expression may have {MAX_CHARACTERS:,} characters at most.")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ExpressionError(f'"{text:.80}" is not an expression in Python syntax.') from None


class _Lister:
    def __init__(self) -> None:
        self._made = 0

    def values(self, node: ast.expr, scope: Scope) -> list[Value]:
        found: Sequence[Value]
        match node:
            case ast.List(elts=items) | ast.Tuple(elts=items):
                found = [_value(item, scope) for item in items]
            case ast.BinOp(op=ast.Add()):
                return self.values(node.left, scope) + self.values(node.right, scope)
            case ast.Call(func=ast.Name(id="list" | "tuple"), args=[inner], keywords=[]):
                return self.values(inner, scope)
            case ast.Call(func=ast.Name(id="range"), keywords=[]):
                found = range(*(_value(end, scope) for end in node.args))  # type: ignore[arg-type]
            case ast.ListComp() | ast.GeneratorExp():
                return [_value(node.elt, inner) for inner in self._scopes(node.generators, scope)]
            case _:
                raise ExpressionError(
                    f"`{ast.unparse(node):.80}` makes no list. Use [1, 2], range, list, + and "
                    "comprehensions."
                )
        self._made += len(found) + 1
        if self._made > MAX_VALUES:
            raise ExpressionError(f"a list may take {MAX_VALUES:,} values at most to make.")
        return list(found)

    def _scopes(self, loops: Sequence[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        if not loops:
            yield scope
            return
        for value in self.values(loops[0].iter, scope):
            inner = {**scope, ast.unparse(loops[0].target): value}
            if all(_value(test, inner) for test in loops[0].ifs):
                yield from self._scopes(loops[1:], inner)


def _value(node: ast.expr, scope: Scope) -> Value:
    if not isinstance(value := expressions.evaluate(ast.unparse(node), scope), Value):
        raise ExpressionError(f"`{ast.unparse(node):.80}` is no number, string or boolean.")
    return value
