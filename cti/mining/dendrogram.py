"""The order in which codelets join, as a tree that can be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

from cti.mining.similarity import Floats

MAX_LEAVES = 150
LEAVES_OF_MANY = 60


@dataclass(frozen=True)
class Branch:
    name: str
    """One of its members."""
    size: int
    cluster: int | None
    """Its place in the list of clusters, if all its members are in one."""
    height: float = 0.0
    parts: tuple[int, ...] = ()
    """The places of the two branches that join in it. A leaf has none."""


def grow(points: Floats, leaves: Sequence[Branch], linkage: str) -> list[Branch]:
    """Parts come before their whole, and leaves in the order to draw them.

    Of a large tree only the top is kept, and a leaf then stands for many members.
    """
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import pdist

    if len(leaves) < 2:
        return list(leaves)
    every = list(leaves)
    for first, second, height, _ in hierarchy.linkage(pdist(points), linkage).tolist():
        parts = sorted((int(first), int(second)), key=lambda part: -every[part].size)
        large, small = (every[part] for part in parts)
        cluster = large.cluster if large.cluster == small.cluster else None
        every.append(Branch(large.name, large.size + small.size, cluster, height, tuple(parts)))
    shown = len(leaves) if len(leaves) <= MAX_LEAVES else LEAVES_OF_MANY
    kept: list[Branch] = []

    def keep(place: int) -> int:
        one = every[place]
        if place <= len(every) - shown:
            kept.append(Branch(one.name, one.size, one.cluster))
        else:
            parts = tuple(map(keep, one.parts))
            kept.append(Branch(one.name, one.size, one.cluster, one.height, parts))
        return len(kept) - 1

    keep(len(every) - 1)
    return kept
