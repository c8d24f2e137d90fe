"""Which variables hold a value that may still be read, at the edges of each counted loop."""

from dataclasses import dataclass, replace

from cti.source import build, tree
from cti.source import model as m

Names = frozenset[str]


@dataclass(frozen=True)
class Live:
    entering: Names
    """At the start of an iteration."""
    after: Names


def at_loops(function: m.Function) -> dict[m.Span, Live]:
    """For a function without gotos."""
    found: dict[m.Span, Live] = {}
    _before(function.body, Names(), Names(), found)
    return found


def is_read_after(name: str, statement: m.Statement, function: m.Function) -> bool:
    mark = m.For(m.Name("", m.INT32), build.ZERO, build.ZERO, build.ONE, (), span=m.Span("after"))

    def marked(body: m.Body) -> m.Body:
        return tuple(map(with_mark, body))

    def with_mark(node: m.Statement) -> m.Statement:
        if type(node) is type(statement) and node.span == statement.span:
            return m.If(build.TRUE, (statement, mark))
        if isinstance(node, m.If):
            return replace(node, then=marked(node.then), otherwise=marked(node.otherwise))
        return replace(node, body=marked(node.body)) if isinstance(node, m.For | m.While) else node

    live = at_loops(replace(function, body=marked(function.body))).get(mark.span)
    return live is None or name in live.after


def _before(body: m.Body, live: Names, at_jump: Names, found: dict[m.Span, Live]) -> Names:
    for statement in reversed(body):
        match statement:
            case m.For(variable, start, stop, step, inner):
                again = _before(inner, Names(), Names(), {}) | _read((stop, step))
                at_end = live | again
                found[statement.span] = Live(_before(inner, at_end, at_end, found), live)
                live = at_end - {variable.name} | _read(start)
            case m.While(condition, inner, advance):
                live |= _before(inner, Names(), Names(), {}) | _read((condition, *advance))
                _before(inner, live, live, found)
            case m.If(condition, then, otherwise):
                branches = (_before(branch, live, at_jump, found) for branch in (then, otherwise))
                live = _read(condition).union(*branches)
            case m.Break() | m.Continue():
                live |= at_jump
            case m.Declare(variable, value):
                live = live - {variable.name} | _read(value or ())
            case m.Assign(m.Name(name), value, _, None):
                live = _before((value,), live - {name}, at_jump, found)
            case _:
                live |= _read(statement)
    return live


def _read(root: m.Node | tuple[m.Node, ...]) -> Names:
    return Names(name.name for name in tree.find(root, m.Name))
