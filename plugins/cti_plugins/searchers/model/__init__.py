"""The model-based searcher."""

from cti.plugin.api import Search, Task


class Model:
    """Tries what a model of the results, and of other devices' and sizes', finds most promising."""

    def start(self, task: Task) -> Search:
        from cti_plugins.searchers.model.choosing import Choosing  # SciPy takes time to import.

        return Choosing(task)
