"""Watching pyopencl's launches."""

import contextlib
import functools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from cti.extraction.cutting import ReplayError
from cti.extraction.gpu import records
from cti.extraction.gpu.python.watching import Allocation, Watch, callers, replaced
from cti.extraction.gpu.records import Buffer, Given, Local, Record

ADDRESS_SHIFT = 44  # As in runtime/opencl.c.
UNSET = "Some of its arguments were set before the capture began. Set them inside the block."


@contextlib.contextmanager
def watched(watch: Watch) -> Iterator[None]:
    watcher = _Watcher(watch)
    with (
        replaced(cl.Kernel, "__call__", watcher.calling),
        replaced(cl.Kernel, "set_args", watcher.setting_all),
        replaced(cl.Kernel, "set_arg", watcher.setting),
        replaced(cl, "enqueue_nd_range_kernel", watcher.enqueueing),
    ):
        yield


class _Watcher:
    """Each public method wraps the function of pyopencl that it is given."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._values: dict[int, dict[int, Any]] = defaultdict(dict)

    def setting(self, original: Any) -> Callable[..., None]:
        def set_arg(kernel: Any, place: int, value: Any) -> None:
            original(kernel, place, value)
            self._values[kernel.int_ptr][place] = _held(value)

        return set_arg

    def setting_all(self, original: Any) -> Callable[..., None]:
        def set_args(kernel: Any, *values: Any) -> None:
            original(kernel, *values)
            self._values[kernel.int_ptr] = dict(enumerate(map(_held, values)))

        return set_args

    def calling(self, original: Any) -> Callable[..., Any]:
        def call(kernel: Any, queue: Any, total: Any, group: Any, *values: Any, **more: Any) -> Any:
            launch = functools.partial(original, kernel, queue, total, group, *values, **more)
            if not callers():
                return launch()
            self._values[kernel.int_ptr] = dict(enumerate(map(_held, values)))
            offset = more.pop("global_offset", None)
            return self._launch(launch, queue, kernel, total, group, offset, **more)

        return call

    def enqueueing(self, original: Any) -> Callable[..., Any]:
        def enqueue(*given: Any, **more: Any) -> Any:
            launch = functools.partial(original, *given, **more)
            return self._launch(launch, *given, **more) if callers() else launch()

        return enqueue

    def _launch(
        self,
        launch: Callable[[], Any],
        queue: Any,
        kernel: Any,
        global_work_size: Sequence[int],
        local_work_size: Sequence[int] | None,
        global_work_offset: Sequence[int] | None = None,
        wait_for: Any = None,
        g_times_l: bool = False,
        allow_empty_ndrange: bool = False,
    ) -> Any:
        total, group, offset = (
            [] if sizes is None else list(map(int, sizes))
            for sizes in (global_work_size, local_work_size, global_work_offset)
        )
        if g_times_l and group:
            rank = max(len(total), len(group))
            total, group = ([*sizes, 1, 1][:rank] for sizes in (total, group))
            total = [groups * items for groups, items in zip(total, group, strict=True)]
        if not math.prod(total):
            return launch()
        program = kernel.get_info(cl.kernel_info.PROGRAM)
        source = program.get_info(cl.program_info.SOURCE)
        options = program.get_build_info(queue.device, cl.program_build_info.OPTIONS)
        for event in wait_for or ():
            event.wait()
        queue.finish()

        def describe() -> tuple[Record, list[Allocation], dict[str, int]]:
            arguments, allocations = self._arguments(queue, kernel)
            given = Record(
                total, group, arguments, (), Path.cwd(), offset, 0, source.encode(), options
            )
            return given, allocations, {}

        def timed() -> tuple[Any, float]:
            started = time.perf_counter()
            (event := launch()).wait()
            waited = time.perf_counter() - started
            has_times = queue.properties & cl.command_queue_properties.PROFILING_ENABLE
            return event, 1e-9 * (event.profile.end - event.profile.start) if has_times else waited

        identity = ("opencl", kernel.function_name, source, options)
        return self._watch.launch(identity, math.prod(total), describe, timed)

    def _arguments(self, queue: Any, kernel: Any) -> tuple[list[Given], list[Allocation]]:
        values, arguments = self._values[kernel.int_ptr], list[Given]()
        buffers: dict[int, Allocation] = {}
        if len(values) < kernel.num_args:
            raise ReplayError(UNSET)
        for _, value in sorted(values.items()):
            if isinstance(value, cl.MemoryObjectHolder) and value.type == cl.mem_object_type.BUFFER:
                fetch = functools.partial(_content, queue, value)
                new = Allocation((len(buffers) + 1) << ADDRESS_SHIFT, value.size, fetch)
                arguments.append(Buffer(buffers.setdefault(value.int_ptr, new).address))
            elif isinstance(value, cl.LocalMemory):
                arguments.append(Local(value.size))
            elif isinstance(value, bytes | int | float):
                arguments.append(value)
            elif isinstance(value, cl.SVMPointer):
                raise ReplayError(records.OBSTACLES["virtual"])
            else:
                raise ReplayError(
                    f"One of its arguments is a {type(value).__name__}, and a codelet takes only "
                    "numbers, structs and buffers."
                )
        return arguments, list(buffers.values())


def _held(value: Any) -> Any:
    """What is passed by value is copied, as OpenCL does."""
    if value is None:
        return bytes(8)
    with contextlib.suppress(TypeError):
        return value if isinstance(value, cl.SVMPointer) else bytes(memoryview(value))
    return value


def _content(queue: Any, buffer: Any) -> NDArray[Any]:
    """By way of a copy, since the host may not be allowed to read the buffer itself."""
    copy = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, buffer.size)
    cl.enqueue_copy(queue, copy, buffer, byte_count=buffer.size).wait()
    cl.enqueue_copy(queue, content := np.empty(buffer.size, np.uint8), copy)
    return content
