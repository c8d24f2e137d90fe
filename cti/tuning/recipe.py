"""Recipes, and the cookbook that lists, applies and explains them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Value
from cti.errors import UnavailableError
from cti.execution.backend import Device
from cti.tuning.technique import Advice, Choice, Objecting, Technique, Traits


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
        return json.dumps(self.as_json(), sort_keys=True, separators=(",", ":"))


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
    def assumes(self) -> list[str]:
        return list(dict.fromkeys(words for advice in self.advice for words in advice.assumes))

    @property
    def parameters(self) -> dict[str, Value]:
        """The codelet's own parameters or, where it has none, how it is built and launched."""
        codelet = self.codelet
        if codelet.parameters:
            return dict(codelet.parameters)
        if codelet.manifest.is_native:
            build = {"compiler": str(codelet.compiler), "flags": " ".join(codelet.flags)}
            edits = ", ".join(advice.title for advice in self.advice if advice.edits_source)
            return {**build, "source": edits} if edits else {**build}
        group = "x".join(map(str, codelet.launch()[1] or ("auto",)))
        return {"local": group, "flags": " ".join(codelet.flags)}


class Cookbook:
    def __init__(self, techniques: Mapping[str, Technique]) -> None:
        self._techniques = dict(sorted(techniques.items(), key=lambda t: (t[1].stage or 0, t[0])))

    def recipe(self, technique: str, choice: Choice) -> Recipe:
        return Recipe((Step(technique, self._techniques[technique].version, choice),))

    def cook(self, codelet: Codelet, recipe: Recipe) -> Candidate:
        advice = []
        for step in recipe.steps:
            technique = self._techniques.get(step.technique)
            if technique is None or technique.version != step.version:
                raise UnavailableError(
                    f'The recipe needs version {step.version} of the technique "{step.technique}". '
                    "Install that plugin, or try the hints again."
                )
            advice.append(technique.explain(codelet, step.choice))
            codelet = technique.apply(codelet, step.choice)
        chosen = {step.technique: step.choice for step in recipe.steps}
        traits = {
            trait: value
            for name, technique in self._techniques.items()
            for trait, value in technique.traits(codelet, chosen.get(name)).items()
        }
        advice.sort(key=lambda one: not one.edits_source)
        return Candidate(recipe, codelet, tuple(advice), traits)

    def objections(self, codelet: Codelet) -> list[str]:
        objecting = (t for t in self._techniques.values() if isinstance(t, Objecting))
        return [why for technique in objecting for why in technique.objections(codelet)]

    def candidates(self, codelet: Codelet, device: Device) -> Sequence[Candidate]:
        """Every recipe that applies and changes something, without the baseline."""
        baseline = self.cook(codelet, Recipe())
        combined, alone = [baseline], []
        for name, technique in self._techniques.items():
            starts = [baseline] if technique.stage is None else combined
            extended = [
                self.cook(codelet, Recipe(start.recipe.steps + self.recipe(name, choice).steps))
                for start in starts
                for choice in technique.choices(start.codelet, device)
            ]
            if technique.stage is None:
                alone += extended
            else:
                combined += extended
        distinct: dict[str, Candidate] = {}
        for candidate in (*combined, *alone):
            distinct.setdefault(candidate.codelet.digest, candidate)
        return list(distinct.values())[1:]
