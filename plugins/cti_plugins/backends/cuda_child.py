"""The process in which CUDA kernels are compiled and run."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from cupy.cuda import driver, runtime

from cti.execution.backend import Device
from cti.execution.measurement import Status, TrialError
from cti_plugins.backends import accelerator_child, cuda_compiling, wrappers
from cti_plugins.backends.accelerator_child import Array, Extents, Octets

DELAY_CYCLES = 300_000
REFUSALS = ("INVALID_VALUE", "OUT_OF_RESOURCES", "OUT_OF_MEMORY")
# Limits of the device that show when a kernel is assembled.
TOO_LARGE = ("too much shared data", "too much local data", "too much constant data")


class CudaRuntime:
    errors: tuple[type[Exception], ...] = (
        driver.CUDADriverError,
        runtime.CUDARuntimeError,
        cupy.cuda.memory.OutOfMemoryError,
    )

    def __init__(self, device_id: str) -> None:
        self._device = cupy.cuda.Device(int(device_id.partition(":")[2]))
        self._device.use()
        cupy.cuda.set_allocator(None)  # Freed memory goes back to the device.
        self._delay = cupy.RawKernel((wrappers.HARNESS / "delay.cu").read_text(), "delay")
        self._delay.compile()
        self._start, self._end = cupy.cuda.Event(), cupy.cuda.Event()
        self._binaries: dict[Path, cuda_compiling.Binary] = {}
        self._sweep: Any = None

    def status_of(self, error: Exception) -> Status:
        refused = isinstance(error, MemoryError) or "MemoryAllocation" in str(error)
        return (
            Status.INVALID if refused or any(r in str(error) for r in REFUSALS) else Status.CRASHED
        )

    def allocate(self, size: int) -> Any:
        return cupy.empty(size, np.uint8)

    def upload(self, memory: Any, offset: int, data: Octets) -> None:
        memory[offset : offset + data.size].set(data)

    def download(self, memory: Any, offset: int, size: int) -> Octets:
        return np.asarray(memory[offset : offset + size].get())

    def copy(self, target: Any, source: Any) -> None:
        target.data.copy_from_device_async(source.data, source.size)

    def flush_caches(self, cpu_sweep_bytes: int) -> None:
        if self._sweep is None:
            self._sweep = self.allocate(4 * self._device.attributes["L2CacheSize"])
        self._sweep.data.memset_async(0, self._sweep.size)

    def prepare(
        self, program: Path, arguments: Sequence[Array | np.generic], total: Extents, group: Extents
    ) -> str:
        if program not in self._binaries:
            self._binaries[program] = self._compile(program)
        binary = self._binaries[program]
        # Loaded anew, so that `__device__` variables start over. RawModule would keep them.
        module = cupy.cuda.Module()
        module.load_file(str(binary.path))
        self._kernel = module.get_function(binary.symbol)
        grid = tuple(items // block for items, block in zip(total, group, strict=True))
        values = tuple(a.working if isinstance(a, Array) else a for a in arguments)
        self._launch = (grid, group, values)
        return binary.compiler

    def launch(self) -> float:
        self._delay((1,), (1,), (np.int64(DELAY_CYCLES),))
        self._start.record()
        self._kernel(*self._launch)
        self._end.record()
        self._end.synchronize()
        return 1e-3 * float(cupy.cuda.get_elapsed_time(self._start, self._end))

    def _compile(self, program: Path) -> cuda_compiling.Binary:
        try:
            return cuda_compiling.compile_kernel(program, f"sm_{self._device.compute_capability}")
        except TrialError as error:
            if any(limit in error.log for limit in TOO_LARGE):
                raise TrialError(Status.INVALID, str(error), error.log) from None
            raise


def working_devices() -> list[Device]:
    try:
        found = [runtime.getDeviceProperties(index) for index in range(runtime.getDeviceCount())]
    except runtime.CUDARuntimeError as error:
        sys.exit(f"CUDA finds no GPU ({str(error).partition(':')[0]})")
    major, minor = divmod(runtime.driverGetVersion() // 10, 100)
    version = f"CUDA {major}.{minor}"
    return [
        Device(f"cuda:{n}", "cuda", gpu["name"].decode(), "gpu", f"gpu-{gpu['pciBusID']}", version)
        for n, gpu in enumerate(found)
    ]


if __name__ == "__main__":
    accelerator_child.main(working_devices, CudaRuntime)
