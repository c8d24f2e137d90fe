"""`cti.capture`: storing the kernels that a block of Python launches."""

import contextlib
import math
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from cti import cache
from cti.errors import InputError
from cti.extraction.gpu.python import block
from cti.extraction.gpu.python.watching import Watch
from cti.workflows.opening import open_repository


@dataclass(frozen=True)
class Captured:
    """It is filled in when the block ends."""

    codelets: list[str] = field(default_factory=list)
    """Their names in the repository, by device time."""
    device_seconds: dict[str, float] = field(default_factory=dict)
    """Of all launches, by codelet."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason, by kernel."""


@contextlib.contextmanager
def capture(name: str | None = None, *, max_megabytes: float = 4000) -> Iterator[Captured]:
    """Stores each kernel that the block launches with pyopencl or CuPy, as the codelet NAME-KERNEL.

    `name` is the script's by default. A block that raises stores nothing.
    """
    if not 0 < max_megabytes < math.inf:
        raise InputError(f"max_megabytes: {max_megabytes} is no limit. Give a number above 0.")
    name = name or Path(sys.argv[0]).stem.strip("-_") or "python"
    with cache.scratch() as work:
        watch, captured = Watch(work, int(max_megabytes * 1e6)), Captured()
        started = time.perf_counter()
        with block.watched(watch):
            yield captured
        seconds = time.perf_counter() - started
        # Django refuses to query where an event loop runs, as in Jupyter.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(_store, watch, name, seconds, work, captured).result()


def _store(watch: Watch, name: str, seconds: float, work: Path, captured: Captured) -> None:
    owner = open_repository()
    from django.db import connections

    from cti.workflows.programs import extracting

    try:
        found = block.extraction(watch, name, seconds, work, extracting.replay)
        captured.codelets.extend(subject.name for subject in extracting.store(found, owner))
    finally:
        connections.close_all()
    times = (spot.device_seconds or 0 for spot in found.hot_spots)
    captured.device_seconds.update(zip(captured.codelets, times, strict=True))
    captured.left_out.update((left.place.function, left.reason) for left in found.left_out)
