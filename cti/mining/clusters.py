"""Clusters of similar codelets, with labels in words, and a map to draw them on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from cti.mining import algorithms, dendrogram
from cti.mining.algorithms import STRAY, Labels, Scores
from cti.mining.dendrogram import Branch
from cti.mining.similarity import Population

if TYPE_CHECKING:
    import pandas as pd

MAX_PLACED = 1000
MAX_FITTED = 2000
"""Linkage's time and memory grow with the square. Other codelets join their nearest's cluster."""
STRAYS = "in no cluster"
TELLING_GAP = 0.4
"""From the mean of all, in standard deviations."""


@dataclass(frozen=True)
class Cluster:
    label: str
    codelets: list[str]
    """The most typical first."""
    representative: str | None
    """The one nearest to its centre. The strays have none."""


@dataclass(frozen=True)
class Clustering:
    clusters: list[Cluster]
    scores: Scores = field(default_factory=Scores)
    tree: Sequence[Branch] = ()
    """The linkage's own; for another algorithm, the average linkage of its clusters' centres."""


def cluster(
    population: Population,
    count: int | None = None,
    algorithm: str = "ward",
    *,
    label_by_features: bool = False,
) -> Clustering:
    """The largest cluster first. Labels are the members' traits, or else like "high flops"."""
    if not population.names:
        return Clustering([])
    whole = _table(population)
    table = whole.sample(MAX_FITTED, random_state=0) if len(whole) > MAX_FITTED else whole
    labels, scores = algorithms.split(table.to_numpy(), algorithm, count)
    clusters: list[Cluster] = []
    labels = labels if table is whole else _spread(labels, table, whole)
    for key in sorted(set(labels), key=lambda key: (key == STRAY, -np.sum(labels == key), key)):
        members = whole[labels == key]
        gaps = ((members - members.mean()) ** 2).sum(axis=1)
        names = list(gaps.sort_values(kind="stable").index)
        if key == STRAY:
            clusters.append(Cluster(STRAYS, names, None))
            continue
        options = _extremes(members) if label_by_features else _traits(population, names)
        taken = {one.label for one in clusters} | {"kernels"}
        label = next((one for one in options if one not in taken), f"{options[0]} like {names[0]}")
        clusters.append(Cluster(label, names, names[0]))
    return Clustering(clusters, scores, _tree(table, whole, clusters, algorithm))


def positions(population: Population) -> dict[str, tuple[float, float]]:
    """Codelets on a plane, between 0 and 1, near those that they resemble. Of many, a sample."""
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import minmax_scale
    from threadpoolctl import threadpool_limits

    if not population.names:
        return {}
    table = _table(population)
    table = table.sample(MAX_PLACED, random_state=0) if len(table) > MAX_PLACED else table
    if len(table.drop_duplicates()) < 4:
        points = np.array([(np.cos(n), np.sin(n)) for n in range(len(table))])
    else:
        table = table.assign(second_axis=0.0) if table.shape[1] == 1 else table
        start = "pca" if (table.nunique() > 1).sum() > 1 else "random"
        embedding = TSNE(init=start, perplexity=min(10, len(table) / 3), random_state=0)
        with threadpool_limits(1):  # On a busy machine, its threads wait for each other.
            points = embedding.fit_transform(table)
    return {
        name: (float(x), float(y))
        for name, (x, y) in zip(table.index, minmax_scale(points), strict=True)
    }


def _table(population: Population) -> "pd.DataFrame":
    """Scaled and weighted features, with the mean where one is unknown."""
    import pandas as pd

    columns = [feature.name for feature in population.weighed]
    table = pd.DataFrame(population.scaled, index=population.names, columns=columns)
    return table.fillna(0).mul(np.sqrt(population.weights))


def _spread(labels: Labels, sample: "pd.DataFrame", whole: "pd.DataFrame") -> Labels:
    from sklearn.metrics import pairwise_distances_argmin

    return np.asarray(labels[pairwise_distances_argmin(whole, sample)])


def _tree(
    fitted: "pd.DataFrame", whole: "pd.DataFrame", clusters: Sequence[Cluster], algorithm: str
) -> list[Branch]:
    if algorithm in algorithms.LINKAGES:
        places = {name: place for place, one in enumerate(clusters) for name in one.codelets}
        leaves = [Branch(name, 1, places[name]) for name in fitted.index]
        return dendrogram.grow(fitted.to_numpy(), leaves, algorithm)
    proper = [one for one in clusters if one.representative]
    centres = np.array([whole.loc[one.codelets].mean() for one in proper])
    leaves = [Branch(one.codelets[0], len(one.codelets), n) for n, one in enumerate(proper)]
    return dendrogram.grow(centres, leaves, "average")


def _traits(population: Population, names: list[str]) -> list[str]:
    return [population.label(names, share=0.6, adjectives=count) for count in (2, 3)]


def _extremes(members: "pd.DataFrame") -> list[str]:
    centre = sorted(members.mean().items(), key=lambda item: -abs(item[1]))
    words = [
        f"{'high' if gap > 0 else 'low'} {str(name).replace('_', ' ')}"
        for name, gap in centre
        if abs(gap) >= TELLING_GAP
    ]
    return [", ".join(sorted(words[:count])) or "middling kernels" for count in (2, 3)]
