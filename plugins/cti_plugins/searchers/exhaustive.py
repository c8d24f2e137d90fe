"""Exhaustive search."""

from cti.plugin.api import InOrder, Search, Space


class Exhaustive:
    """Every configuration, in the order of the manifest's lists."""

    def start(self, space: Space, seed: int) -> Search:
        return InOrder(range(len(space)))
