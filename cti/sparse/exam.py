"""A trial of a product: on an x of its own, against sums in double precision."""

import numpy as np

from cti.execution.checking import DEFAULT_RTOL
from cti.execution.in_place import Call
from cti.execution.measurement import Status, TrialError
from cti.sparse import chores
from cti.sparse.csr import Csr
from cti.sparse.machine import Machine, on_host

BRIEF_SECONDS, MOST_REPEATS = 1e-4, 50


class Exam:
    """The application's x would not do: a solver's first is all zeros, which any kernel passes."""

    def __init__(self, matrix: Csr, machine: Machine) -> None:
        (rows, columns), dtype = matrix.shape, matrix.values.dtype
        self._machine, self._dtype, self._repeats = machine, dtype, 1
        self._x, self._y = machine.zeros(columns, dtype), machine.zeros(rows, dtype)
        limits = np.finfo(dtype)
        self._fields = chores.fields_of(matrix) | {
            "x": self._x,
            "y": self._y,
            "expected": machine.zeros(rows, np.float64),
            "magnitudes": machine.zeros(rows, np.float64),
            "last_wrong_row": machine.zeros(1, np.int32),
            "tolerance": DEFAULT_RTOL[dtype.name],
            "smallest": float(limits.smallest_normal),
            "largest": float(limits.max) / 2,
        }
        self._run("draw", "expect", "compare")  # That spoils y.

    def seconds(self, call: Call) -> float:
        """With the making of y. A call too brief for the clock is repeated."""

        def repeated(values: object, queue: object) -> None:
            for _ in range(self._repeats):
                call((self._x, None), queue)

        seconds = self._machine.place.timed(repeated, (), None) / self._repeats
        if self._machine.language == "c":  # A GPU's would wait for Python's next launch.
            self._repeats = min(max(int(BRIEF_SECONDS / seconds), self._repeats), MOST_REPEATS)
        return seconds

    def check(self, call: Call, trusted: Call) -> float:
        if call is not trusted:
            wrong = self._fields["last_wrong_row"] = self._machine.zeros(1, np.int32)
            self._machine.place.timed(call, (self._x, self._y), None)  # A refusal is a TrialError.
            self._run("compare")
            if row := int(on_host(wrong)[0]):
                raise TrialError(Status.WRONG_OUTPUT, f"y[{row - 1}] is wrong.")
        return self.seconds(trusted)

    def vouches_for(self, call: Call, baseline: Call) -> bool:
        return True  # Its check had data on which nothing can hide.

    def _run(self, *names: str) -> None:
        for name in names:
            chores.run(name, self._machine, self._dtype, self._fields)
