"""CUDA kernels on an application's CuPy arrays."""

import math
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cupy

from cti.codelet.codelet import Codelet
from cti.errors import InputError
from cti.execution import process
from cti.execution.backend import Program
from cti.execution.bench import HARMLESS
from cti.execution.session import Session
from cti_plugins.backends import cuda
from cti_plugins.backends.accelerator.place import AcceleratorPlace
from cti_plugins.backends.cuda.runtime import CudaRuntime


class CudaPlace(AcceleratorPlace):
    compiles_apart = True

    def __init__(self, arrays: Sequence[Any]) -> None:
        if not all(isinstance(array, cupy.ndarray) for array in arrays):
            raise InputError("A dynamic CUDA kernel works on CuPy arrays. Use cupy.asarray.")
        device = arrays[0].device
        name = cupy.cuda.runtime.getDeviceProperties(device.id)["name"].decode()
        super().__init__(CudaRuntime(device), name, cuda.UNIT)
        self._command = tuple(process.python_module(cuda.CHILD, f"cuda:{device.id}"))
        self._compiler: Session | None = None

    def compile(self, codelet: Codelet, seconds: float) -> None:
        """In a child, which can be cut short, and which leaves the result in the cache."""
        if seconds == math.inf:
            super().compile(codelet, seconds)
            return
        program = Program(self._command, self.program(codelet), lives_on=True)
        if self._compiler is None:
            self._compiler = Session(program, Path("/"), seconds, cold=False, environment={})
            weakref.finalize(self, self._compiler.close)
        try:
            self._compiler.compile([program], seconds)
        except BaseException as error:
            if getattr(error, "status", None) not in HARMLESS:
                self._compiler.close()
                self._compiler = None
            raise

    def may_wait(self, queue: Any) -> bool:
        return not (queue or cupy.cuda.get_current_stream()).is_capturing()

    def span(self, array: Any) -> range:
        return range(array.data.ptr, array.data.ptr + array.nbytes)

    def clone(self, array: Any, queue: Any) -> Any:
        with self._as_trial_error(), queue or cupy.cuda.get_current_stream():
            return array.copy(order="K")
