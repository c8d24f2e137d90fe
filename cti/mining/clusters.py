"""Clusters of similar codelets, with labels in words, and a map to draw them on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cti.mining.similarity import Population

if TYPE_CHECKING:
    import pandas as pd

MOST_CLUSTERS = 12
MOST_PLACED = 1000
MOST_FITTED = 2000
"""Ward's time and memory grow with the square. Other codelets join the nearest cluster."""


@dataclass(frozen=True)
class Cluster:
    label: str
    codelets: list[str]
    """The most typical first."""


@dataclass(frozen=True)
class Clustering:
    clusters: list[Cluster]
    silhouette: float | None = None


def cluster(population: Population, count: int | None = None) -> Clustering:
    """Ward's clusters. Without a count, takes the one with the best silhouette."""
    if not population.names:
        return Clustering([])
    whole = _table(population)
    table = whole.sample(MOST_FITTED, random_state=0) if len(whole) > MOST_FITTED else whole
    distinct = len(table.drop_duplicates())
    # A few large clusters often score best, and tell a person least.
    fewest = max(2, min(round((distinct / 2) ** 0.5), MOST_CLUSTERS))
    counts = (
        [min(count, distinct)] if count else range(fewest, min(MOST_CLUSTERS, distinct - 1) + 1)
    )
    labels, silhouette = max(
        (_split(table, n) for n in counts or [1]), key=lambda split: split[1] or 0
    )
    if table is not whole:
        from sklearn.metrics import pairwise_distances_argmin

        labels = pairwise_distances_argmin(whole, table.groupby(labels).mean())
    clusters: list[Cluster] = []
    for _, members in sorted(whole.groupby(labels), key=lambda group: -len(group[1])):
        names = list(((members - members.mean()) ** 2).sum(axis=1).sort_values().index)
        clusters.append(Cluster(_new_label(population, names, clusters), names))
    return Clustering(clusters, silhouette)


def positions(population: Population) -> dict[str, tuple[float, float]]:
    """Codelets on a plane, between 0 and 1, near those that they resemble. Of many, a sample."""
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import minmax_scale

    if not population.names:
        return {}
    table = _table(population)
    table = table.sample(MOST_PLACED, random_state=0) if len(table) > MOST_PLACED else table
    if len(table.drop_duplicates()) < 4:
        points = np.array([(np.cos(n), np.sin(n)) for n in range(len(table))])
    else:
        points = TSNE(perplexity=min(10, len(table) / 3), random_state=0).fit_transform(table)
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


def _split(table: "pd.DataFrame", count: int) -> tuple[np.ndarray, float | None]:
    from sklearn.cluster import AgglomerativeClustering
    from sklearn.metrics import silhouette_score

    if count == 1:
        return np.zeros(len(table), int), None
    labels = AgglomerativeClustering(count).fit_predict(table)
    if count == len(table):
        return labels, None
    return labels, float(silhouette_score(table, labels))


def _new_label(population: Population, names: list[str], earlier: list[Cluster]) -> str:
    taken = {cluster.label for cluster in earlier} | {"kernels"}
    labels = [population.label(names, share=0.6, adjectives=count) for count in (2, 3)]
    return next((label for label in labels if label not in taken), f"{labels[0]} like {names[0]}")
