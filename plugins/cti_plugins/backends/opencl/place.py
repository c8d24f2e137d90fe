"""OpenCL kernels on an application's pyopencl arrays."""

from collections.abc import Sequence
from typing import Any

import pyopencl as cl
import pyopencl.array

from cti.errors import InputError
from cti_plugins.backends import opencl
from cti_plugins.backends.accelerator.place import AcceleratorPlace
from cti_plugins.backends.opencl.runtime import OpenCLRuntime

OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE


class OpenCLPlace(AcceleratorPlace):
    compiles_apart = False

    def __init__(self, arrays: Sequence[Any], queue: Any) -> None:
        if not all(isinstance(array, cl.array.Array) for array in arrays):
            raise InputError(
                "A dynamic OpenCL kernel works on pyopencl arrays. Use pyopencl.array.to_device, "
                "or wrap a buffer with pyopencl.array.Array(queue, shape, dtype, data=buffer)."
            )
        if (queue := queue or arrays[0].queue) is None:
            raise InputError("The arrays have no queue. Give the call one, as queue=...")
        if queue.properties & OUT_OF_ORDER:
            raise InputError("Trials rely on the order of a queue. Give one that is in order.")
        self._queue = queue
        super().__init__(OpenCLRuntime(queue), " ".join(queue.device.name.split()), opencl.UNIT)

    def may_wait(self, queue: Any) -> bool:
        return not (queue or self._queue).properties & OUT_OF_ORDER

    def span(self, array: Any) -> range:
        """A buffer has a handle and no address, so each gets a stretch of numbers to itself."""
        buffer = array.base_data
        if isinstance(buffer, cl.SVMPointer):
            return range(buffer.svm_ptr, buffer.svm_ptr + array.nbytes)
        start = ((buffer.associated_memobject or buffer).int_ptr << 64) + buffer.offset
        return range(start, start + array.nbytes)

    def clone(self, array: Any, queue: Any) -> Any:
        with self._as_trial_error():
            return array.copy(queue or self._queue)
