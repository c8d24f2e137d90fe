"""The child's side of the runner's protocol, for any runtime with memory of its own."""

import dataclasses
import json
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cti.codelet import schedule
from cti.execution.backend import Device
from cti.execution.measurement import Status, TrialError
from cti_plugins.backends.accelerator import launching
from cti_plugins.backends.accelerator.kernel import Kernel
from cti_plugins.backends.accelerator.launching import Octets, Runtime

MARGIN_BYTES = 1 << 14
CHUNK_BYTES = 32 << 20
ENERGY_SECONDS = 0.4


@dataclass(frozen=True)
class Row:
    """A line of arguments.txt."""

    name: str
    dtype: np.dtype[Any]
    role: str
    data: str
    """A scalar's value, or an array's file."""

    @classmethod
    def all_in(cls, folder: Path) -> list["Row"]:
        _, *lines = map(str.split, (folder / "arguments.txt").read_text().splitlines())
        return [cls(name, np.dtype(type_), role, data) for name, type_, role, _, data, *_ in lines]


@dataclass(frozen=True)
class Array:
    name: str
    data: Path
    start: int
    """In its block."""
    size: int


@dataclass(frozen=True)
class Block:
    """An allocation. Most hold one array."""

    arrays: Sequence[Array]
    size: int
    margin: Octets
    pristine: Any
    working: Any
    """Like `pristine`, it ends in the margin, which shows writes past the end."""


class Server:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._blocks: dict[str, Block] = {}
        self._roles: dict[str, str] = {}
        self._file_names: dict[str, str] = {}

    def hello(self) -> list[str]:
        return []

    def compile(self, *programs: str) -> list[str]:
        self._runtime.compile(*map(Path, programs))
        return []

    def load(self, program: str, data: str) -> list[str]:
        kernel, folder = Kernel.read(Path(program)), Path(data)
        rows = Row.all_in(folder)
        self._roles = {row.name: row.role for row in rows}
        self._file_names = {row.name: row.data for row in rows if row.role != "value"}
        on_device = self._lay_out(kernel, folder)

        def content(row: Row) -> Octets:
            return self._content(folder / row.data, row.name, kernel, on_device)

        def value(row: Row) -> Any:
            if row.role == "value":
                return row.dtype.type(float(row.data) if row.dtype.kind in "fc" else int(row.data))
            if kernel.memories.get(row.name) == "value":
                record = content(row)
                return record.view(f"V{record.size}")
            return on_device[row.name]

        constants = {r.name: content(r) for r in rows if kernel.memories.get(r.name) == "constant"}
        passed = [r for r in rows if kernel.memories.get(r.name) not in ("constant", "indirect")]
        types = {row.name: row.dtype for row in passed}
        scratch = {r.name: (folder / r.data).stat().st_size for r in passed if r.role == "scratch"}
        launches = schedule.loads((folder / "launches.json").read_text())
        loaded = self._runtime.load(Path(program), constants)
        self._call = launching.bound(self._runtime, loaded, launches, types, scratch)
        self._values, self._capped = [*map(value, passed)], loaded.capped
        metrics = (f"metric {name}={number}" for name, number in loaded.metrics.items())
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
        damage = [f"capped={name}" for name in sorted(self._capped)]
        for block in self._blocks.values():
            margin = self._runtime.download(block.working, block.size, MARGIN_BYTES)
            if not np.array_equal(margin, block.margin):
                damage.append(f"overrun={max(block.arrays, key=lambda one: one.start).name}")
            for array in block.arrays:
                if self._roles[array.name] in ("out", "inout"):
                    with Path(folder, self._file_names[array.name]).open("xb") as output:
                        output.writelines(chunk.data for chunk in self._chunks(block, array))
                elif self._roles[array.name] == "in" and self._is_modified(block, array):
                    damage.append(f"modified={array.name}")
                    self._roles[array.name] = "scratch"
        return damage

    def _is_modified(self, block: Block, array: Array) -> bool:
        with array.data.open("rb") as original:
            chunks = self._chunks(block, array)
            return any(original.read(chunk.size) != chunk.tobytes() for chunk in chunks)

    def _chunks(self, block: Block, array: Array) -> Iterator[Octets]:
        for done in range(0, array.size, CHUNK_BYTES):
            size = min(CHUNK_BYTES, array.size - done)
            yield self._runtime.download(block.working, array.start + done, size)

    def _restore(self, roles: Sequence[str] = ("out", "inout", "scratch")) -> None:
        for block in self._blocks.values():
            if any(self._roles[array.name] in roles for array in block.arrays):
                self._runtime.copy(block.working, block.pristine)

    def _content(
        self, file: Path, name: str, kernel: Kernel, on_device: Mapping[str, Any]
    ) -> Octets:
        """With its pointers leading to where the arrays are now."""
        content = np.fromfile(file, np.uint8)
        for at, target, further in kernel.pointers.get(name, ()):
            address = self._runtime.address(on_device[target]) + further
            content[at : at + 8].view(np.uint64)[0] = address
        return content

    def _lay_out(self, kernel: Kernel, data: Path) -> dict[str, Any]:
        """Data that are on the device already stay there: most loads change only the kernel."""
        wanted = defaultdict(list)
        for name, file_name in self._file_names.items():
            if kernel.memories.get(name) in (None, "indirect"):
                block_name, start = kernel.blocks.get(name, (f"({name})", 0))
                file = (data / file_name).resolve()
                wanted[block_name].append(Array(name, file, start, file.stat().st_size))
        self._blocks = {n: old for n, old in self._blocks.items() if old.arrays == wanted.get(n)}
        on_device = {}
        for name, arrays in wanted.items():
            block = self._blocks[name] = self._blocks.get(name) or self._uploaded(arrays)
            self._runtime.copy(block.working, block.pristine)
            for array in arrays:
                room = block.size + MARGIN_BYTES - array.start
                on_device[array.name] = self._runtime.part(block.working, array.start, room)
        return on_device

    def _uploaded(self, arrays: Sequence[Array]) -> Block:
        size = max(array.start + array.size for array in arrays)
        pristine, working = (self._runtime.allocate(size + MARGIN_BYTES) for _ in range(2))
        for array in arrays:
            with array.data.open("rb") as stream:
                for done in range(0, array.size, CHUNK_BYTES):
                    chunk = np.frombuffer(stream.read(CHUNK_BYTES), np.uint8)
                    self._runtime.upload(pristine, array.start + done, chunk)
        self._runtime.upload(pristine, size, margin := _margin(self._file_names[arrays[0].name]))
        return Block(arrays, size, margin, pristine, working)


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
    for line in sys.stdin.buffer:
        request, *fields = os.fsdecode(line).rstrip("\n").split("\t")
        try:
            answer = [Status.OK, *getattr(server, request)(*fields)]
        except TrialError as error:
            print(error.log, file=sys.stderr, flush=True)
            answer = [error.status, str(error)]
        except runtime.errors as error:
            answer = [runtime.status_of(error), str(error)]
        print("\t".join(" ".join(field.split()) for field in answer), file=answers)
