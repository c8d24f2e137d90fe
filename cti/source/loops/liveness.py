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
    _Flow(found, {}).before(function.body, Names(), Names())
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


@dataclass(frozen=True)
class _Flow:
    found: dict[m.Span, Live]
    exposed: dict[int, Names]
    """By the id of a loop, what a pass may read before it sets it."""

    def before(self, body: m.Body, live: Names, at_jump: Names) -> Names:
        for statement in reversed(body):
            match statement:
                case m.For(variable, start, stop, step, inner):
                    at_end = live | self._exposed(statement) | _read((stop, step))
                    self.found[statement.span] = Live(self.before(inner, at_end, at_end), live)
                    live = at_end - {variable.name} | _read(start)
                case m.While(condition, inner, advance):
                    live |= self._exposed(statement) | _read((condition, *advance))
                    self.before(inner, live, live)
                case m.If(condition, then, otherwise):
                    branches = (self.before(one, live, at_jump) for one in (then, otherwise))
                    live = _read(condition).union(*branches)
                case m.Break() | m.Continue():
                    live |= at_jump
                case m.Declare(variable, value):
                    live = live - {variable.name} | _read(value or ())
                case m.Assign(m.Name(name), value, _, None):
                    live = self.before((value,), live - {name}, at_jump)
                case _:
                    live |= _read(statement)
        return live

    def _exposed(self, loop: m.For | m.While) -> Names:
        if id(loop) not in self.exposed:
            self.exposed[id(loop)] = _Flow({}, self.exposed).before(loop.body, Names(), Names())
        return self.exposed[id(loop)]


def _read(root: m.Node | tuple[m.Node, ...]) -> Names:
    return Names(name.name for name in tree.find(root, m.Name))
