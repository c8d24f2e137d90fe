"""A lowered kernel: what every target has to print, with no decision left to it."""

from dataclasses import dataclass
from typing import Literal

from cti.source import model as m
from cti.source import tree
from cti.source.classes import description

UINT32 = m.Number("uint32")

Role = Literal["value", "size", "pointer", "vector", "variable", "scratch", "count", "capacity"]
"""How the host supplies an argument.

`value` and `size` are copied at the launch. `pointer`, `vector` and `variable` lead to the host's
data, and `scratch` to a local variable that outlives a stage. `count` and `capacity` belong to a
vector that the kernel appends to.
"""


@dataclass(frozen=True)
class Argument:
    name: m.Name
    role: Role
    host: str
    """The C++ variable that it comes from."""
    is_written: bool = False
    count: int = 1
    """The elements of a scratch array."""


@dataclass(frozen=True)
class Accumulator:
    """Each thread's own part of a sum or the like, which is folded into `target` at the end."""

    name: m.Name
    operator: str
    target: m.Expression


@dataclass(frozen=True)
class Stage:
    """Code for one thread or, with a depth, ending in that many nested parallel loops."""

    name: str
    body: m.Body
    depth: int = 0
    accumulators: tuple[Accumulator, ...] = ()
    trips: tuple[m.Expression | None, ...] = ()
    """For each loop, outermost first, where the host can work it out."""

    @property
    def loops(self) -> list[m.For]:
        found, body = [], self.body
        for _ in range(self.depth):
            assert isinstance(body[-1], m.For)
            found.append(body[-1])
            body = body[-1].body
        return found


@dataclass(frozen=True)
class Growth:
    """A vector that the kernel appends to, so many times in an iteration of a stage."""

    host: str
    appends: tuple[tuple[Stage, int], ...]


@dataclass(frozen=True)
class Kernel:
    source: description.Kernel
    span: m.Span
    arguments: tuple[Argument, ...]
    stages: tuple[Stage, ...]
    helpers: tuple[m.Function, ...]
    """Each after those that it calls."""
    constants: tuple[m.Declare, ...]
    preparations: tuple[m.Builtin, ...] = ()
    """Changes to the size of vectors, which the host makes first."""
    growths: tuple[Growth, ...] = ()
    is_aliased: bool = False
    """Whether some launch gives it one array under two names."""
    inner_pointers: frozenset[str] = frozenset()
    """The parameters that some launch may point into the middle of an array."""

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def code(self) -> tuple[m.Node, ...]:
        targets = (each.target for stage in self.stages for each in stage.accumulators)
        statements = (statement for stage in self.stages for statement in stage.body)
        names = (argument.name for argument in self.arguments)
        return (*names, *self.constants, *self.helpers, *statements, *targets)


def is_vector(of: m.Type) -> bool:
    return isinstance(of, m.Array) and of.is_vector


def owner(place: m.Expression) -> m.Name | None:
    """The variable that a place is a part of. There is none if a pointer leads to it."""
    match place:
        case m.Name():
            return place
        case m.Element(inner) | m.Field(inner) | m.Lanes(inner):
            return None if isinstance(inner.type, m.Pointer) else owner(inner)
    return None


def is_place(value: m.Expression) -> bool:
    match value:
        case m.Element(inner) | m.Field(inner) | m.Lanes(inner):
            return isinstance(inner.type, m.Pointer) or is_place(inner)
    return isinstance(value, m.Name)


def replaced(root: tree.T, values: dict[m.Expression, m.Expression]) -> tree.T:
    """With each of the given names or places put in."""

    def change(node: m.Node) -> m.Node:
        if isinstance(node, m.Name | m.Element | m.Field | m.Lanes) and node in values:
            return tree.at(values[node], node.span)
        return node

    return tree.transform(root, change)


def name_of(variable: m.Variable) -> m.Name:
    return m.Name(variable.name, variable.type)
