"""An OpenCL or CUDA device as an application has it, for the dynamic tuner."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cti.codelet import arrays, schedule
from cti.codelet.codelet import Codelet
from cti.execution.in_place import Call
from cti.execution.measurement import TrialError
from cti_plugins.backends.accelerator import kernel, launching
from cti_plugins.backends.accelerator.launching import Runtime


class AcceleratorPlace:
    """A subclass adds `span` and `clone`, and whatever else its arrays or its compiler need."""

    def __init__(self, runtime: Runtime, name: str, unit: str) -> None:
        self.runtime, self.name, self._unit = runtime, name, unit

    def program(self, codelet: Codelet) -> Path:
        return kernel.lay_out(codelet, self._unit)

    def compile(self, codelet: Codelet, seconds: float) -> None:
        with self._as_trial_error():
            self.runtime.compile(self.program(codelet))

    def bind(self, codelet: Codelet, held: Sequence[Any] = ()) -> Call:
        constants = {
            array.name: np.fromfile(str(arrays.initial(codelet, array)), np.uint8)
            for array in codelet.arrays
            if array.memory == "constant"
        }
        types = {argument.name: argument.dtype for argument in codelet.manifest.passed}
        scratch = {a.name: codelet.size_bytes(a) for a in codelet.arrays if a.role == "scratch"}
        with self._as_trial_error():
            loaded = self.runtime.load(self.program(codelet), constants)
            call = launching.bound(self.runtime, loaded, schedule.of(codelet), types, scratch)
        return (lambda values, queue: call((*values, *held), queue)) if held else call

    def timed(self, call: Call, values: Sequence[Any], queue: Any) -> float:
        with self._as_trial_error():
            return self.runtime.timed(call, values, queue)

    def may_wait(self, queue: Any) -> bool:
        return True

    def fetch(self, array: Any, queue: Any) -> NDArray[Any]:
        with self._as_trial_error():
            return np.frombuffer(self.runtime.download(array, 0, array.nbytes, queue), array.dtype)

    def put(self, array: Any, data: NDArray[Any], queue: Any) -> None:
        with self._as_trial_error():
            self.runtime.upload(array, 0, data.view(np.uint8), queue)

    @contextlib.contextmanager
    def _as_trial_error(self) -> Iterator[None]:
        try:
            yield
        except self.runtime.errors as error:
            raise TrialError(self.runtime.status_of(error), str(error)) from error
