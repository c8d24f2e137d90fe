"""The search of a codelet without parameters: recipes, and variations of those that do well."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from cti.codelet.codelet import Codelet
from cti.codelet.space import Space
from cti.errors import UnavailableError
from cti.execution.backend import Device
from cti.tuning.recipe import Cookbook, Recipe

RECIPE = "(recipe)"
"""In these spaces, the parameter that holds a configuration's whole recipe."""


@dataclass(frozen=True)
class Stage:
    space: Space
    needed_later: int = 0
    """The most trials that the stages after it could use."""

    def allowance(self, left: int) -> int:
        """Of the budget that is left, up to a third is kept for them."""
        return left - min(self.needed_later, left // 3)


class Plan:
    """`confirmed` are the recipes with a gain so far, the best first."""

    def __init__(
        self,
        codelet: Codelet,
        device: Device,
        cookbook: Cookbook,
        confirmed: Sequence[Recipe] = (),
        *,
        threads: bool = False,
    ) -> None:
        self._codelet, self._cookbook = codelet, cookbook
        found = [cookbook.cook(codelet, Recipe()), *cookbook.candidates(codelet, device, threads)]
        self._main = Space.listing({**c.traits, RECIPE: c.recipe.key} for c in found)
        self._variations: dict[str, list[Recipe]] = {}
        self._known = {candidate.recipe.key for candidate in found}
        self._dropped: set[str] = set()
        self.start = next(filter(self._vary, confirmed), None)
        """The confirmed recipe whose variations come first."""
        self._first = self._around(self.start) if self.start else None
        self._most_variations = max(len(self._vary(candidate.recipe)) for candidate in found)

    @property
    def size(self) -> int:
        """The distinct configurations in the spaces so far."""
        return len(self._known) - len(self._dropped)

    @property
    def most_trials(self) -> int:
        return self.size + self._most_variations

    def stages(self, best_first: Callable[[], Sequence[Recipe]]) -> Iterator[Stage]:
        """Each follows from the results of those before it."""
        if self._first:
            yield Stage(self._first)
        yield Stage(self._main, self._most_variations)
        if self._most_variations:
            best = next(filter(self._vary, best_first()), None)
            if best and not (self._first and best.key in self._first.values[RECIPE]):
                yield Stage(self._around(best))
            yield Stage(self._main)

    def drop(self, recipe: Recipe) -> None:
        """A variation that does not apply after all, or only repeats another's code."""
        self._dropped.add(recipe.key)

    def _vary(self, recipe: Recipe) -> list[Recipe]:
        if recipe.key not in self._variations:
            self._variations[recipe.key] = []
            with contextlib.suppress(UnavailableError):  # Its technique has changed since.
                if found := self._cookbook.variations(self._codelet, recipe):
                    self._cookbook.cook(self._codelet, recipe)
                    self._variations[recipe.key] = found
        return self._variations[recipe.key]

    def _around(self, recipe: Recipe) -> Space:
        recipes = [recipe, *self._vary(recipe)]
        self._known.update(one.key for one in recipes)
        return Space.listing(
            {**{k: v for step in one.steps for k, v in step.choice.items()}, RECIPE: one.key}
            for one in recipes
        )
