"""A kernel's work-item functions, as formulas in its launch."""

from collections.abc import Sequence
from dataclasses import dataclass

from cti.source import model as m
from cti.source import tree
from cti.source.draft.bounds import Bounds
from cti.source.polynomial import Polynomial

Extents = Sequence[Polynomial | None]


@dataclass(frozen=True)
class Usage:
    """Which work-item functions a kernel calls, in each dimension."""

    queries: tuple[set[str], ...]

    @staticmethod
    def of(functions: tuple[m.Function, ...]) -> "Usage":
        items = tree.find(functions, m.WorkItem)
        rank = max((item.dimension + 1 for item in items), default=1)
        return Usage(
            tuple({i.query for i in items if i.dimension == d} for d in range(min(rank, 3)))
        )

    def has_groups(self, dimension: int) -> bool:
        return bool(self.queries[dimension] & {"group_id", "local_id"})


def formulas(
    usage: Usage, total: Extents, local: Extents, bounds: Bounds
) -> dict[tuple[str, int], Polynomial]:
    """An extent that is not known yet sets no limit."""
    items: dict[tuple[str, int], Polynomial] = {}
    for place, (count, size) in enumerate(zip(total, local, strict=True)):
        groups = None
        if count and size:
            groups = bounds.ceiling(count, size)
            count = groups * size
        group = bounds.variable(0, groups - 1 if groups else None)
        lane = bounds.variable(0, size - 1 if size else None)
        composed = size and place < len(usage.queries) and usage.has_groups(place)
        found = {
            "group_id": group,
            "local_id": lane,
            "global_id": group * size + lane
            if composed and size
            else bounds.variable(0, count - 1 if count else None),
            "global_size": count or bounds.variable(1),
            "local_size": size or bounds.variable(1),
            "num_groups": groups or bounds.variable(1),
        }
        items |= {(query, place): value for query, value in found.items()}
    return items
