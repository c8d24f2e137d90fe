"""How much tuning an application allows: in trials, and in time."""

import contextlib
import math
import numbers
import time
from collections.abc import Iterator

from cti.errors import InputError

USUAL_OVERHEAD = 0.1
FREE_SECONDS = 0.1


def require_limits(budget: int, overhead: float) -> None:
    if not (isinstance(budget, numbers.Integral) and budget >= 1):
        raise InputError(f"The budget is {budget!r}. Give a whole number of trials, 1 or more.")
    if not (isinstance(overhead, numbers.Real) and overhead > 0):
        raise InputError(
            f"The overhead is {overhead!r}. Give a share above 0, or math.inf for a trial in "
            "each call."
        )


class Allowance:
    """Tuning may take a share of the time that the application has spent on anything else."""

    def __init__(self, share: float) -> None:
        self._share, self.is_endless = share, share == math.inf
        self._started: float | None = None
        self.spent_seconds = 0.0

    def is_left(self) -> bool:
        self._started = self._started or time.perf_counter()
        others = time.perf_counter() - self._started - self.spent_seconds
        return self.is_endless or self.spent_seconds < FREE_SECONDS + self._share * others

    @contextlib.contextmanager
    def charged(self) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.spent_seconds += time.perf_counter() - started
