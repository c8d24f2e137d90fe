"""The class that takes a sparse matrix's place in a program."""

import os
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from cti.errors import InputError
from cti.sparse import intake, report, saving, survey
from cti.sparse.csr import Array, Csr
from cti.sparse.layout import FORMATS
from cti.sparse.machine import is_on_gpu, on_host
from cti.sparse.problem import MatrixProblem
from cti.sparse.report import Report
from cti.sparse.survey import Survey
from cti.sparse.tuning import BUDGET, Options, Tuning
from cti.tuner import outcome
from cti.tuner.definition import words
from cti.tuning.goals import Goal

if TYPE_CHECKING:
    import pandas as pd


class SparseOperator:
    """A copy of a sparse matrix, whose product gets faster as it is used. See docs/spmv.md."""

    ndim = 2
    __array_ufunc__ = None

    def __init__(
        self,
        matrix: "Any | str | os.PathLike[str]",
        *,
        device: str | None = None,
        dtype: DTypeLike | None = None,
        threads: int | None = None,
        formats: str | Sequence[str] = FORMATS,
        budget: int = BUDGET,
        overhead: float | None = None,
        strategy: str = "model",
        remember: bool = True,
    ) -> None:
        self._options = Options(budget, overhead, strategy, remember, words(formats))
        matrix = intake.opened(matrix)
        started = time.perf_counter()
        self.dtype = intake.value_type(matrix, dtype)
        self._machine = intake.machine_for(matrix, device, threads)
        self._where: dict[str, Any] = {"device": device, "threads": threads}
        self._lock = threading.RLock()
        self._relatives: dict[tuple[bool, np.dtype[Any]], SparseOperator] = {}
        with self._machine.current:
            copy, found, self._is_in_order = intake.taken(matrix, self._machine, self.dtype)
            self._start(copy, found)
        self.shape, self.nnz = (found.rows, found.columns), found.nonzeros
        self._usual = (
            self._machine.arrays.ndarray,
            self.dtype,
            self.shape[1:],
            (self.dtype.itemsize,),
        )
        self._set_up_seconds = time.perf_counter() - started

    def __matmul__(self, x: Array) -> Array:
        try:
            is_usual = (type(x), x.dtype, x.shape, x.strides) == self._usual
        except AttributeError:
            is_usual = False
        return self._product(x) if is_usual else self._any_product(x)

    matvec = matmat = dot = __matmul__

    def __rmatmul__(self, x: Array) -> Array:
        return (self.T @ (x if is_on_gpu(x) else np.asarray(x)).T).T

    def rmatvec(self, x: Array) -> Array:
        return self.T @ x

    rmatmat = rmatvec

    @property
    def T(self) -> "SparseOperator":  # noqa: N802
        """A second operator, made on first use, which follows this one's updates."""
        return self._relative(True, self.dtype)

    @property
    def format(self) -> str:
        """Of the product that does the work."""
        return str(self._tuning.best["FORMAT"])

    @property
    def best(self) -> dict[str, Any]:
        return dict(self._tuning.best)

    @property
    def is_settled(self) -> bool:
        return self._tuning.is_settled

    @property
    def table(self) -> "pd.DataFrame":
        return outcome.table(self._tuning.results, Goal())

    @property
    def nbytes(self) -> int:
        """The matrix, in all the formats that are held just now."""
        own = self._tuning.problem.size_bytes
        return own + sum(relative.nbytes for relative in self._relatives.values())

    def tune(self) -> None:
        """Makes the remaining trials now."""
        with self._lock, self._machine.current:
            while not self.is_settled:
                self._tuning.step()

    def update(self, new: Any) -> None:
        """Other values: a matrix with the same pattern, or an array like `tocsr().data`."""
        with self._lock, self._machine.current:
            problem = self._tuning.problem
            if hasattr(new, "tocsr") or isinstance(new, str | os.PathLike):
                matrix, found, _ = intake.taken(intake.opened(new), self._machine, self.dtype)
            else:
                matrix = self._with_values(new if is_on_gpu(new) else np.asarray(new))
                found = survey.of(matrix, self._machine)
            if (matrix.shape, found.nonzeros, found.pattern) != (
                self.shape,
                self.nnz,
                problem.survey.pattern,
            ):
                raise InputError(
                    f"The new matrix, {_size(found)}, has its entries elsewhere than the old one, "
                    f"{_size(problem.survey)}. Make a new operator."
                )
            if problem.survey.is_symmetric and not found.is_symmetric:
                self._start(matrix, found)  # Half of it may not have been stored.
            else:
                problem.refill(matrix)
            for (is_transposed, _), relative in self._relatives.items():
                whole = self._machine.matrix(matrix)
                relative.update(whole.T if is_transposed else whole)

    def tocsr(self) -> Any:
        """A copy: CuPy's on a GPU, and otherwise SciPy's."""
        with self._lock, self._machine.current:
            return self._machine.matrix(self._tuning.problem.matrix).copy()

    def report(self) -> Report:
        """Finishes tuning, and times the winner beside the vendor's kernel and the fixed ones."""
        with self._lock, self._machine.current:
            self.tune()
            return report.of(self._tuning, self._set_up_seconds)

    def save(self, name: str) -> str:
        """Finishes tuning, stores the matrix with its kernel as a codelet, and gives its name."""
        with self._lock, self._machine.current:
            self.tune()
            return saving.save(self._tuning, name)

    def __repr__(self) -> str:
        state = "settled on" if self.is_settled else "tuning, for now in"
        size, where = _size(self._tuning.problem.survey), self._machine.place.name
        return f"<{self.dtype} operator, {size}, on {where}, {state} {self.format}>"

    def _start(self, matrix: Csr, found: Survey) -> None:
        problem = MatrixProblem(matrix, found, self._machine, self._options.formats)
        self._tuning = Tuning(problem, self._options)

    def _product(self, x: Array) -> Array:
        tuning = self._tuning
        with self._machine.current:
            if tuning.is_settled or not self._lock.acquire(blocking=False):
                return tuning.product((x, None), None)
            try:
                return tuning.attend((x, None))
            finally:
                self._lock.release()

    def _any_product(self, x: Any) -> Array:
        """The result is where x is, and of the type that SciPy would give."""
        arrays = self._machine.arrays
        if is_on_gpu(x) and arrays is np:
            raise InputError('x is on a GPU, and the matrix is not. Give it device="cuda".')
        given = x if is_on_gpu(x) else np.asarray(x)
        if hasattr(x, "tocsr") or given.dtype.kind not in "biufc":
            raise InputError(f"x is a {type(x).__name__}. Give a dense array of numbers.")
        if given.ndim not in (1, 2) or given.shape[0] != self.shape[1]:
            raise InputError(
                f"x has the shape {given.shape}, and the matrix has {self.shape[1]:,} columns. "
                "Give a vector of that length, or an array with that many rows."
            )
        real = np.finfo(np.result_type(self.dtype, given.dtype)).dtype
        if real != self.dtype:
            return self._relative(False, intake.value_type(None, real)) @ given
        if given.ndim == 1 and given.dtype.kind != "c":
            with self._machine.current:
                y = self._product(arrays.ascontiguousarray(arrays.asarray(given, real)))
                return y if is_on_gpu(given) else on_host(y)
        shape = (self.shape[0], *given.shape[1:])
        y = (arrays if is_on_gpu(given) else np).empty(shape, np.result_type(real, given.dtype))
        if given.ndim == 1:
            y.real, y.imag = self @ given.real, self @ given.imag
        for column in range(given.shape[1] if given.ndim == 2 else 0):
            y[:, column] = self @ given[:, column]
        return y

    def _relative(self, is_transposed: bool, dtype: np.dtype[Any]) -> "SparseOperator":
        with self._lock:
            if (key := (is_transposed, dtype)) not in self._relatives:
                matrix = self.tocsr().T if is_transposed else self.tocsr()
                options = self._where | vars(self._options)
                self._relatives[key] = SparseOperator(matrix, dtype=dtype, **options)
            return self._relatives[key]

    def _with_values(self, values: Array) -> Csr:
        if not self._is_in_order:
            raise InputError(
                "The matrix was not in CSR with sorted indices, so the order of bare values is "
                "not clear. Give a matrix that holds them."
            )
        if values.shape != (self.nnz,) or values.dtype.kind not in "biuf":
            raise InputError(
                f"The values are {values.dtype}{list(values.shape)}. Give {self.nnz:,} reals."
            )
        old = self._tuning.problem.matrix
        return Csr(old.shape, old.starts, old.indices, self._machine.copy_of(values, self.dtype))


def _size(found: Survey) -> str:
    return f"{found.rows:,} × {found.columns:,} with {found.nonzeros:,} entries"
