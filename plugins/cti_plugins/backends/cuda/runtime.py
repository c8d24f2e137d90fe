"""Compiling and launching CUDA kernels: in a child, which this module is, or in an application."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from cupy.cuda import driver, nvrtc, runtime

from cti import installation
from cti.codelet.schedule import Launch
from cti.execution.backend import Device
from cti.execution.in_place import Call
from cti.execution.measurement import Status, TrialError
from cti_plugins.backends.accelerator import child
from cti_plugins.backends.accelerator.launching import Loaded, Octets
from cti_plugins.backends.cuda import compiling as cuda_compiling

DELAY_CYCLES = 300_000
REFUSALS = ("INVALID_VALUE", "OUT_OF_RESOURCES", "OUT_OF_MEMORY")
# Limits of the device that show when a kernel is assembled.
TOO_LARGE = ("too much shared data", "too much local data", "too much constant data")
USUAL_SHARED_BYTES = 48 << 10
SHARED_BYTES, REGISTERS, MAX_DYNAMIC_SHARED_BYTES = 1, 4, 8  # CUfunction_attribute


class CudaRuntime:
    errors: tuple[type[Exception], ...] = (
        driver.CUDADriverError,
        runtime.CUDARuntimeError,
        cupy.cuda.memory.OutOfMemoryError,
    )

    def __init__(self, device: Any) -> None:
        self._device, self._sweep = device, None
        self._architecture = f"sm_{device.compute_capability}"
        self._binaries: dict[Path, cuda_compiling.Binary] = {}

    def status_of(self, error: Exception) -> Status:
        refused = isinstance(error, MemoryError) or "MemoryAllocation" in str(error)
        return (
            Status.INVALID if refused or any(r in str(error) for r in REFUSALS) else Status.CRASHED
        )

    def allocate(self, size: int) -> Any:
        self._device.use()
        return cupy.empty(size, np.uint8)

    def part(self, memory: Any, offset: int, size: int) -> Any:
        return memory[offset : offset + size]

    def address(self, memory: Any) -> int:
        return int(memory.data.ptr)

    def upload(self, memory: Any, offset: int, data: Octets, queue: Any = None) -> None:
        with _on(queue) as stream:
            (memory.data + offset).copy_from_host_async(data.ctypes.data, data.size, stream)
            stream.synchronize()

    def download(self, memory: Any, offset: int, size: int, queue: Any = None) -> Octets:
        data = np.empty(size, np.uint8)
        with _on(queue) as stream:
            (memory.data + offset).copy_to_host_async(data.ctypes.data, size, stream)
            stream.synchronize()
        return data

    def copy(self, target: Any, source: Any) -> None:
        target.data.copy_from_device_async(source.data, source.nbytes)

    def flush_caches(self, cpu_sweep_bytes: int) -> None:
        if self._sweep is None:
            self._sweep = self.allocate(4 * self._device.attributes["L2CacheSize"])
        self._sweep.data.memset_async(0, self._sweep.size)

    def compile(self, *programs: Path) -> None:
        if len(programs) > 1:
            cuda_compiling.compile_ahead(programs, self._architecture)
            return
        try:
            for program in set(programs) - self._binaries.keys():
                self._binaries[program] = cuda_compiling.compile_kernel(program, self._architecture)
        except TrialError as error:
            if any(limit in error.log for limit in TOO_LARGE):
                raise TrialError(Status.INVALID, str(error), error.log) from None
            raise

    def load(self, program: Path, constants: Mapping[str, Octets]) -> Loaded:
        self.compile(program)
        binary = self._binaries[program]
        # Loaded anew, so that `__device__` variables start over. RawModule would keep them.
        module = cupy.cuda.Module()
        module.load_file(str(binary.path))
        for name, data in constants.items():
            try:
                address = module.get_global_var(name)
            except driver.CUDADriverError:
                continue  # This configuration does not use it, and the compiler has dropped it.
            runtime.memcpy(address, data.ctypes.data, data.size, runtime.memcpyHostToDevice)
        return Loaded((module, binary), binary.compiler, {"spilled_bytes": binary.spilled_bytes})

    def launcher(self, loaded: Loaded, launch: Launch, local_bytes: Mapping[int, int]) -> Call:
        module, binary = loaded.module
        kernel, shared = module.get_function(binary.symbols[launch.entry]), launch.shared_bytes
        group, threads = tuple(launch.group), math.prod(launch.group)
        grid = tuple(items // block for items, block in zip(launch.total, group, strict=True))
        fixed = driver.funcGetAttribute(SHARED_BYTES, kernel.ptr)
        if shared and fixed + shared > USUAL_SHARED_BYTES:
            granted = driver.funcGetAttribute(MAX_DYNAMIC_SHARED_BYTES, kernel.ptr)
            driver.funcSetAttribute(kernel.ptr, MAX_DYNAMIC_SHARED_BYTES, max(shared, granted))
        blocks = driver.occupancyMaxActiveBlocksPerMultiprocessor(kernel.ptr, threads, shared)
        resident = self._device.attributes["MaxThreadsPerMultiProcessor"]
        for name, value, worst in (
            ("registers", driver.funcGetAttribute(REGISTERS, kernel.ptr), max),
            ("shared_bytes", fixed + shared, max),
            ("occupancy", blocks * 32 * math.ceil(threads / 32) / resident, min),
        ):
            loaded.metrics[name] = worst(value, loaded.metrics.get(name, value))
        return lambda values, stream: kernel(grid, group, tuple(values), shared, stream)

    def timed(self, call: Call, values: Sequence[Any], queue: Any = None) -> float:
        start, end = self._events
        with _on(queue) as stream:
            self._delay((1,), (1,), (np.int64(DELAY_CYCLES),))
            start.record()
            call(values, stream)
            end.record()
            end.synchronize()
        return 1e-3 * float(cupy.cuda.get_elapsed_time(start, end))

    def watts(self, work: Callable[[], None], seconds: float) -> float:
        """The counter moves only some ten times a second, so it is read just as it does."""
        try:
            import pynvml

            pynvml.nvmlInit()
            gpu = pynvml.nvmlDeviceGetHandleByPciBusId(self._device.pci_bus_id)
            steps = [(time.perf_counter(), pynvml.nvmlDeviceGetTotalEnergyConsumption(gpu))]
        except Exception as error:
            problem = f"NVML gives no energy ({error}). It needs nvidia-ml-py, and Volta or newer."
            raise TrialError(Status.INVALID, problem) from None
        marker = cupy.cuda.Event()
        while len(steps) < 4 or steps[-1][0] < steps[2][0] + seconds:
            queued = time.perf_counter()
            marker.record()
            while time.perf_counter() < queued + 0.005:
                work()
            if (millijoules := pynvml.nvmlDeviceGetTotalEnergyConsumption(gpu)) != steps[-1][1]:
                steps.append((time.perf_counter(), millijoules))
            marker.synchronize()  # The device stays one batch behind, and so never idles.
        self._device.synchronize()
        return 1e-3 * float(steps[-1][1] - steps[2][1]) / (steps[-1][0] - steps[2][0])

    @cached_property
    def _delay(self) -> Any:
        return cupy.RawKernel(Path(__file__).with_name("delay.cu").read_text(), "delay")

    @cached_property
    def _events(self) -> tuple[Any, Any]:
        return cupy.cuda.Event(), cupy.cuda.Event()


def _on(stream: Any) -> contextlib.AbstractContextManager[Any]:
    return stream or cupy.cuda.get_current_stream()  # type: ignore[no-any-return]


def _in_child(device_id: str) -> CudaRuntime:
    cupy.cuda.set_allocator(None)  # Freed memory goes back to the device.
    return CudaRuntime(cupy.cuda.Device(int(device_id.partition(":")[2])))


def _require_nvrtc() -> None:
    try:
        nvrtc.getVersion()
    except RuntimeError:
        toolkit = f"cupy-cuda{driver.get_build_version() // 1000}x[ctk]"
        sys.exit(f"CuPy finds no NVRTC (without a toolkit: {installation.pip_install(toolkit)})")


def working_devices() -> list[Device]:
    try:
        found = [runtime.getDeviceProperties(index) for index in range(runtime.getDeviceCount())]
    except runtime.CUDARuntimeError as error:
        sys.exit(f"CUDA finds no GPU ({str(error).partition(':')[0]})")
    _require_nvrtc()
    major, minor = divmod(runtime.driverGetVersion() // 10, 100)
    version = f"CUDA {major}.{minor}"
    return [
        Device(f"cuda:{n}", "cuda", gpu["name"].decode(), "gpu", f"gpu-{gpu['pciBusID']}", version)
        for n, gpu in enumerate(found)
    ]


if __name__ == "__main__":
    child.main(working_devices, _in_child)
