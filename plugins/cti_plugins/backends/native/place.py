"""C and C++ functions on an application's NumPy arrays, loaded as shared libraries."""

import ctypes
import struct
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cti import host
from cti.codelet.codelet import Codelet
from cti.errors import InputError
from cti.execution.in_place import Call


class NativePlace:
    compiles_apart = True

    def __init__(self, arrays: Sequence[Any], library: Callable[[Codelet, float], Path]) -> None:
        if not all(isinstance(array, np.ndarray) for array in arrays):
            raise InputError("A dynamic C function works on NumPy arrays. Use numpy.asarray.")
        self.name, self._library = host.cpu_name(), library
        self._built: dict[str, Path] = {}

    def compile(self, codelet: Codelet, seconds: float) -> None:
        self._built[codelet.build_key] = self._library(codelet, seconds)

    def bind(self, codelet: Codelet, held: Sequence[Any] = ()) -> Call:
        entry = ctypes.CDLL(str(self._built[codelet.build_key])).cti_call
        entry.restype = None
        # A scalar's address is that of its bytes, and the last place takes what is returned.
        kept = [*map(np.asarray, held), np.empty(32, np.uint8)]
        rest = struct.pack(f"{len(kept)}P", *map(_address, kept))
        table = struct.Struct(f"{len(codelet.manifest.arguments) - len(held)}P").pack

        def call(values: Sequence[Any], queue: Any, kept: object = kept) -> None:
            arrays = [*map(np.asarray, values)]
            entry(table(*map(_address, arrays)) + rest)

        return call

    def timed(self, call: Call, values: Sequence[Any], queue: Any) -> float:
        started = time.perf_counter()
        call(values, queue)
        return time.perf_counter() - started

    def may_wait(self, queue: Any) -> bool:
        return True

    def span(self, array: Any) -> range:
        return range(array.ctypes.data, array.ctypes.data + array.nbytes)

    def clone(self, array: Any, queue: Any) -> Any:
        return array.copy(order="K")

    def fetch(self, array: Any, queue: Any) -> NDArray[Any]:
        return np.asarray(array).ravel(order="K")

    def put(self, array: Any, data: NDArray[Any], queue: Any) -> None:
        self.fetch(array, queue)[:] = data


def _address(array: NDArray[Any]) -> int:
    """`array.ctypes` alone takes longer than a small kernel."""
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    except (TypeError, ValueError):  # It is read-only, empty, or in Fortran's order.
        return array.ctypes.data
