"""The class that takes a sparse matrix's place in a program."""

import dataclasses
import functools
import os
import threading
import time
import warnings
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from cti.errors import InputError
from cti.sparse import intake, report, saving
from cti.sparse.csr import Array, Csr
from cti.sparse.layout import FORMATS
from cti.sparse.machine import is_on_gpu, on_host
from cti.sparse.problem import MatrixProblem
from cti.sparse.report import Report
from cti.sparse.standing_in import StandingIn, plain
from cti.sparse.survey import Survey
from cti.sparse.tuning import BUDGET, Options, Tuning
from cti.tuner import outcome
from cti.tuner.arguments import words
from cti.tuning.goals import Goal

if TYPE_CHECKING:
    import pandas as pd


TWIN = (
    "x needs float64, so this float32 operator keeps a float64 twin, which tunes apart from it. "
    'Give a float32 x, or make the operator with dtype="float64".'
)


class SparseOperator(StandingIn):
    """A copy of a sparse matrix, whose product gets faster as it is used."""

    __module__ = "cti"  # A pickle then names only what every release keeps.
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
        history: bool = True,
    ) -> None:
        self._options = Options(budget, overhead, strategy, history, words(formats))
        matrix = intake.opened(plain(matrix))
        self._is_array = isinstance(matrix, sparse.sparray)
        started = time.perf_counter()
        self.dtype = intake.value_type(matrix, dtype)
        self._machine = intake.machine_for(matrix, device, threads)
        self._where: dict[str, Any] = {"device": device, "threads": threads}
        self._lock = threading.RLock()
        self._relatives: dict[tuple[bool, np.dtype[Any]], SparseOperator] = {}
        self._transposed_from: weakref.ref[SparseOperator] | None = None
        with self._machine.current:
            copy, found, self._is_in_order = intake.taken(matrix, self._machine, self.dtype)
            self._start(copy, found)
        self.shape, self.nnz = (found.rows, found.columns), found.nonzeros
        like = self._machine.arrays.ndarray, self.dtype, self.shape[1:], (self.dtype.itemsize,)
        self._usual = (*like, copy.values.device)
        """The x that goes to the kernel as it is."""
        self._set_up_seconds = time.perf_counter() - started

    def __matmul__(self, x: Array, /) -> Array:
        try:
            is_usual = (type(x), x.dtype, x.shape, x.strides, x.device) == self._usual
        except AttributeError:
            is_usual = False
        return self._product(x) if is_usual else self._any_product(x)

    matvec = matmat = dot = __matmul__

    def __rmatmul__(self, x: Array) -> Array:
        if hasattr(x, "tocsr"):
            return x @ self.tocsr()
        return (self.T @ (x if is_on_gpu(x) else np.asarray(x)).T).T

    def __mul__(self, other: Any) -> Any:
        return self.tocsr() * plain(other) if self._scales_by(other) else self @ other

    def __rmul__(self, other: Any) -> Any:
        return other * self.tocsr() if self._scales_by(other) else self.__rmatmul__(other)

    def rmatvec(self, x: Array, /) -> Array:
        return self.T @ x

    rmatmat = rmatvec

    @property
    def T(self) -> "SparseOperator":  # noqa: N802
        """A second operator, made on first use, which follows this one's updates."""
        return self._original or self._relative(True, self.dtype)

    def transpose(self) -> "SparseOperator":
        return self.T

    def copy(self) -> "SparseOperator":
        return self._maker(self.dtype)(self.tocsr())

    def __reduce__(self) -> tuple[Any, ...]:
        return self._maker(self.dtype), (self.tocsr(),)

    @property
    def format(self) -> str:
        """Of the product that does the work."""
        return str(self._tuning.best["FORMAT"])

    @property
    def parameters(self) -> dict[str, Any]:
        """The configuration that does the work."""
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
            self._tuning.finish()

    def update(self, new: Any, /) -> None:
        """Other values: a matrix in the same pattern, or an array like the original's `data`."""
        is_matrix = hasattr(new, "tocsr") or isinstance(new, str | os.PathLike)
        if is_matrix and self._original:
            self._original.update(intake.opened(plain(new)).T)
            return
        with self._lock, self._machine.current:
            given = intake.opened(plain(new)) if is_matrix else self._with_values(new)
            self._refill(given)

    def tocsr(self) -> Any:
        """A copy: CuPy's on a GPU, and otherwise SciPy's."""
        with self._lock, self._machine.current:
            copy = self._machine.matrix(self._tuning.problem.matrix).copy()
        return copy if self._is_array or is_on_gpu(copy) else sparse.csr_matrix(copy)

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

    def _scales_by(self, other: Any) -> bool:
        """Of a sparse array, `*` goes by elements. Of an spmatrix or CuPy's, it is the product."""
        return self._is_array or np.isscalar(other) or getattr(other, "ndim", None) == 0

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
        if hasattr(x, "tocsr"):
            return self.tocsr() @ plain(x)
        if is_on_gpu(x) and arrays is np:
            raise InputError('x is on a GPU, and the matrix is not. Give it device="cuda".')
        given = x if is_on_gpu(x) else np.asarray(x)
        if given.dtype.kind not in "biufc" or given.real.itemsize > 8:
            raise InputError(f"x holds {given.dtype}. Give numbers of up to 64 bits.")
        if given.ndim not in (1, 2) or given.shape[0] != self.shape[1]:
            raise InputError(
                f"x has the shape {given.shape}, and the matrix has {self.shape[1]:,} columns. "
                "Give a vector of that length, or an array with that many rows."
            )
        real = np.finfo(np.result_type(self.dtype, given.dtype)).dtype
        if real != self.dtype:
            if (False, real) not in self._relatives:
                warnings.warn(TWIN, stacklevel=3)
            return self._relative(False, real) @ given
        if given.ndim == 1 and given.dtype.kind != "c":
            with self._machine.current:
                y = self._product(arrays.ascontiguousarray(arrays.asarray(given, real)))
                return y if is_on_gpu(given) else on_host(y)
        shape = (self.shape[0], *given.shape[1:])
        y = (arrays if is_on_gpu(given) else np).empty(shape, np.result_type(real, given.dtype))
        if given.ndim == 1:
            y.real, y.imag = self @ given.real, self @ given.imag
        else:
            for column in range(given.shape[1]):
                y[:, column] = self @ given[:, column]
        return y

    def _relative(self, is_transposed: bool, dtype: np.dtype[Any]) -> "SparseOperator":
        with self._lock:
            if (key := (is_transposed, dtype)) not in self._relatives:
                matrix = self.tocsr().T if is_transposed else self.tocsr()
                self._relatives[key] = relative = self._maker(dtype)(matrix)
                relative._transposed_from = weakref.ref(self) if is_transposed else None
            return self._relatives[key]

    @property
    def _original(self) -> "SparseOperator | None":
        return self._transposed_from() if self._transposed_from else None

    def _maker(self, dtype: np.dtype[Any]) -> "functools.partial[SparseOperator]":
        return functools.partial(SparseOperator, dtype=dtype, **self._where, **vars(self._options))

    def _refill(self, given: Any) -> None:
        problem, machine = self._tuning.problem, self._machine
        matrix, found, _ = intake.taken(given, machine, self.dtype)
        if matrix.shape == self.shape and found.nonzeros < self.nnz:
            padded = intake.in_pattern_of(problem.matrix, matrix)
            matrix, found, _ = intake.taken(padded, machine, self.dtype)
        old = problem.survey
        if (matrix.shape, found.nonzeros, found.pattern) != (self.shape, self.nnz, old.pattern):
            raise InputError(
                f"The new matrix has entries where the old one, {_size(old)}, has none, or it has "
                "another shape. Make a new operator."
            )
        if old.is_symmetric and not found.is_symmetric:
            self._start(matrix, found)  # Half of it may not have been stored.
        else:
            problem.refill(matrix, found)
        for (is_transposed, _), relative in self._relatives.items():
            with relative._lock:
                whole = machine.matrix(matrix)
                relative._refill(whole.T if is_transposed else whole)

    def _with_values(self, values: Any) -> Any:
        values = values if is_on_gpu(values) else np.asarray(values)
        if not self._is_in_order:
            raise InputError(
                "The matrix was not in CSR with sorted indices, so the order of bare values is "
                "not clear. Give a matrix that holds them."
            )
        if values.shape != (self.nnz,) or values.dtype.kind not in "biuf":
            raise InputError(
                f"The values are {values.dtype}{list(values.shape)}. Give {self.nnz:,} reals."
            )
        old, values = self._tuning.problem.matrix, self._machine.copy_of(values, self.dtype)
        return self._machine.matrix(dataclasses.replace(old, values=values))


def _size(found: Survey) -> str:
    return f"{found.rows:,} × {found.columns:,} with {found.nonzeros:,} entries"
