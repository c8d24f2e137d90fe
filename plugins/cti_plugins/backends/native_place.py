"""C and C++ functions on an application's NumPy arrays, loaded as shared libraries."""

import ctypes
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

    def bind(self, codelet: Codelet) -> Call:
        entry = ctypes.CDLL(str(self._built[codelet.build_key])).cti_call
        entry.restype = None
        table = ctypes.c_void_p * (len(codelet.manifest.arguments) + 1)

        def call(values: Sequence[Any], queue: Any) -> None:
            # A scalar's address is that of its bytes, and the last place takes what is returned.
            held = [v if isinstance(v, np.ndarray) else v.tobytes() for v in values]
            returned = ctypes.create_string_buffer(32)
            entry(table(*map(_address, held), ctypes.addressof(returned)))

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


def _address(held: NDArray[Any] | bytes) -> Any:
    return ctypes.cast(held, ctypes.c_void_p) if type(held) is bytes else held.ctypes.data  # type: ignore[arg-type, union-attr]
