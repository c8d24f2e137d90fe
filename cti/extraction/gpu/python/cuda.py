"""Watching the launches of CuPy's RawKernel, which a RawModule's functions are too."""

import contextlib
import ctypes
import functools
import math
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from cti.errors import UnavailableError
from cti.extraction.cutting import ReplayError
from cti.extraction.gpu import records
from cti.extraction.gpu.python.watching import Allocation, Watch, callers, replaced
from cti.extraction.gpu.records import Given, Record

FLAGS_PLACE, IMMUTABLE = 21, 1 << 8  # tp_flags, in words from a type's start
VARIABLE = re.compile(r"__(?:constant|device)__[^;(){}=]*?(\w+)\s*(?:\[[^;=]*\])?\s*[;=]")
IMPLIED = ("--ftz=true", f"-I{Path(cupy.__file__).parent}/_core/include")


@contextlib.contextmanager
def watched(watch: Watch) -> Iterator[None]:
    def wrap(original: Any) -> Callable[..., Any]:
        def call(kernel: Any, grid: Any, block: Any, args: Any, **more: Any) -> Any:
            launch = functools.partial(original, kernel, grid, block, args, **more)
            stream = more.get("stream") or cupy.cuda.get_current_stream()
            if not callers() or stream.is_capturing():
                return launch()
            group = [*map(int, block), 1, 1][:3]
            total = [int(n) * size for n, size in zip([*grid, 1, 1], group, strict=False)]
            rank = max(n + 1 for n, items in enumerate(total) if items > 1 or not n)
            shape = total[:rank], group[:rank], int(more.get("shared_mem", 0))
            kernel.compile()
            identity = ("cuda", kernel.name, str(kernel.code), *kernel.options)
            describe = functools.partial(_describe, kernel, args, *shape)
            return watch.launch(
                identity, math.prod(total), describe, lambda: _timed(launch, stream)
            )

        return call

    with _mutable(cupy.RawKernel), replaced(cupy.RawKernel, "__call__", wrap):
        yield


@contextlib.contextmanager
def _mutable(extension: type) -> Iterator[None]:
    """A subclass would miss the kernels that exist already, and those that a RawModule makes."""
    flags = ctypes.c_ulong.from_address(
        id(extension) + FLAGS_PLACE * ctypes.sizeof(ctypes.c_void_p)
    )
    if flags.value != extension.__flags__:
        raise UnavailableError("CuPy's launches can be watched only in a standard CPython.")
    was_set = flags.value & IMMUTABLE
    flags.value &= ~IMMUTABLE
    try:
        yield
    finally:
        flags.value |= was_set


def _timed(launch: Callable[[], Any], stream: Any) -> tuple[Any, float]:
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    start.record(stream)
    result = launch()
    end.record(stream)
    end.synchronize()
    return result, 1e-3 * cupy.cuda.get_elapsed_time(start, end)


def _describe(
    kernel: Any, values: Sequence[Any], total: list[int], group: list[int], shared_bytes: int
) -> tuple[Record, list[Allocation], dict[str, int]]:
    if kernel.enable_cooperative_groups:
        raise ReplayError(records.OBSTACLES["cooperative"])
    cupy.cuda.runtime.deviceSynchronize()
    arguments, allocations = list[Given](), []
    for value in values:
        pointer = value.data if isinstance(value, cupy.ndarray) else value
        if isinstance(pointer, cupy.cuda.MemoryPointer):
            if pointer.mem.size:
                allocations.append(_allocation(pointer.mem.ptr, pointer.mem.size))
            value = np.uint64(pointer.ptr)
        if not isinstance(value, np.generic | np.ndarray | int | float | complex | None):
            raise ReplayError(
                f"One of its arguments is a {type(value).__name__}, and a codelet takes only "
                "numbers, structs and arrays."
            )
        arguments.append(np.asarray(0 if value is None else value).tobytes())
    variables = dict(_variables(kernel))
    options = shlex.join([*IMPLIED, *kernel.options]).replace("'", "")
    source = (kernel.code or "").encode()
    record = Record(total, group, arguments, (), Path.cwd(), (), shared_bytes, source, options)
    addresses = {name: one.address for name, one in variables.items()}
    return record, [*allocations, *variables.values()], addresses


def _variables(kernel: Any) -> Iterator[tuple[str, Allocation]]:
    """CuPy does not tell their sizes, and so the driver is asked."""
    find = ctypes.CDLL("libcuda.so.1").cuModuleGetGlobal_v2
    module = ctypes.c_void_p(kernel.kernel.module.ptr)
    for name in VARIABLE.findall(kernel.code or ""):
        address, size = ctypes.c_uint64(), ctypes.c_size_t()
        if not find(ctypes.byref(address), ctypes.byref(size), module, name.encode()):
            yield name, _allocation(address.value, size.value)


def _allocation(address: int, size_bytes: int) -> Allocation:
    def fetch() -> NDArray[Any]:
        content = np.empty(size_bytes, np.uint8)
        cupy.cuda.runtime.memcpy(
            content.ctypes.data, address, size_bytes, cupy.cuda.runtime.memcpyDefault
        )
        return content

    return Allocation(address, size_bytes, fetch)
