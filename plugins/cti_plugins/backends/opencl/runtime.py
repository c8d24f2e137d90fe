"""Compiling and launching OpenCL kernels: in an application, or in this module as a child."""

import contextlib
import math
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from cti.codelet.schedule import Launch
from cti.execution.backend import Device
from cti.execution.in_place import Call
from cti.execution.measurement import Status, TrialError
from cti_plugins.backends.accelerator import child
from cti_plugins.backends.accelerator.kernel import Kernel
from cti_plugins.backends.accelerator.launching import Loaded, Octets
from cti_plugins.backends.opencl import joining

MIN_SWEEP_BYTES = 256 << 20
POCL = "Portable Computing Language"
PROFILING = cl.command_queue_properties.PROFILING_ENABLE


class OpenCLRuntime:
    errors: tuple[type[Exception], ...] = (cl.Error,)

    def __init__(self, queue: Any, *, owns_process: bool = False) -> None:
        self._queue, self._device, self._owns_process = queue, queue.device, owns_process
        self._programs: dict[Path, tuple[Any, str]] = {}
        """Each with the suffix of its kernels' names."""
        self._sweep: list[Any] = []
        self._events: list[Any] | None = None
        """Those of the call that is being timed."""

    def status_of(self, error: Exception) -> Status:
        # A launch or a buffer that the device refuses fails at once; a fault shows on waiting.
        refused = ("clEnqueueNDRangeKernel", "create_buffer", "clCreateBuffer", "clSetKernelArg")
        is_refusal = isinstance(error, cl.MemoryError) or any(n in str(error) for n in refused)
        return Status.INVALID if is_refusal else Status.CRASHED

    def allocate(self, size: int) -> Any:
        return cl.Buffer(self._queue.context, cl.mem_flags.READ_WRITE, size)

    def part(self, memory: Any, offset: int, size: int) -> Any:
        return memory.get_sub_region(offset, size) if offset else memory

    def address(self, memory: Any) -> int:
        raise TrialError(Status.INVALID, "An OpenCL buffer has no address that data could hold.")

    def upload(self, memory: Any, offset: int, data: Octets, queue: Any = None) -> None:
        cl.enqueue_copy(queue or self._queue, _buffer(memory), data, dst_offset=offset)

    def download(self, memory: Any, offset: int, size: int, queue: Any = None) -> Octets:
        data = np.empty(size, np.uint8)
        cl.enqueue_copy(queue or self._queue, data, _buffer(memory), src_offset=offset)
        return data

    def copy(self, target: Any, source: Any) -> None:
        cl.enqueue_copy(self._queue, target, source)

    def flush_caches(self, cpu_sweep_bytes: int) -> None:
        # In pieces: a C library copies one large block past the caches, and so evicts nothing.
        size, piece = max(cpu_sweep_bytes, MIN_SWEEP_BYTES), 1 << 20
        self._sweep = self._sweep or [self.allocate(size), self.allocate(piece)]
        for start in range(0, size - piece + 1, piece):
            cl.enqueue_copy(self._queue, *self._sweep, byte_count=piece, dst_offset=start)

    def compile(self, *programs: Path) -> None:
        """Several are built as one or else not yet, since each has its own time limit."""
        new = [program for program in dict.fromkeys(programs) if program not in self._programs]
        if len(programs) == len(new) == 1:
            unit = (new[0] / Kernel.read(new[0]).unit).read_text()
            self._programs[new[0]] = self._built(new[0], unit), ""
        elif len(new) > 1 and self._device.platform.name == POCL and (text := joining.joined(new)):
            built = self._built(new[0], text)
            self._programs |= {one: (built, joining.suffix(n)) for n, one in enumerate(new)}

    def _built(self, program: Path, unit: str) -> Any:
        kernel = Kernel.read(program)
        # The folder's name identifies the included files, which a driver's own cache may not see.
        source = f"/* {program.name} */\n{unit}"
        try:
            with contextlib.ExitStack() as stack:
                if self._owns_process:
                    stack.enter_context(contextlib.chdir(program))
                given = kernel.options if self._owns_process else kernel.options_in(program)
                options = [*(_as_one_word(flag, stack) for flag in given), "-cl-kernel-arg-info"]
                unbuilt = cl.Program(self._queue.context, source)
                return unbuilt.build(options, [self._device], cache_dir=False)
        except cl.Error as error:
            log = str(error).partition("Build on")[2].partition("\n")[2] or str(error)
            raise TrialError.from_compiler(
                log.partition("(options:")[0].strip() or str(error)
            ) from None

    def load(self, program: Path, constants: Mapping[str, Octets]) -> Loaded:
        self.compile(program)
        return Loaded(self._programs[program], str(self._device.opencl_c_version).strip())

    def launcher(self, loaded: Loaded, launch: Launch, local_bytes: Mapping[int, int]) -> Call:
        built, suffix = loaded.module
        try:
            kernel = cl.Kernel(built, launch.entry + suffix)
        except cl.Error as error:
            raise TrialError.from_compiler(f"error: {launch.entry}: {error}") from None
        own = [place for place in local_bytes if _is_local(kernel, place)]
        for place in own:
            kernel.set_arg(place, cl.LocalMemory(local_bytes[place]))
        self._check_limits(kernel, launch, loaded)
        given = [place for place in range(len(launch.arguments)) if place not in own]
        total, group, set_arg = tuple(launch.total), tuple(launch.group) or None, kernel.set_arg
        offset, holding_arguments = tuple(launch.offset) or None, threading.Lock()

        def call(values: Sequence[Any], queue: Any) -> Any:
            with holding_arguments:
                for place in given:
                    value = values[place]
                    set_arg(place, value.data if hasattr(value, "base_data") else value)
                event = cl.enqueue_nd_range_kernel(
                    queue or self._queue, kernel, total, group, offset
                )
            if self._events is not None:
                self._events.append(event)
            return event

        return call

    def timed(self, call: Call, values: Sequence[Any], queue: Any = None) -> float:
        (queue := queue or self._queue).finish()
        events = self._events = list[Any]()
        started = time.perf_counter()
        try:
            call(values, queue)
        finally:
            self._events = None
        for event in events:
            event.wait()
        waited = time.perf_counter() - started
        if not (events and queue.properties & PROFILING):
            return waited
        return 1e-9 * (events[-1].profile.end - events[0].profile.start) or waited  # Some say zero.

    def watts(self, work: Callable[[], None], seconds: float) -> float:
        raise TrialError(Status.INVALID, "OpenCL does not tell how much power a device draws.")

    def _check_limits(self, kernel: Any, launch: Launch, loaded: Loaded) -> None:
        if (items := math.prod(launch.group)) > (most := self._device.max_work_group_size):
            message = f"Its groups have {items:,} work-items; the device allows {most:,}."
            raise TrialError(Status.INVALID, message)
        needed = kernel.get_work_group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE, self._device)
        if needed > (limit := self._device.local_mem_size):
            message = f"It needs {needed:,} bytes of local memory, and the device has {limit:,}."
            raise TrialError(Status.INVALID, message)
        loaded.metrics["shared_bytes"] = max(needed, loaded.metrics.get("shared_bytes", 0))


def _as_one_word(flag: str, stack: contextlib.ExitStack) -> str:
    """Drivers split options at spaces, and not all know quotes. A descriptor's path has none."""
    if not (flag.startswith("-I") and " " in flag and Path(flag[2:]).is_dir()):
        return flag
    descriptor = os.open(flag[2:], os.O_RDONLY)
    stack.callback(os.close, descriptor)
    return f"-I/proc/{os.getpid()}/fd/{descriptor}"


def _is_local(kernel: Any, place: int) -> bool:
    qualifier = kernel.get_arg_info(place, cl.kernel_arg_info.ADDRESS_QUALIFIER)
    return bool(qualifier == cl.kernel_arg_address_qualifier.LOCAL)


def _buffer(memory: Any) -> Any:
    return memory.data if hasattr(memory, "base_data") else memory


def _in_child(device_id: str) -> OpenCLRuntime:
    context = cl.Context([dict(_all_devices())[device_id]])
    return OpenCLRuntime(cl.CommandQueue(context, properties=PROFILING), owns_process=True)


def working_devices() -> list[Device]:
    """Those that build a kernel: some drivers list a device that they cannot compile for."""
    probe, found = Path(__file__).with_name("probe.cl").read_text(), []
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
    child.main(working_devices, _in_child)
