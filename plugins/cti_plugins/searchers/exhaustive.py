"""Exhaustive search."""

from cti.plugin.api import InOrder, Search, Task


class Exhaustive:
    """Every configuration, in the order of the manifest's lists."""

    def start(self, task: Task) -> Search:
        return InOrder(task.space)
