"""OpenCL kernels on an application's pyopencl arrays."""

from collections.abc import Sequence
from typing import Any

import pyopencl as cl
import pyopencl.array

from cti.errors import InputError
from cti_plugins.backends import opencl
from cti_plugins.backends.accelerator_place import AcceleratorPlace
from cti_plugins.backends.opencl_runtime import OpenCLRuntime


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
        if queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
            raise InputError("Trials rely on the order of a queue. Give one that is in order.")
        self._queue = queue
        super().__init__(OpenCLRuntime(queue), " ".join(queue.device.name.split()), opencl.UNIT)

    def clone(self, array: Any, queue: Any) -> Any:
        return array.copy(queue or self._queue)
