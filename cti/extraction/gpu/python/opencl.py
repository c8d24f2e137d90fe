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
        self._queues: dict[tuple[Any, Any], Any] = {}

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
            def launch(on: Any) -> Any:
                return original(kernel, on, total, group, *values, **more)

            if not callers():
                return launch(queue)
            self._values[kernel.int_ptr] = dict(enumerate(map(_held, values)))
            rest = dict(more)
            offset = rest.pop("global_offset", None)
            return self._launch(launch, queue, kernel, total, group, offset, **rest)

        return call

    def enqueueing(self, original: Any) -> Callable[..., Any]:
        def enqueue(queue: Any, *given: Any, **more: Any) -> Any:
            def launch(on: Any) -> Any:
                return original(on, *given, **more)

            return self._launch(launch, queue, *given, **more) if callers() else launch(queue)

        return enqueue

    def _launch(
        self,
        launch: Callable[[Any], Any],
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
            return launch(queue)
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
            (event := launch(self._with_times(queue))).wait()
            waited = time.perf_counter() - started
            return event, 1e-9 * (event.profile.end - event.profile.start) or waited

        identity = ("opencl", kernel.function_name, source, options)
        return self._watch.launch(identity, math.prod(total), describe, timed)

    def _with_times(self, queue: Any) -> Any:
        """The host's clock would count the compiling that a driver leaves to a first launch."""
        key, profiling = (queue.context, queue.device), cl.command_queue_properties.PROFILING_ENABLE
        if key not in self._queues:
            self._queues[key] = cl.CommandQueue(*key, properties=profiling)
        return self._queues[key]

    def _arguments(self, queue: Any, kernel: Any) -> tuple[list[Given], list[Allocation]]:
        values, arguments = self._values[kernel.int_ptr], list[Given]()
        buffers: dict[int, Allocation] = {}
        if len(values) < kernel.num_args:
            raise ReplayError(UNSET)
        for _, value in sorted(values.items()):
            if _is_buffer(value):
                saved, start = _saved_for(value, list(filter(_is_buffer, values.values())))
                fetch = functools.partial(_content, queue, saved)
                new = Allocation((len(buffers) + 1) << ADDRESS_SHIFT, saved.size, fetch)
                arguments.append(Buffer(buffers.setdefault(saved.int_ptr, new).address + start))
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


def _is_buffer(value: Any) -> bool:
    return isinstance(value, cl.MemoryObjectHolder) and value.type == cl.mem_object_type.BUFFER


def _saved_for(own: Any, buffers: Sequence[Any]) -> tuple[Any, int]:
    """The buffer to save, and where `own` starts in it. It is the parent if two overlap there."""
    parent = own.associated_memobject
    overlaps = parent is not None and any(
        other.offset < own.offset + own.size and own.offset < other.offset + other.size
        for other in buffers
        if other != own and parent in (other, other.associated_memobject)
    )
    return (parent, own.offset) if overlaps else (own, 0)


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
