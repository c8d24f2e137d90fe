"""The statements that fold a term into a place, and may do so in any order."""

from dataclasses import dataclass

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import reductions

LOGICAL = {"||": "|", "&&": "&"}


@dataclass(frozen=True)
class Update:
    operator: str
    """`+`, `*`, `min`, `max`, `&`, `|` or `^`."""
    target: m.Expression
    terms: tuple[m.Expression, ...]
    statement: m.Node

    @property
    def may_skip_terms(self) -> bool:
        """Whether the value so far decides what is evaluated, as in `any = any || f(i)`."""
        return any(
            self.target in tree.walk(node)
            for node in tree.walk(self.statement)
            if isinstance(node, m.If | m.Select)
            or (isinstance(node, m.Binary) and node.operator in LOGICAL)
        )


def of(statement: m.Node) -> Update | None:
    found = reductions.of(statement) or _on_bits(statement)
    if found is None or found.target in tree.walk(found.terms):
        return None
    if found.operator in ("min", "max") and tree.find(found.terms, m.Assign):
        return None
    return Update(found.operator, found.target, found.terms, statement)


def _on_bits(statement: m.Node) -> reductions.Reduction | None:
    """Sums of integers wrap around, so their widths do not matter."""
    if not isinstance(statement, m.Assign) or not build.is_integer(statement.target.type):
        return None
    target, value, symbol = statement.target, statement.value, statement.operator
    if symbol is None:
        if not isinstance(inner := tree.uncast(value), m.Binary):
            return None
        symbol = LOGICAL.get(inner.operator, inner.operator)
        if inner.operator in LOGICAL and (target.type != m.BOOL or tree.find(inner, m.Assign)):
            return None
        if tree.uncast(inner.left) == target:
            value = inner.right
        elif tree.uncast(inner.right) == target and symbol != "-":
            value = inner.left
        else:
            return None
    allowed = ("&", "|") if target.type == m.BOOL else ("+", "-", "*", "&", "|", "^")
    if symbol not in allowed or not build.is_integer(value.type):
        return None
    return reductions.Reduction(symbol.replace("-", "+"), target, (value,))
