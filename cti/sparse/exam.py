"""A trial of a product: on an x of its own, against sums in double precision."""

import functools
from typing import Any

import numpy as np

from cti.execution.checking import DEFAULT_RTOL
from cti.execution.in_place import Call
from cti.execution.measurement import Status, TrialError
from cti.sparse import chores
from cti.sparse.csr import Csr
from cti.sparse.machine import Machine, on_host

BRIEF_SECONDS, MAX_REPEATS = 1e-4, 50


class Exam:
    """The application's x would not do: a solver's first is all zeros, which any kernel passes."""

    def __init__(self, matrix: Csr, machine: Machine) -> None:
        self._matrix, self._machine, self._repeats = matrix, machine, 1

    def seconds(self, call: Call) -> float:
        """With the making of y. A call too brief for the clock is repeated."""
        x = self._fields["x"]

        def repeated(values: object, queue: object) -> None:
            for _ in range(self._repeats):
                call((x, None), queue)

        seconds = self._machine.timed(repeated, ()) / self._repeats
        if self._machine.language == "c":  # A GPU's would wait for Python's next launch.
            self._repeats = min(max(int(BRIEF_SECONDS / seconds), self._repeats), MAX_REPEATS)
        return seconds

    def check(self, call: Call, trusted: Call) -> float:
        if call is not trusted:
            wrong = self._fields["last_wrong_row"] = self._machine.zeros(1, np.int32)
            self._machine.timed(call, (self._fields["x"], self._fields["y"]))
            chores.run("compare", self._machine, self._matrix.values.dtype, self._fields)
            if row := int(on_host(wrong)[0]):
                raise TrialError(Status.WRONG_OUTPUT, f"y[{row - 1}] is wrong.")
        return self.seconds(trusted)

    def vouches_for(self, call: Call, baseline: Call) -> bool:
        return True  # Its check had data on which nothing can hide.

    @functools.cached_property
    def _fields(self) -> dict[str, Any]:
        """Made in the first trial, which then merely fails if memory is short."""
        (rows, columns), dtype = self._matrix.shape, self._matrix.values.dtype
        zeros, limits = self._machine.zeros, np.finfo(dtype)
        fields = chores.fields_of(self._matrix) | {
            "x": zeros(columns, dtype),
            "y": zeros(rows, dtype),
            "expected": zeros(rows, np.float64),
            "magnitudes": zeros(rows, np.float64),
            "last_wrong_row": zeros(1, np.int32),
            "tolerance": DEFAULT_RTOL[dtype.name],
            "smallest": float(limits.smallest_normal),
            "largest": float(limits.max) / 2,
        }
        for chore in ("draw", "expect", "compare"):  # The last is for spoiling y.
            chores.run(chore, self._machine, dtype, fields)
        return fields
