"""The spaces of one search, in turn: recipes, and the variations of those that do well."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from cti.codelet.codelet import Codelet
from cti.errors import UnavailableError
from cti.execution.backend import Device
from cti.tuning.recipe import Cookbook, Recipe
from cti.tuning.search import Space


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
        self._main = Space.of(codelet, device, cookbook, threads)
        self._variations: dict[str, list[Recipe]] = {}
        self._known = {recipe.key for recipe in self._main.recipes or ()}
        self._dropped: set[str] = set()
        self.start = None if codelet.parameters else next(filter(self._vary, confirmed), None)
        """The confirmed recipe whose variations come first."""
        self._first = self._around(self.start) if self.start else None
        self._most_variations = max(map(len, map(self._vary, self._main.recipes or ())), default=0)

    @property
    def size(self) -> int:
        """The distinct configurations in the spaces so far."""
        return max(len(self._main), len(self._known)) - len(self._dropped)

    @property
    def most_trials(self) -> int:
        return self.size + self._most_variations

    def stages(self, fastest_first: Callable[[], Sequence[Recipe]]) -> Iterator[Stage]:
        """Each follows from the results of those before it."""
        if self._first:
            yield Stage(self._first)
        yield Stage(self._main, self._most_variations)
        if self._most_variations:
            fastest = next(filter(self._vary, fastest_first()), None)
            if fastest and fastest not in self._family_of_start():
                yield Stage(self._around(fastest))
            yield Stage(self._main)

    def drop(self, recipe: Recipe) -> None:
        """A variation that does not apply after all, or only repeats another's code."""
        self._dropped.add(recipe.key)

    def _family_of_start(self) -> Sequence[Recipe]:
        return (self._first and self._first.recipes) or ()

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
        choices = [{k: v for step in one.steps for k, v in step.choice.items()} for one in recipes]
        return Space(choices, recipes)
