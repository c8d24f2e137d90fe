"""Random search."""

import numpy as np

from cti.plugin.api import InOrder, Search, Task
from cti.tuning.search import shuffled


class Random:
    """Configurations in random order, none twice."""

    def start(self, task: Task) -> Search:
        return InOrder(shuffled(task.space, np.random.default_rng(task.seed)))
