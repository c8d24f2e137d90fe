"""Times each launch, and keeps one of each kernel. The libraries' watchers report to it."""

import contextlib
import dataclasses
import hashlib
import inspect
import itertools
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cti.execution import checking
from cti.extraction.cutting import ReplayError
from cti.extraction.gpu import records
from cti.extraction.gpu.places import Line
from cti.extraction.gpu.records import Kernel, Memory, Record
from cti.extraction.timing import Calls

LIBRARIES = {"pyopencl", "cupy", "cupyx"}
MAX_IDLE_CAPTURES = 4


@dataclass(frozen=True)
class Allocation:
    address: int
    size_bytes: int
    fetch: Callable[[], NDArray[Any]]


Describe = Callable[[], tuple[Record, Sequence[Allocation], dict[str, int]]]
"""Waits for the device. Gives a record without memory, its allocations, and the variables."""


@dataclass
class Seen:
    language: str
    symbol: str
    seconds: list[float] = field(default_factory=list)
    record: Record | None = None
    number: int = 0
    callers: Sequence[Line] = ()
    items: int = 0
    """Of the largest kept launch that changed data."""
    idle_captures: int = 0
    obstacle: str | None = None

    def kernel(self, key: str) -> Kernel:
        calls = Calls(len(self.seconds), np.array(self.seconds, np.float32), False)
        return Kernel(key, self.language, self.symbol, calls, self.obstacle)


class Watch:
    """It cannot run the code again. So it keeps the first launch that changes data, and gives that
    up for one with twice the work-items."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.seen: dict[str, Seen] = {}
        self._folder, self._max_bytes = folder, max_bytes
        self._numbers, self._turn = itertools.count(), threading.RLock()

    def launch(
        self,
        identity: tuple[str, ...],
        items: int,
        describe: Describe,
        timed: Callable[[], tuple[Any, float]],
    ) -> Any:
        """`identity` begins with the language and the symbol. Gives what the launch returns."""
        key = hashlib.sha256(repr(identity).encode()).hexdigest()
        with self._turn:
            seen = self.seen.get(key) or Seen(*identity[:2])  # type: ignore[arg-type]
            record, allocations = None, list[Allocation]()
            if items >= 2 * seen.items and seen.idle_captures < MAX_IDLE_CAPTURES:
                try:
                    record, allocations = self._before(describe)
                except ReplayError as error:
                    seen.obstacle, seen.idle_captures = str(error), seen.idle_captures + 1
            result, seconds = timed()
            self.seen[key] = seen
            seen.seconds.append(max(seconds, records.MIN_SECONDS))
            if record:
                for memory, allocation in zip(record.memories, allocations, strict=True):
                    allocation.fetch().tofile(memory.after)
                _keep(seen, record, items)
            return result

    def _before(self, describe: Describe) -> tuple[Record, list[Allocation]]:
        record, found, variables = describe()
        allocations = list({one.address: one for one in found}.values())
        if sum(one.size_bytes for one in allocations) > self._max_bytes:
            raise ReplayError(records.OBSTACLES["large"].replace("--max-capture", "max_megabytes"))
        memories = {}
        for one in allocations:
            files = (self._folder / str(next(self._numbers)) for _ in range(2))
            memories[one.address] = Memory(one.address, *files)
            one.fetch().tofile(memories[one.address].before)
        named = {name: memories[address] for name, address in variables.items()}
        return dataclasses.replace(
            record, memories=[*memories.values()], variables=named
        ), allocations


def callers() -> list[Line]:
    """The innermost first. None for a launch that a library makes for an operation of its own."""
    frames = [
        (Path(f.f_code.co_filename), f.f_globals, n)
        for f, n in traceback.walk_stack(inspect.currentframe())
    ]
    outside = [
        (Line(path.absolute(), number), str(names.get("__name__")).partition(".")[0])
        for path, names, number in frames
        if path.parent != Path(__file__).parent
    ]
    return [] if outside[0][1] in LIBRARIES else [line for line, _ in outside]


@contextlib.contextmanager
def replaced(owner: object, name: str, wrap: Callable[[Any], object]) -> Iterator[None]:
    original = vars(owner)[name]
    setattr(owner, name, wrap(original))
    try:
        yield
    finally:
        setattr(owner, name, original)


def _keep(seen: Seen, record: Record, items: int) -> None:
    is_idle = all(checking.are_identical(one.before, one.after) for one in record.memories)
    seen.idle_captures += is_idle
    dropped = record if is_idle and seen.record else seen.record
    for memory in dropped.memories if dropped else ():
        memory.before.unlink()
        memory.after.unlink()
    if dropped is not record:
        seen.record, seen.number, seen.callers = record, len(seen.seconds), callers()
        seen.items = 0 if is_idle else items
