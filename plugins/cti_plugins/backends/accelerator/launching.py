"""A codelet's launches as one call, on any runtime with memory of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cti.codelet.schedule import Exit, Launch, Schedule
from cti.execution.in_place import Call
from cti.execution.measurement import Status

Octets = NDArray[np.uint8]


@dataclass
class Loaded:
    """A compiled program on the device."""

    module: Any
    compiler: str
    metrics: dict[str, float] = field(default_factory=dict)
    """Of the kernels bound so far, the worst."""
    capped: set[str] = field(default_factory=set)
    """The arrays that still asked for another round when their loop had had its last."""


class Runtime(Protocol):
    """One device. Memory is whatever object the runtime uses for it. A queue may be None."""

    errors: tuple[type[Exception], ...]

    def status_of(self, error: Exception) -> Status: ...
    def allocate(self, size: int) -> Any: ...
    def part(self, memory: Any, offset: int, size: int) -> Any: ...
    def address(self, memory: Any) -> int: ...
    def upload(self, memory: Any, offset: int, data: Octets, queue: Any = None) -> None: ...
    def download(self, memory: Any, offset: int, size: int, queue: Any = None) -> Octets: ...
    def copy(self, target: Any, source: Any) -> None: ...
    def flush_caches(self, cpu_sweep_bytes: int) -> None: ...
    def compile(self, *programs: Path) -> None: ...
    def load(self, program: Path, constants: Mapping[str, Octets]) -> Loaded: ...

    def launcher(self, loaded: Loaded, launch: Launch, local_bytes: Mapping[int, int]) -> Call:
        """It takes the launch's own arguments. `local_bytes` has the scratch arrays, by place."""

    def timed(self, call: Call, values: Sequence[Any], queue: Any = None) -> float: ...

    def watts(self, work: Callable[[], None], seconds: float) -> float:
        """The power that the device draws while it does this over and over."""


def bound(
    runtime: Runtime,
    loaded: Loaded,
    schedule: Schedule,
    types: Mapping[str, np.dtype[Any]],
    scratch_bytes: Mapping[str, int],
) -> Call:
    """`types` has each argument that the call takes, in order."""
    places = {name: place for place, name in enumerate(types)}

    def launching(launch: Launch) -> Call:
        local = {n: scratch_bytes[a] for n, a in enumerate(launch.arguments) if a in scratch_bytes}
        launcher = runtime.launcher(loaded, launch, local)
        if list(launch.arguments) == list(types) and not launch.values:
            return launcher
        own = {name: types[name].type(value) for name, value in launch.values.items()}
        sources = [(places[name], own.get(name)) for name in launch.arguments]
        return lambda values, queue: launcher(
            [values[place] if given is None else given for place, given in sources], queue
        )

    def goes_on(way: Exit, values: Sequence[Any], queue: Any) -> bool:
        first = runtime.download(values[places[way.array]], 0, types[way.array].itemsize, queue)
        return bool(first.any())

    distinct = {repr(one): one for one in schedule if isinstance(one, Launch)}
    launchers = {key: launching(launch) for key, launch in distinct.items()}
    steps = [one if isinstance(one, Exit) else launchers[repr(one)] for one in schedule]

    def call(values: Sequence[Any], queue: Any) -> Any:
        place, last = 0, None
        while place < len(steps):
            step = steps[place]
            if not isinstance(step, Exit):
                last = step(values, queue)
            elif not goes_on(step, values, queue):
                place += step.skipped
            elif not step.skipped:
                loaded.capped.add(step.array)
            place += 1
        return last

    return steps[0] if len(steps) == 1 and callable(steps[0]) else call
