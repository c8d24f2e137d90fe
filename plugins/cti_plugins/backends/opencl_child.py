"""The process in which OpenCL kernels are compiled and run."""

import contextlib
import math
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from cti.execution.backend import Device
from cti.execution.measurement import Status, TrialError
from cti_plugins.backends import accelerator_child, wrappers
from cti_plugins.backends.accelerator import Kernel
from cti_plugins.backends.accelerator_child import Array, Extents, Octets

MIN_SWEEP_BYTES = 256 << 20


class OpenCLRuntime:
    errors: tuple[type[Exception], ...] = (cl.Error,)

    def __init__(self, device_id: str) -> None:
        self._device = dict(_all_devices())[device_id]
        self._context = cl.Context([self._device])
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        self._queue = cl.CommandQueue(self._context, properties=profiling)
        self._kernels: dict[Path, Any] = {}
        self._sweep: list[Any] = []

    def status_of(self, error: Exception) -> Status:
        # A launch or a buffer that the device refuses fails at once; a fault shows on waiting.
        refused = ("clEnqueueNDRangeKernel", "create_buffer", "clCreateBuffer", "clSetKernelArg")
        is_refusal = isinstance(error, cl.MemoryError) or any(n in str(error) for n in refused)
        return Status.INVALID if is_refusal else Status.CRASHED

    def allocate(self, size: int) -> Any:
        return cl.Buffer(self._context, cl.mem_flags.READ_WRITE, size)

    def upload(self, memory: Any, offset: int, data: Octets) -> None:
        cl.enqueue_copy(self._queue, memory, data, dst_offset=offset)

    def download(self, memory: Any, offset: int, size: int) -> Octets:
        data = np.empty(size, np.uint8)
        cl.enqueue_copy(self._queue, data, memory, src_offset=offset)
        return data

    def copy(self, target: Any, source: Any) -> None:
        cl.enqueue_copy(self._queue, target, source)

    def flush_caches(self, cpu_sweep_bytes: int) -> None:
        # In pieces: a C library copies one large block past the caches, and so evicts nothing.
        size, piece = max(cpu_sweep_bytes, MIN_SWEEP_BYTES), 1 << 20
        self._sweep = self._sweep or [self.allocate(size), self.allocate(piece)]
        for start in range(0, size - piece + 1, piece):
            cl.enqueue_copy(self._queue, *self._sweep, byte_count=piece, dst_offset=start)

    def prepare(
        self, program: Path, arguments: Sequence[Array | np.generic], total: Extents, group: Extents
    ) -> str:
        if program not in self._kernels:
            self._kernels[program] = self._compile(program)
        self._kernel, self._total, self._group = self._kernels[program], total, group or None
        for index, argument in enumerate(arguments):
            self._kernel.set_arg(index, self._passed(index, argument))
        if math.prod(group) > (most := self._device.max_work_group_size):
            message = (
                f"Its groups have {math.prod(group):,} work-items; the device allows {most:,}."
            )
            raise TrialError(Status.INVALID, message)
        info = cl.kernel_work_group_info.LOCAL_MEM_SIZE
        needed, limit = (
            self._kernel.get_work_group_info(info, self._device),
            self._device.local_mem_size,
        )
        if needed > limit:
            message = f"It needs {needed:,} bytes of local memory, and the device has {limit:,}."
            raise TrialError(Status.INVALID, message)
        return str(self._device.opencl_c_version).strip()

    def launch(self) -> float:
        self._queue.finish()
        started = time.perf_counter()
        event = cl.enqueue_nd_range_kernel(self._queue, self._kernel, self._total, self._group)
        event.wait()
        waited = time.perf_counter() - started
        return 1e-9 * (event.profile.end - event.profile.start) or waited  # Some drivers say zero.

    def _passed(self, index: int, argument: Array | np.generic) -> Any:
        if not isinstance(argument, Array):
            return argument
        if argument.role == "scratch":
            space = self._kernel.get_arg_info(index, cl.kernel_arg_info.ADDRESS_QUALIFIER)
            if space == cl.kernel_arg_address_qualifier.LOCAL:
                return cl.LocalMemory(argument.size)
        return argument.working

    def _compile(self, folder: Path) -> Any:
        kernel = Kernel.read(folder)
        # The folder's name identifies the included files, which a driver's own cache may not see.
        source = f"/* {folder.name} */\n{(folder / kernel.unit).read_text()}"
        options = [*kernel.options, "-cl-kernel-arg-info"]
        try:
            with contextlib.chdir(folder):  # Drivers split their options at spaces, in paths too.
                built = cl.Program(self._context, source).build(options, cache_dir=False)
            return cl.Kernel(built, kernel.entry)
        except cl.Error as error:
            log = str(error).partition("Build on")[2].partition("\n")[2] or str(error)
            raise TrialError.from_compiler(
                log.partition("(options:")[0].strip() or str(error)
            ) from None


def working_devices() -> list[Device]:
    """Those that build a kernel: some drivers list a device that they cannot compile for."""
    probe, found = (wrappers.HARNESS / "probe.cl").read_text(), []
    problem = "No OpenCL driver lists a device"
    for device_id, device in _all_devices():
        try:
            cl.Program(cl.Context([device]), probe).build(cache_dir=False)
        except cl.Error:
            problem = f"The OpenCL driver of {device.name} cannot build a kernel"
        else:
            found.append(_describe(device_id, device))
    return found or sys.exit(problem)


def _all_devices() -> Iterator[tuple[str, Any]]:
    devices = []
    with contextlib.suppress(cl.Error):  # No platform at all.
        for platform in cl.get_platforms():
            with contextlib.suppress(cl.Error):  # A platform with no device.
                devices += platform.get_devices()
    devices.sort(key=lambda device: bool(device.type & cl.device_type.CPU))
    return ((f"opencl:{index}", device) for index, device in enumerate(devices))


def _describe(device_id: str, device: Any) -> Device:
    name = " ".join(device.name.split())
    driver = f"{device.platform.name} {device.driver_version}"
    if device.type & cl.device_type.CPU:
        return Device(device_id, "opencl", name, "cpu", slot="cpu", driver=driver)
    is_nvidia = "cl_nv_device_attribute_query" in device.extensions
    slot = f"gpu-{device.pci_bus_id_nv}" if is_nvidia else device_id  # As CUDA names the same GPU.
    return Device(device_id, "opencl", name, "gpu", slot, driver)


if __name__ == "__main__":
    warnings.simplefilter("ignore", cl.CompilerWarning)
    accelerator_child.main(working_devices, OpenCLRuntime)
