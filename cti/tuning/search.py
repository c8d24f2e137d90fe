"""Searchers, which are asked and told and own no loop, and the spaces that they search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from cti.codelet import space
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.errors import InputError
from cti.execution.backend import Device
from cti.tuning import parameters
from cti.tuning.recipe import Cookbook, Recipe
from cti.tuning.technique import Choice


@dataclass(frozen=True)
class Space:
    """The configurations to choose from, by position. The first is the one to beat."""

    configurations: Sequence[Choice]
    recipes: Sequence[Recipe] | None = None
    """Each one's recipe, where that is more than setting the codelet's parameters."""

    @classmethod
    def of(
        cls, codelet: Codelet, device: Device, cookbook: Cookbook, threads: bool = False
    ) -> "Space":
        """The codelet's parameters or, where it has none, compilers, flags and launch shapes."""
        if not codelet.parameters:
            found = [
                cookbook.cook(codelet, Recipe()),
                *cookbook.candidates(codelet, device, threads),
            ]
            return cls([c.parameters for c in found], [c.recipe for c in found])
        try:
            return cls(list(space.configurations(codelet.manifest.tuning, codelet.manifest.sizes)))
        except ExpressionError as error:
            raise InputError(f"{codelet.name}: codelet.toml: [tuning]: {error}") from None

    def __len__(self) -> int:
        return len(self.configurations)

    def recipe(self, position: int, cookbook: Cookbook) -> Recipe:
        if self.recipes is not None:
            return self.recipes[position]
        choice = self.configurations[position]
        return cookbook.recipe(parameters.NAME, choice) if position else Recipe()


class Search(Protocol):
    """One search in progress."""

    def ask(self) -> int | None:
        """A position that it has been neither asked for nor told of; None when it has no more."""

    def tell(self, position: int, seconds: float | None) -> None:
        """A result, None for a failure. It may be one that was never asked for."""


class Searcher(Protocol):
    def start(self, space: Space, seed: int) -> Search:
        """The same seed and results must give the same questions: that is how a search resumes."""


class InOrder:
    """A search whose order is settled beforehand."""

    def __init__(self, positions: Sequence[int]) -> None:
        self._remaining = iter(positions)
        self._told: set[int] = set()

    def ask(self) -> int | None:
        return next((position for position in self._remaining if position not in self._told), None)

    def tell(self, position: int, seconds: float | None) -> None:
        self._told.add(position)
