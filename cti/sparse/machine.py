"""Where a matrix lives: its arrays, the vendor's product, and how fast its memory is."""

import contextlib
import functools
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from cti import host
from cti.execution.in_place import Call, InPlace, Place
from cti.plugin import discovery
from cti.sparse.csr import Array, Csr

COPIES, COPIED_CACHES, ALIGNMENT = 4, 8, 64
MAX_COPIED_BYTES = 512 << 20

_timing = threading.Lock()


class Machine(ABC):
    """A product is a Call that takes x and y, makes a y if that is None, and gives it."""

    language: str
    vendor_name: str
    arrays: Any
    """NumPy or CuPy."""
    threads: int
    """How many run at once."""
    slice_height: int
    """The fewest rows that go through SIMD lanes together."""
    cache_bytes: int
    current: contextlib.AbstractContextManager[Any]
    """Work on its arrays is done in this block."""

    @functools.cached_property
    def place(self) -> Place:
        backend = discovery.backends.named("cuda" if self.language == "cuda" else "native")
        assert isinstance(backend, InPlace)
        return backend.place([self.zeros(1, np.uint8)], None)

    @functools.cached_property
    def bytes_per_second(self) -> float:
        """What a large copy reads and writes."""
        size = min(COPIED_CACHES * self.cache_bytes, MAX_COPIED_BYTES)
        pair = [self.zeros(size, np.uint8) for _ in range(2)]
        rounds = (pair[:: (-1) ** n] for n in range(COPIES))
        return 2 * size / min(self.timed(self._move, one) for one in rounds)

    def timed(self, call: Call, values: Sequence[Any]) -> float:
        """One at a time, whichever operator it is for. It raises TrialError."""
        with _timing:
            return self.place.timed(call, values, None)

    def address(self, array: Array | None) -> int:
        return 0 if array is None else self.place.span(array).start

    @abstractmethod
    def zeros(self, count: int, dtype: DTypeLike) -> Array:
        """Its memory goes back to the system with it."""

    @abstractmethod
    def copy_of(self, array: Array, dtype: DTypeLike) -> Array:
        """A flat array from anywhere, likewise."""

    @abstractmethod
    def matrix(self, csr: Csr) -> Any:
        """The library's own kind, on the same arrays."""

    @abstractmethod
    def vendor(self, csr: Csr) -> Call: ...

    @abstractmethod
    def _move(self, pair: Any, queue: Any) -> None: ...


class Cpu(Machine):
    language, vendor_name, arrays, slice_height = "c", "SciPy", np, 8

    def __init__(self, threads: int) -> None:
        self.threads, self.cache_bytes = threads, host.last_level_cache_bytes()
        self.current = contextlib.nullcontext()

    def zeros(self, count: int, dtype: DTypeLike) -> Array:
        size = count * np.dtype(dtype).itemsize
        memory = np.zeros(size + ALIGNMENT, np.uint8)  # A SIMD load stays in one cache line.
        return memory[-memory.ctypes.data % ALIGNMENT :][:size].view(dtype)

    def copy_of(self, array: Array, dtype: DTypeLike) -> Array:
        return np.array(on_host(array), dtype)

    def matrix(self, csr: Csr) -> Any:
        matrix = sparse.csr_array(csr.shape, dtype=csr.values.dtype)
        matrix.data, matrix.indices, matrix.indptr = csr.arrays  # The constructor copies views.
        return matrix

    def vendor(self, csr: Csr) -> Call:
        multiply = self.matrix(csr).__matmul__

        def product(values: Any, queue: Any) -> Array:
            x, y = values
            if y is None:
                return multiply(x)
            y[:] = multiply(x)
            return y

        return product

    def _move(self, pair: Any, queue: Any) -> None:
        with ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(np.copyto, *(np.array_split(one, self.threads) for one in pair)))


def on_host(array: Array) -> NDArray[Any]:
    return np.asarray(array.get() if is_on_gpu(array) else array)


def is_on_gpu(thing: Any) -> bool:
    """Whether it is CuPy's, as an array or as a sparse matrix."""
    return any(kind.__module__.startswith("cupy") for kind in type(thing).__mro__)
