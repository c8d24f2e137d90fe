"""Pointers that take turns, as the two grids of a time step do. They never meet."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from cti.source import model as m
from cti.source import tree


@dataclass(frozen=True)
class Swap:
    names: frozenset[str]
    statements: tuple[m.Node, ...]


def find(function: m.Function) -> list[Swap]:
    """Those whose pointers are set nowhere else, but for a first value that is fixed."""
    assigned = Counter(
        a.target.name for a in tree.find(function, m.Assign) if isinstance(a.target, m.Name)
    )
    named = Counter(name.name for name in tree.find(function, m.Name))
    unfit = {a.target.name for a in tree.find(function, m.Address) if isinstance(a.target, m.Name)}
    unfit |= {p.name for p in function.parameters if p.by_reference}
    unfit |= {name.name for name in tree.find(function, m.Name) if name.is_global}
    for declare in tree.find(function, m.Declare):
        sources = tree.find(declare.value or (), m.Name)
        is_fixed = not any(assigned[name.name] or name.name in unfit for name in sources)
        if declare.variable.storage != "private" or not is_fixed:
            unfit.add(declare.variable.name)
    found = []
    for body in _bodies(function.body):
        for start in range(len(body)):
            if turn := _turn(body[start:]):
                (spare, *names), statements = turn, body[start : start + len(turn)]
                is_spare = named[spare] == 1 + isinstance(statements[0], m.Assign)
                if is_spare and all(assigned[name] == 1 and name not in unfit for name in names):
                    found.append(Swap(frozenset(names), statements))
    return found


def _turn(statements: tuple[m.Node, ...]) -> list[str] | None:
    """`t = a; a = b; b = t;`, or with more pointers, gives t, a and b."""
    chain: list[str] = []
    for statement in statements:
        match statement:
            case m.Declare(m.Variable(target), value) if value and not chain:
                pass
            case m.Assign(m.Name(target), value, _, None):
                pass
            case _:
                return None
        source = tree.uncast(value)
        if not (isinstance(source, m.Name) and isinstance(source.type, m.Pointer)):
            return None
        if chain and target != chain[-1]:
            return None
        chain = chain or [target]
        if source.name in chain:
            return chain if source.name == chain[0] and len(chain) > 2 else None
        chain.append(source.name)
    return None


def _bodies(body: m.Body) -> Iterator[tuple[m.Node, ...]]:
    yield tuple(part for statement in body for part in _in_sequence(statement))
    for statement in body:
        if isinstance(statement, m.For | m.While):
            yield from _bodies(statement.body)


def _in_sequence(statement: m.Node) -> list[m.Node]:
    if isinstance(statement, m.Binary) and statement.operator == ",":
        return [*_in_sequence(statement.left), *_in_sequence(statement.right)]
    return [statement]
