"""What is known at one point of the guarded code, on a walk through it."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field

from cti.patching.guards.places import ANYWHERE, Facts, Place
from cti.patching.guards.symbols import Symbols
from cti.source.polynomial import Polynomial

Value = Polynomial | Place | None
"""An integer, the element that a pointer points at, or anything else."""


@dataclass
class State:
    values: dict[str, Value] = field(default_factory=dict)
    """Of the function's own scalars. Those left out are as the test finds them."""
    facts: Facts = ()
    is_certain: bool = True
    """Whether the code gets here whenever the facts hold."""
    depth: int = 0
    is_reached: bool = True

    def copy(self) -> State:
        return dataclasses.replace(self, values=dict(self.values))

    def become(self, other: State) -> None:
        vars(self).update(vars(other))

    def learn(self, facts: Facts, *, is_exact: bool = True) -> None:
        self.facts = tuple(dict.fromkeys((*self.facts, *facts)))
        self.is_certain &= is_exact


def merged(symbols: Symbols, options: list[tuple[Value, Facts]]) -> Value:
    """One value for several, each of which comes with its own facts."""
    values = [value for value, _ in options]
    if all(value == values[0] for value in values):
        return values[0] if values else None
    numbers = tuple((v, facts) for v, facts in options if isinstance(v, Polynomial))
    if len(numbers) == len(options):
        return symbols.either(numbers)
    places = [(v, facts) for v, facts in options if isinstance(v, Place)]
    if len(places) < len(options):
        return None
    if len({place.shape for place, _ in places}) > 1:
        return ANYWHERE
    columns = zip(*([(i, facts) for i in place.indices] for place, facts in places), strict=True)
    return places[0][0].with_indices([symbols.either(column) for column in columns])
