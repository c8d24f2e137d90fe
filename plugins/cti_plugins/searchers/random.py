"""Random search."""

import random

from cti.plugin.api import InOrder, Search, Space


class Random:
    """Configurations in random order, none twice."""

    def start(self, space: Space, seed: int) -> Search:
        return InOrder(random.Random(seed).sample(range(len(space)), len(space)))
