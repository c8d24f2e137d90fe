"""Recipes, and the cookbook that lists, applies and explains them."""

import contextlib
import itertools
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Value
from cti.errors import InputError, UnavailableError
from cti.execution import threads as threading
from cti.execution.backend import Device
from cti.tuning import lines
from cti.tuning.technique import (
    Advice,
    Choice,
    Groundwork,
    Objecting,
    Porting,
    Restoring,
    Technique,
    Threading,
    Traits,
    Tunable,
)

CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False)
MIN_PORT_PROMISE = 1.2
STARTS_THREADS = "starts threads"
"""A trait, so that a gain from threads is no evidence for a recipe without them."""


@dataclass(frozen=True)
class Step:
    technique: str
    version: int
    choice: Choice


@dataclass(frozen=True)
class Recipe:
    """Techniques in order. The empty recipe is the baseline."""

    steps: tuple[Step, ...] = ()

    @classmethod
    def from_json(cls, steps: Iterable[Mapping[str, Any]]) -> Self:
        return cls(tuple(Step(**step) for step in steps))

    @classmethod
    def from_key(cls, key: str) -> Self:
        return cls.from_json(json.loads(key))

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {"technique": step.technique, "version": step.version, "choice": dict(step.choice)}
            for step in self.steps
        ]

    @cached_property
    def key(self) -> str:
        return CANONICAL.encode(self.as_json())


@dataclass(frozen=True)
class Candidate:
    """A recipe as it comes out for one codelet."""

    recipe: Recipe
    codelet: Codelet
    """With the recipe applied."""
    advice: tuple[Advice, ...]
    """One for each step, edits to the source first."""
    traits: Traits

    @property
    def title(self) -> str:
        title = ", ".join(advice.title for advice in self.advice) or "baseline"
        return title[0].upper() + title[1:]

    @property
    def exact(self) -> bool:
        return all(advice.exact for advice in self.advice)

    @property
    def threads(self) -> bool:
        """Whether it starts threads that the baseline does not."""
        return STARTS_THREADS in self.traits

    @property
    def assumes(self) -> list[str]:
        return list(dict.fromkeys(words for advice in self.advice for words in advice.assumes))

    @property
    def parameters(self) -> dict[str, Value]:
        """The codelet's own parameters or else how it is built and launched; and the recipe's."""
        varied = {name: value for a in self.advice for name, value in a.parameters.items()}
        return {**self._configuration(), **varied}

    def _configuration(self) -> dict[str, Value]:
        codelet = self.codelet
        if codelet.parameters:
            return dict(codelet.parameters)
        if codelet.manifest.is_native:
            build = {"compiler": str(codelet.compiler), "flags": " ".join(codelet.flags)}
            edits = ", ".join(advice.title for advice in self.advice if advice.edits_source)
            return {**build, "source": edits} if edits else {**build}
        if codelet.manifest.steps:
            return {"flags": " ".join(codelet.flags)}
        group = "x".join(map(str, codelet.launch()[1] or ("auto",)))
        return {"local": group, "flags": " ".join(codelet.flags)}


class Cookbook:
    def __init__(self, techniques: Mapping[str, Technique]) -> None:
        self._techniques = dict(sorted(techniques.items(), key=lambda t: (t[1].stage or 0, t[0])))

    def recipe(self, technique: str, choice: Choice) -> Recipe:
        return Recipe((Step(technique, self._techniques[technique].version, choice),))

    def cook(self, codelet: Codelet, recipe: Recipe) -> Candidate:
        original = codelet
        advice, was_serial = [], not threading.is_threaded(codelet)
        for step in recipe.steps:
            technique = self._technique(step)
            advice.append(
                lines.as_typed(technique.explain(codelet, step.choice), codelet, original)
            )
            codelet = technique.apply(codelet, step.choice)
        chosen = {step.technique: step.choice for step in recipe.steps}
        traits = {
            trait: value
            for name, technique in self._techniques.items()
            for trait, value in technique.traits(codelet, chosen.get(name)).items()
        }
        if any(one.threads for one in advice) or (was_serial and threading.is_threaded(codelet)):
            traits[STARTS_THREADS] = "yes"
        advice.sort(key=lambda one: not one.edits_source)
        return Candidate(recipe, codelet, tuple(advice), traits)

    def recall(self, codelet: Codelet, key: str) -> Candidate:
        """A trial's recipe. One that came from another repository may fit nothing."""
        try:
            candidate = self.cook(codelet, Recipe.from_key(key))
            _ = candidate.title, candidate.parameters, candidate.codelet.digest
        except (LookupError, TypeError, ValueError, ArithmeticError, InputError) as error:
            if isinstance(error, UnavailableError):
                raise
            raise UnavailableError(f"The recipe {key[:200]} does not fit {codelet.name}.") from None
        return candidate

    def objections(self, codelet: Codelet) -> list[str]:
        objecting = (t for t in self._techniques.values() if isinstance(t, Objecting))
        return [why for technique in objecting for why in technique.objections(codelet)]

    def restorations(self, codelet: Codelet, inexact: Candidate) -> list[Candidate]:
        """The recipe with one more step, for one whose output differed in its last bits."""
        return [
            self.cook(codelet, Recipe(inexact.recipe.steps + self.recipe(name, choice).steps))
            for name, technique in self._techniques.items()
            if isinstance(technique, Restoring)
            for choice in technique.restoring_choices(inexact.codelet)
        ]

    def variations(self, codelet: Codelet, recipe: Recipe) -> list[Recipe]:
        """The recipe with other numbers in one of its steps. None of them is applied yet."""
        found: dict[str, Recipe] = {recipe.key: recipe}
        for place, step in enumerate(recipe.steps):
            if isinstance(technique := self._technique(step), Tunable):
                before, after = recipe.steps[:place], recipe.steps[place + 1 :]
                start = self.cook(codelet, Recipe(before)).codelet
                for choice in technique.variations(start, step.choice):
                    varied = Recipe((*before, Step(step.technique, step.version, choice), *after))
                    found.setdefault(varied.key, varied)
        return list(found.values())[1:]

    def candidates(
        self, codelet: Codelet, device: Device, threads: bool = False
    ) -> Sequence[Candidate]:
        """Every recipe that applies and changes something, without the baseline."""
        baseline = self.cook(codelet, Recipe())
        combined = [baseline]
        final: list[Candidate] = []
        for stage, named in itertools.groupby(self._techniques.items(), lambda t: t[1].stage):
            starts = [baseline] if stage is None else list(combined)
            for (name, technique), start in itertools.product(named, starts):
                extended = [
                    self.cook(codelet, Recipe(start.recipe.steps + self.recipe(name, choice).steps))
                    for choice in _choices(technique, start.codelet, device, threads)
                ]
                (final if stage is None else combined).extend(extended)
                if extended and isinstance(technique, Groundwork) and technique.is_groundwork:
                    combined = [other for other in combined if other is not start]
                    final.append(start)
        distinct: dict[str, Candidate] = {}
        for candidate in (baseline, *combined, *final):
            distinct.setdefault(candidate.codelet.digest, candidate)
        return [one for one in list(distinct.values())[1:] if threads or not one.threads]

    @property
    def porters(self) -> dict[str, tuple[str, Porting]]:
        """By target, the technique that ports to it, and its name."""
        found = ((name, t) for name, t in self._techniques.items() if isinstance(t, Porting))
        return {
            target: (name, technique) for name, technique in found for target in technique.targets
        }

    def ports(
        self, codelet: Codelet, device: Device, targets: Collection[object]
    ) -> Iterator[Candidate]:
        """Those to these targets that this machine can build, and that take enough of the work."""
        for target, (name, technique) in self.porters.items():
            with contextlib.suppress(InputError):
                choices = (
                    technique.port_choices(codelet, device, target) if target in targets else ()
                )
                cooked = (self.cook(codelet, self.recipe(name, choice)) for choice in choices)
                yield from (one for one in cooked if one.advice[0].promise >= MIN_PORT_PROMISE)

    def offered(
        self, codelet: Codelet, device: Device, threads: bool, key: str
    ) -> Candidate | None:
        """The recipe with this key, if it may be among the hints."""
        listed = itertools.chain(
            self.candidates(codelet, device, threads), self.ports(codelet, device, self.porters)
        )
        return next((one for one in listed if one.recipe.key == key), None)

    def _technique(self, step: Step) -> Technique:
        technique = self._techniques.get(step.technique)
        if technique is None or technique.version != step.version:
            raise UnavailableError(
                f'The recipe needs version {step.version} of the technique "{step.technique}". '
                "Install that plugin, or try the hints again."
            )
        return technique


def _choices(technique: Technique, codelet: Codelet, device: Device, threads: bool) -> list[Choice]:
    choices = list(technique.choices(codelet, device))
    if threads and isinstance(technique, Threading):
        choices += technique.threaded_choices(codelet, device)
    return choices
