"""Where a codelet spends its time: the deepest loops, counted through calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cti.source import model as m
from cti.source import tree
from cti.source.loops import sizes
from cti.source.program import Program

Loop = m.For | m.While
SHORT_TRIPS = 4


@dataclass(frozen=True)
class Site:
    """A statement, with the loops around it in its function, outermost first."""

    statement: m.Statement
    loops: tuple[Loop, ...]

    @cached_property
    def nodes(self) -> list[m.Node]:
        """Those that it works out itself, each before its parts."""
        match self.statement:
            case m.If(condition) | m.While(condition):
                return list(tree.walk(condition))
            case m.For():
                return []
        return list(tree.walk(self.statement))

    @property
    def depth(self) -> int:
        return sum(not 0 < (sizes.constant_trips(loop) or 0) <= SHORT_TRIPS for loop in self.loops)


def statements(program: Program) -> dict[str, list[Site]]:
    """By function, the statements in the deepest loops and in those one level above them."""
    every = {name: list(_sites(f.body, ())) for name, f in program.functions.items()}
    depths: dict[str, int] = {}

    def enter(name: str, depth: int, callers: tuple[str, ...]) -> None:
        if name not in callers and depth > depths.get(name, -1):
            depths[name] = depth
            for site in every[name]:
                for call in (node for node in site.nodes if isinstance(node, m.Call)):
                    enter(call.function, depth + site.depth, (*callers, name))

    if program.entry:
        enter(program.entry, 0, ())
    deepest = max((d + site.depth for name, d in depths.items() for site in every[name]), default=0)
    hot = {
        name: [site for site in every[name] if depth + site.depth >= max(deepest - 1, 1)]
        for name, depth in depths.items()
    }
    return {name: found for name, found in hot.items() if found}


def is_innermost(loop: Loop) -> bool:
    inner = (node for node in tree.walk(loop.body) if isinstance(node, Loop))
    return all(0 < (sizes.constant_trips(one) or 0) <= SHORT_TRIPS for one in inner)


def _sites(body: m.Body, loops: tuple[Loop, ...]) -> Iterator[Site]:
    for statement in body:
        yield Site(statement, loops)
        if isinstance(statement, Loop):
            yield from _sites(statement.body, (*loops, statement))
        elif isinstance(statement, m.If):
            yield from _sites((*statement.then, *statement.otherwise), loops)
