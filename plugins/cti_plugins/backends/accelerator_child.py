"""The child's side of the runner's protocol, for any runtime with memory of its own."""

import dataclasses
import json
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cti.codelet import schedule
from cti.execution.backend import Device
from cti.execution.measurement import Status, TrialError
from cti_plugins.backends import launching
from cti_plugins.backends.accelerator import Kernel
from cti_plugins.backends.launching import Octets, Runtime

MARGIN_BYTES = 1 << 14
CHUNK_BYTES = 32 << 20
ENERGY_SECONDS = 0.4


@dataclass
class Array:
    name: str
    role: str
    file_name: str
    data: Path
    size: int
    pristine: Any
    working: Any
    """Like `pristine`, it ends in a margin that shows writes past the end."""


class Server:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._arrays: dict[str, Array] = {}

    def hello(self) -> list[str]:
        return []

    def compile(self, *programs: str) -> list[str]:
        self._runtime.compile(*map(Path, programs))
        return []

    def load(self, program: str, data: str) -> list[str]:
        rows = [line.split() for line in Path(data, "arguments.txt").read_text().splitlines()[1:]]
        memories = Kernel.read(Path(program)).memories
        constants, values, types, scratch = {}, [], {}, dict[str, int]()
        for name, type_name, role, _, written, *_ in rows:
            if memories.get(name) == "constant":
                constants[name] = np.fromfile(Path(data, written), np.uint8)
                continue
            types[name] = np.dtype(type_name)
            values.append(self._value(name, type_name, role, Path(data), written, name in memories))
            scratch |= {name: self._arrays[name].size} if role == "scratch" else {}
        loaded = self._runtime.load(Path(program), constants)
        launches = schedule.loads(Path(data, "launches.json").read_text())
        self._call = launching.bound(self._runtime, loaded, launches, types, scratch)
        self._values = values
        metrics = (f"metric {name}={value}" for name, value in loaded.metrics.items())
        return [f"compiler={loaded.compiler}", *metrics]

    def call(self, count: str, cache: str, sweep_bytes: str) -> list[str]:
        samples = []
        for _ in range(int(count)):
            self._restore()
            if cache == "cold":
                self._runtime.flush_caches(int(sweep_bytes))
            samples.append(repr(self._runtime.timed(self._call, self._values)))
        return samples

    def power(self) -> list[str]:
        def work() -> None:
            self._restore(("inout",))
            self._call(self._values, None)

        return [repr(self._runtime.watts(work, ENERGY_SECONDS))]

    def save(self, folder: str) -> list[str]:
        damage = []
        for array in self._arrays.values():
            margin = self._runtime.download(array.working, array.size, MARGIN_BYTES)
            if not np.array_equal(margin, _margin(array.file_name)):
                damage.append(f"overrun={array.name}")
            starts = range(0, array.size, CHUNK_BYTES)
            chunks = (
                self._runtime.download(array.working, start, min(CHUNK_BYTES, array.size - start))
                for start in starts
            )
            if array.role in ("out", "inout"):
                with Path(folder, array.file_name).open("xb") as output:
                    output.writelines(chunk.data for chunk in chunks)
            elif array.role == "in":
                with array.data.open("rb") as original:
                    if any(original.read(chunk.size) != chunk.tobytes() for chunk in chunks):
                        damage.append(f"modified={array.name}")
                        array.role = "scratch"
        return damage

    def _restore(self, roles: Sequence[str] = ("out", "inout", "scratch")) -> None:
        for array in self._arrays.values():
            if array.role in roles:
                self._runtime.copy(array.working, array.pristine)

    def _value(
        self, name: str, type_name: str, role: str, data: Path, written: str, is_by_value: bool
    ) -> Any:
        if role == "value":
            return np.dtype(type_name).type(
                float(written) if type_name[0] in "fc" else int(written)
            )
        if is_by_value:
            return np.frombuffer(content := (data / written).read_bytes(), f"V{len(content)}")
        return self._array(name, role, data / written).working

    def _array(self, name: str, role: str, link: Path) -> Array:
        """Data that are on the device already stay there: most loads change only the kernel."""
        data = link.resolve()
        if name not in self._arrays or self._arrays[name].data != data:
            self._arrays.pop(name, None)
            size = data.stat().st_size
            pristine, working = (self._runtime.allocate(size + MARGIN_BYTES) for _ in range(2))
            with data.open("rb") as stream:
                for start in range(0, size, CHUNK_BYTES):
                    chunk = np.frombuffer(stream.read(CHUNK_BYTES), np.uint8)
                    self._runtime.upload(pristine, start, chunk)
            self._runtime.upload(pristine, size, _margin(link.name))
            self._arrays[name] = Array(name, role, link.name, data, size, pristine, working)
        array = self._arrays[name]
        array.role = role
        self._runtime.copy(array.working, array.pristine)
        return array


def _margin(file_name: str) -> Octets:
    """Each array has its own, or a copy that runs too far would leave no trace."""
    return np.full(MARGIN_BYTES, (0xA5 + int(file_name.partition("-")[0])) % 256, np.uint8)


def main(devices: Callable[[], Sequence[Device]], open_device: Callable[[str], Runtime]) -> None:
    """With no argument, prints the devices that work. With a device's id, serves it."""
    # Kernels and drivers print; that must not reach the conversation.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    if len(sys.argv) == 1:
        print(json.dumps([dataclasses.asdict(device) for device in devices()]), file=answers)
        return
    runtime = open_device(sys.argv[1])
    server = Server(runtime)
    for line in sys.stdin:
        request, *fields = line.rstrip("\n").split("\t")
        try:
            answer = [Status.OK, *getattr(server, request)(*fields)]
        except TrialError as error:
            print(error.log, file=sys.stderr, flush=True)
            answer = [error.status, str(error)]
        except runtime.errors as error:
            answer = [runtime.status_of(error), str(error)]
        print("\t".join(" ".join(field.split()) for field in answer), file=answers)
