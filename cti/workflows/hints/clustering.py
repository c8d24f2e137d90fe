"""Clusters by a person's choice of features and algorithm, and what helped each."""

import dataclasses
import functools
import inspect
import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User

from cti.errors import InputError, did_you_mean
from cti.mining import algorithms, clusters, scales
from cti.mining.clusters import Cluster, Clustering
from cti.mining.features import Feature, Features
from cti.mining.similarity import Population, nest_name
from cti.plugin import discovery
from cti.repository.facts import Best, Facts
from cti.tuning.recipe import Recipe
from cti.workflows import querying
from cti.workflows.hints import mining
from cti.workflows.querying import codelet_table


@dataclass(frozen=True)
class Choice:
    features: Sequence[str] = ()
    """By default, those that similarity weighs."""
    algorithm: str = "ward"
    count: int | None = None
    device: str = ""
    nests: bool = False


@dataclass(frozen=True)
class Help:
    technique: str
    description: str
    codelets: int
    """How many of the cluster's have it in their best confirmed recipe."""
    speedup: float
    """The median of those whole recipes, not this technique's part in them."""


@dataclass(frozen=True)
class Group(Cluster):
    improved: int
    """How many of its codelets have a confirmed gain."""
    techniques: list[Help]


@dataclass(frozen=True)
class Grouping:
    groups: list[Group]
    clustering: Clustering
    algorithm: str
    population: Population
    left_out: list[str]
    """Those that have none of the chosen features."""

    @property
    def techniques(self) -> list[tuple[str, str]]:
        """The names and descriptions of those that helped any cluster."""
        helps = (one for group in self.groups for one in group.techniques)
        return sorted({(one.technique, one.description) for one in helps if one.description})

    def as_json(self) -> dict[str, Any]:
        return {
            "clusters": [dataclasses.asdict(group) for group in self.groups],
            "algorithm": self.algorithm,
            "features": [feature.name for feature in self.population.weighed],
            **dataclasses.asdict(self.clustering.scores),
            "left_out": self.left_out,
            "dendrogram": [dataclasses.asdict(branch) for branch in self.clustering.tree],
        }


def group(viewer: User | None, choice: Choice) -> Grouping:
    algorithm = algorithms.checked(choice.algorithm, choice.count)
    facts, usual = Facts(viewer, choice.device), mining.population(viewer)
    everyone = population = usual.of_nests() if choice.nests else usual
    if features := sorted(set(querying.listed(choice.features))):
        values = _of_members(everyone) if choice.nests else _of_codelets(facts)
        population = _by_features(values, features)
    found = _clustered(population, choice.count, algorithm, bool(features))
    best = facts.best()
    gains = {one.name: best[key] for key, one in facts.codelets().items() if key in best}
    owners = {}
    if choice.nests:
        owners = {nest_name(n, nest): n for n, one in usual.members.items() for nest in one.nests}
    groups = []
    for one in found.clusters:
        members = dict.fromkeys(owners.get(name, name) for name in one.codelets)
        won = [gains[name] for name in members if name in gains]
        groups.append(Group(one.label, one.codelets, one.representative, len(won), _helps(won)))
    left_out = [name for name in everyone.names if name not in population.members]
    return Grouping(groups, found, algorithm, population, left_out)


@functools.lru_cache(8)
def _clustered(population: Population, count: int | None, algorithm: str, own: bool) -> Clustering:
    """A viewer's usual population is the same object for as long as it holds."""
    return clusters.cluster(population, count, algorithm, label_by_features=own)


def _of_members(population: Population) -> dict[str, Features]:
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for name, member in population.members.items():
        for feature, value in member.features.items():
            found[feature][name] = value
    return dict(found)


def _of_codelets(facts: Facts) -> dict[str, Features]:
    table = codelet_table.codelets(facts)
    known = {name: table.rows[["name", name]].dropna() for name in table.numeric}
    return {name: dict(zip(own["name"], own[name], strict=True)) for name, own in known.items()}


def _by_features(values: Mapping[str, Features], chosen: Sequence[str]) -> Population:
    """Each has the same say. `values` are by feature, then by codelet."""
    members: dict[str, dict[str, float]] = defaultdict(dict)
    for feature in chosen:
        if feature not in values:
            advice = did_you_mean(feature, values) or " `cti query --columns` lists them."
            raise InputError(f'There is no numeric feature "{feature}" to cluster by.{advice}')
        if not (known := values[feature]):
            raise InputError(f'No codelet has a value for "{feature}" yet. `cti profile` one.')
        if scales.spans_decades(feature, known.values()):
            floor = min(value for value in known.values() if value > 0) / 2
            known = {name: math.log(max(value, floor)) for name, value in known.items()}
        for name, value in known.items():
            members[name][feature] = value
    return Population.of(members, [Feature(name, "", weight=1) for name in chosen])


def _helps(gains: Sequence[Best]) -> list[Help]:
    speedups = defaultdict(list)
    for gain in gains:
        for technique in {step.technique for step in Recipe.from_key(gain.recipe).steps}:
            speedups[technique].append(gain.speedup)
    found = (
        Help(name, _described(name), len(own), statistics.median(own))
        for name, own in speedups.items()
    )
    return sorted(found, key=lambda one: (-one.codelets, -one.speedup, one.technique))


def _described(name: str) -> str:
    technique = discovery.techniques.working.get(name)
    summary = inspect.cleandoc(type(technique).__doc__ or "") if technique else ""
    return " ".join(summary.partition("\n\n")[0].split())
