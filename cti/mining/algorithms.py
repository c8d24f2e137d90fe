"""The ways to split points into clusters, and scores for a split."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cti.errors import InputError, did_you_mean
from cti.mining.similarity import Floats

Labels = NDArray[np.int_]

LINKAGES = ("ward", "average", "complete", "single")
ALGORITHMS = (*LINKAGES, "kmeans", "hdbscan")
MAX_CLUSTERS = 12
STRAY = -1
"""The label of a point that HDBSCAN puts in no cluster."""


@dataclass(frozen=True)
class Scores:
    """Strays have no part in them. None with one cluster, or with one for each point."""

    silhouette: float | None = None
    """From -1 to 1; higher is better."""
    davies_bouldin: float | None = None
    """From 0; lower is better."""
    calinski_harabasz: float | None = None
    """Higher is better."""


def checked(algorithm: str, count: int | None) -> str:
    """Its name as it is written here."""
    if (name := algorithm.lower().replace("-", "")) not in ALGORITHMS:
        advice = did_you_mean(name, ALGORITHMS) or f" Choose among: {', '.join(ALGORITHMS)}."
        raise InputError(f'There is no clustering algorithm "{algorithm}".{advice}')
    if count is not None and count < 1:
        raise InputError(f"There cannot be {count} clusters. Give a count of 1 or more.")
    if count and name == "hdbscan":
        raise InputError("hdbscan finds the count itself. Leave it out, or take another algorithm.")
    return name


def split(points: Floats, algorithm: str, count: int | None) -> tuple[Labels, Scores]:
    """Without a count, takes the one with the best silhouette."""
    distinct = len(np.unique(points, axis=0))
    # A few large clusters often score best, and tell a person least.
    fewest = max(2, min(round((distinct / 2) ** 0.5), MAX_CLUSTERS))
    counts = [min(count, distinct)] if count else range(fewest, min(MAX_CLUSTERS, distinct - 1) + 1)
    if not counts or max(counts) == 1:
        return np.zeros(len(points), int), Scores()
    splits = [_dense(points)] if algorithm == "hdbscan" else map(_cutter(points, algorithm), counts)
    scored = ((labels, _scores(points, labels)) for labels in splits)
    return max(scored, key=lambda one: one[1].silhouette or 0)


def _cutter(points: Floats, algorithm: str) -> Callable[[int], Labels]:
    from sklearn.cluster import AgglomerativeClustering, KMeans

    if algorithm == "kmeans":
        return lambda count: KMeans(count, n_init=4, random_state=0).fit_predict(points)
    return lambda count: AgglomerativeClustering(count, linkage=algorithm).fit_predict(points)


def _dense(points: Floats) -> Labels:
    from sklearn.cluster import HDBSCAN

    smallest = max(3, len(points) // 100)
    return np.asarray(HDBSCAN(min_cluster_size=smallest, copy=True).fit_predict(points))


def _scores(points: Floats, labels: Labels) -> Scores:
    from sklearn import metrics

    points, labels = points[labels != STRAY], labels[labels != STRAY]
    if not 1 < len(set(labels)) < len(points):
        return Scores()
    return Scores(
        float(metrics.silhouette_score(points, labels)),
        float(metrics.davies_bouldin_score(points, labels)),
        float(metrics.calinski_harabasz_score(points, labels)),
    )
