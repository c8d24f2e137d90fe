"""Places in memory, as a way from a variable that can be named where the test stands."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from cti.source import model as m
from cti.source.polynomial import Polynomial


@dataclass(frozen=True)
class Root:
    name: str
    is_global: bool = False
    is_inner: bool = False
    """Whether the guarded code itself declares or allocates it."""
    has_size: bool = False
    """Whether it is an array whose length `sizeof` knows."""


@dataclass(frozen=True)
class Index:
    value: Polynomial
    follows: bool
    """Whether it goes through a pointer, into another block of memory."""


Step = Index | str
"""Or a field's name."""


@dataclass(frozen=True)
class Place:
    root: Root | None
    """None if it may be anywhere."""
    steps: tuple[Step, ...] = ()

    def then(self, step: Step) -> Place:
        return Place(self.root, (*self.steps, step)) if self.root else self

    def moved(self, by: Polynomial) -> Place:
        if not by:
            return self
        if not (self.steps and isinstance(last := self.steps[-1], Index)):
            return ANYWHERE
        return Place(self.root, (*self.steps[:-1], Index(last.value + by, last.follows)))

    def distance(self, other: Place) -> Polynomial | None:
        """The elements from `other` to it, if both are in one row."""
        if not (self.root and self.indices and self.shape == other.shape):
            return None
        by = self.indices[-1] - other.indices[-1]
        return by if other.moved(by) == self else None

    @property
    def is_inner(self) -> bool:
        return self.root is not None and self.root.is_inner

    @property
    def indices(self) -> list[Polynomial]:
        return [step.value for step in self.steps if isinstance(step, Index)]

    def with_indices(self, indices: list[Polynomial]) -> Place:
        new = iter(indices)
        steps = (
            dataclasses.replace(step, value=next(new)) if isinstance(step, Index) else step
            for step in self.steps
        )
        return Place(self.root, tuple(steps))

    @property
    def shape(self) -> Place:
        """What it shares with the other elements of its array."""
        return self.with_indices([Polynomial()] * len(self.steps))

    @property
    def pointer(self) -> Place | None:
        """Where the last pointer on the way lies. None for a part of the variable itself."""
        hops = [n for n, step in enumerate(self.steps) if isinstance(step, Index) and step.follows]
        return Place(self.root, self.steps[: hops[-1]]) if hops else None

    @property
    def element(self) -> Place:
        """The whole element or variable of which it may be a field."""
        start = len(pointer.steps) if (pointer := self.pointer) else 0
        fields = (n for n, step in enumerate(self.steps) if n >= start and isinstance(step, str))
        return Place(self.root, self.steps[: next(fields, len(self.steps))])


ANYWHERE = Place(None)
Facts = tuple[Polynomial, ...]
"""None of them is negative."""


@dataclass(frozen=True)
class Touch:
    place: Place
    type: m.Type
    writes: bool
    facts: Facts
    is_certain: bool
    """Whether it happens whenever its facts hold."""
    depth: int
    """The loops around it."""
