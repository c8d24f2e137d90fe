"""From what a person gives to a checked matrix in CSR, on the machine that it will stay on."""

import contextlib
import functools
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from cti import installation
from cti.errors import InputError, UnavailableError
from cti.execution import threads as thread_counts
from cti.sparse import csr, files, survey
from cti.sparse.csr import Csr
from cti.sparse.machine import Cpu, Machine, is_on_gpu, on_host
from cti.sparse.survey import Survey

MAX_THREADS = 4096


def opened(given: Any) -> Any:
    """A sparse matrix of SciPy or of CuPy."""
    matrix = files.read(Path(given)) if isinstance(given, str | os.PathLike) else given
    if not (sparse.issparse(matrix) or (is_on_gpu(matrix) and hasattr(matrix, "tocsr"))):
        raise InputError(
            f"The matrix is a {type(matrix).__name__}. Give a sparse matrix of SciPy or CuPy, "
            "or the path of a Matrix Market or .npz file."
        )
    label = "The matrix" if matrix is given else str(given)
    if len(matrix.shape) != 2:
        raise InputError(f"{label} has the shape {matrix.shape}. Reshape it to two dimensions.")
    if matrix.dtype.kind == "c":
        raise InputError(
            f"{label} has complex values, and CTI's kernels are real. "
            "Make one operator of its real part, and one of its imaginary part."
        )
    csr.require_within_limit(label, matrix.shape[0], matrix.shape[1], matrix.nnz)
    return matrix


def value_type(matrix: Any, wanted: DTypeLike | None) -> np.dtype[Any]:
    """Whole numbers become float64."""
    if wanted is None:
        wanted = matrix.dtype if matrix.dtype.kind == "f" else np.float64
    with contextlib.suppress(TypeError):
        if (wanted := np.dtype(wanted).newbyteorder("=")) in (np.float32, np.float64):
            return wanted
    raise InputError(f'The kernels have no {wanted}. Give dtype="float32" or dtype="float64".')


def machine_for(matrix: Any, device: str | None, threads: int | None) -> Machine:
    word = str(device).lower() if device is not None else "cuda" if is_on_gpu(matrix) else "cpu"
    if threads is not None and not (
        isinstance(threads, int | np.integer) and 1 <= threads <= MAX_THREADS
    ):
        raise InputError(f"{threads!r} is no number of threads. Give 1 to {MAX_THREADS}.")
    if word in ("cpu", "native"):
        return _cpu(int(threads or thread_counts.count()))
    if not (found := re.fullmatch(r"(?:cuda|gpu)(?::(\d{1,4}))?", word)):
        raise InputError(f'Sparse products do not run on "{device}". Use cpu, cuda or cuda:N.')
    try:
        import cupy

        own = matrix.data.device.id if is_on_gpu(matrix) else cupy.cuda.runtime.getDevice()
        return _gpu(int(found[1] or own))
    except ImportError as error:
        raise UnavailableError(f"{word}: {error}. {installation.cuda_advice()}") from None
    except RuntimeError as error:
        raise UnavailableError(f"{word}: {error}. It needs an NVIDIA GPU and its driver.") from None


def taken(matrix: Any, machine: Machine, dtype: np.dtype[Any]) -> tuple[Csr, Survey, bool]:
    """A copy. Also tells whether its values are in the order of `matrix.data`."""
    if matrix.format == "csr":
        copy = _copy(matrix, machine, dtype)
        if (found := survey.of(copy, machine)).is_ordered:
            return copy, found, True
        del copy
    try:
        if matrix.format == "csc" and not is_on_gpu(matrix):
            matrix.check_format(full_check=True)  # SciPy's conversion trusts the indices.
        ordered = matrix.astype(dtype).tocsr()
    except ValueError as error:
        raise InputError(f"The matrix is damaged: {error}. Build it again.") from None
    ordered = ordered.copy() if ordered is matrix else ordered
    if ordered.format == matrix.format:
        ordered.has_canonical_format = ordered.has_sorted_indices = False
    ordered.sum_duplicates()
    copy = _copy(ordered, machine, dtype)
    return copy, survey.of(copy, machine), False


def in_pattern_of(old: Csr, new: Csr) -> Any:
    """`new` with zeros where only `old` has entries. Sums and conversions drop zeros."""
    both = [
        sparse.csr_array(tuple(map(on_host, one.arrays)), one.shape).tocoo() for one in (old, new)
    ]
    places = tuple(np.concatenate([one.coords[axis] for one in both]) for axis in (0, 1))
    return sparse.csr_array(
        (np.append(np.zeros_like(both[0].data), both[1].data), places), old.shape
    )


def _copy(matrix: Any, machine: Machine, dtype: np.dtype[Any]) -> Csr:
    starts, indices = matrix.indptr, matrix.indices
    first, count = (int(on_host(part)[0]) for part in (starts[:1], starts[-1:]))
    is_whole = starts.size == matrix.shape[0] + 1 and first == 0
    if not (is_whole and 0 <= count <= min(indices.size, matrix.data.size)):
        raise InputError("The matrix is damaged: its indptr does not fit it. Build it again.")
    for wide in (part for part in (starts, indices) if part.itemsize > 4 and part.size):
        if not 0 <= int(wide.min()) <= int(wide.max()) <= csr.MAX_COUNT:
            raise InputError("The matrix is damaged: an index is outside it. Build it again.")
    parts = (starts, np.int32), (indices[:count], np.int32), (matrix.data[:count], dtype)
    return Csr(tuple(matrix.shape), *(machine.copy_of(*part) for part in parts))


_cpu = functools.cache(Cpu)


@functools.cache
def _gpu(number: int) -> Machine:
    from cti.sparse.gpu import Gpu

    return Gpu(number)
