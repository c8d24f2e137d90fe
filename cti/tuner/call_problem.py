"""A kernel's calls at one shape, as a problem for the dynamic tuner."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cti.execution.bench import DEFAULT_TIMEOUT_SECONDS
from cti.execution.in_place import Call, Place
from cti.tuner.definition import Bound
from cti.tuner.notebook import Notebook
from cti.tuner.problem import Guidance, Settings
from cti.tuner.rehearsal import OnCopies
from cti.tuning.results import Result


class CallProblem:
    def __init__(self, bound: Bound, place: Place, arrays: Sequence[int]) -> None:
        self.name, self.shape, self.space = bound.codelet.name, bound.shape, bound.space
        self.place, self._codelet, self._arrays = place, bound.codelet, arrays
        self.compiles_apart = place.compiles_apart
        self.conversions = [
            (n, _converter(value))
            for n, value in enumerate(bound.values)
            if n not in arrays and hasattr(value, "dtype")
        ]

    def compile(self, configuration: Settings) -> None:
        self.place.compile(self._codelet.with_parameters(configuration), DEFAULT_TIMEOUT_SECONDS)

    def bind(self, configuration: Settings) -> Call:
        return self.place.bind(self._codelet.with_parameters(configuration))

    def rehearsal(self, values: Sequence[Any], queue: Any) -> OnCopies | None:
        found = OnCopies(self.place, self._codelet.manifest.passed, self._arrays, values, queue)
        return found if found.is_possible else None

    def guidance(self, notebook: Notebook) -> Guidance:
        return Guidance(notebook.history())

    def is_solved(self, results: Sequence[Result], budget: int) -> bool:
        return False


def _converter(value: Any) -> Callable[[Any], Any]:
    """From what a caller gives to what the first call had."""
    kind, record = value.dtype.type, value.dtype
    if value.shape:
        return lambda given: np.frombuffer(given.tobytes(), record, 1)
    return (lambda given: kind(operator.index(given))) if record.kind in "iu" else kind
