"""One matrix's course from the vendor's product to the winner's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cti.errors import InputError, did_you_mean
from cti.execution.in_place import Call
from cti.plugin import discovery
from cti.sparse import neighbours
from cti.sparse.csr import Array
from cti.sparse.layout import FORMATS
from cti.sparse.problem import MatrixProblem
from cti.tuner.allowance import USUAL_OVERHEAD, Allowance, require_limits
from cti.tuner.learning import Learning, Shared
from cti.tuner.problem import Settings
from cti.tuning.results import Result

BUDGET = 24
EAGER_NONZEROS = 1_000_000
"""A smaller matrix's product takes so much less than a compiler that its trials have to wait."""


@dataclass(frozen=True)
class Options:
    """Keywords of SparseOperator, under their own names."""

    budget: int
    overhead: float | None
    strategy: str
    history: bool
    formats: Sequence[str]

    def __post_init__(self) -> None:
        require_limits(self.budget, USUAL_OVERHEAD if self.overhead is None else self.overhead)
        discovery.searchers.named(self.strategy)
        for format in (one for one in self.formats if one not in FORMATS):
            advice = did_you_mean(str(format), FORMATS) or f" Choose from {', '.join(FORMATS)}."
            raise InputError(f'There is no format "{format}".{advice}')


class Tuning:
    """It is not for two threads at once, but its `product` is."""

    def __init__(self, problem: MatrixProblem, options: Options) -> None:
        is_small = problem.survey.nonzeros < EAGER_NONZEROS
        self.problem = problem
        self._allowance = Allowance(options.overhead or (USUAL_OVERHEAD if is_small else math.inf))
        notebook = neighbours.notebook(problem.machine.language, is_kept=options.history)
        searcher = discovery.searchers.named(options.strategy)
        shared = Shared(
            notebook, searcher, options.budget, self._allowance, ahead=1, recalls_failures=False
        )
        self._learning: Learning | None = Learning(shared, problem)
        self.recalled = len(self._learning.results)
        """How many of the trials an earlier run made."""
        self.product: Call
        self.best: Settings
        self.results: Sequence[Result]
        self._follow()

    @property
    def is_settled(self) -> bool:
        return self._learning is None

    @property
    def spent_seconds(self) -> float:
        return self._allowance.spent_seconds

    def attend(self, values: Sequence[Array], queue: Any = None) -> Array:
        """A product, and perhaps a trial before it."""
        if self._learning is None:
            return self.product(values, queue)
        y = self._learning.attend(values, queue)
        self._follow()
        return y

    def finish(self) -> None:
        """Makes the remaining trials, whatever they cost."""
        while self._learning is not None and (exam := self.problem.rehearsal()):
            with self._allowance.charged():
                self._learning.try_next(exam)
            self._follow()

    def _follow(self) -> None:
        learning = self._learning
        assert learning is not None
        self.product, self.best, self.results = learning.call, learning.best, learning.results
        if learning.is_settled:
            self._learning = None
            self.problem.settle(self.best)
