"""The files of one captured call (runtime/capture.c), and stretches of the memory in them."""

import mmap
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Runs = NDArray[np.int64]
"""Rows of an address, a size in bytes, a stride and a count."""

NEW = 1
"""The age of a block that the call allocated, as in runtime/runtime.h."""
BATCH_BYTES, SMALL_BYTES = 4 << 20, 1024


@dataclass(frozen=True)
class Stretches:
    """Ordered, and apart from each other."""

    starts: Integers
    ends: Integers

    @classmethod
    def merged(cls, starts: Integers, ends: Integers, gap_bytes: int = 0) -> "Stretches":
        order = np.argsort(starts)
        starts, ends = starts[order], np.maximum.accumulate(ends[order])
        is_first = np.append(True, starts[1:] > ends[:-1] + gap_bytes)[: len(starts)]
        return cls(starts[is_first], ends[np.roll(is_first, -1)])

    def within(self, starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
        """For each given stretch, the first of these that it meets, and one past the last."""
        return np.searchsorted(self.ends, starts, "right"), np.searchsorted(self.starts, ends)

    def meets(self, starts: Integers, ends: Integers) -> NDArray[np.bool_]:
        first, last = self.within(starts, ends)
        return last > first


def extents(runs: Runs) -> tuple[Integers, Integers]:
    return runs[:, 0], runs[:, 0] + runs[:, 2] * (runs[:, 3] - 1) + runs[:, 1]


def spread(starts: Integers, strides: Integers | int, counts: Integers) -> Integers:
    """Every address of every run."""
    steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    steps *= np.repeat(np.broadcast_to(strides, len(counts)), counts)
    return np.asarray(np.repeat(starts, counts) + steps)


def words(runs: Runs) -> Iterator[Integers]:
    """The address of each eight bytes of the runs, a batch at a time."""
    for addresses, size in _batches(runs):
        yield (addresses[:, None] + np.arange(0, size - 7, 8)).ravel()


class Dump:
    def __init__(self, files: Path) -> None:
        lines = defaultdict(list)
        for line in os.fsdecode(files.with_suffix(".index").read_bytes()).splitlines():
            kind, _, rest = line.partition(" ")
            lines[kind].append(rest)

        def table(kind: str, width: int) -> Integers:
            rows = [[int(word) for word in row.split()] for row in lines[kind]]
            return np.array(rows, np.uint64).astype(np.int64).reshape(-1, width)

        self.instance = "".join(lines["instance"])
        """The function as the compiler spells it, with a template's arguments."""
        self.late, self.threads = int(lines["late"][0]), int(lines["threads"][0])
        self.parameters: list[list[int]] = table("parameter", 2).tolist()
        """The address and size of each. One that is passed by reference has no size."""
        self.result: list[int] | None = next(iter(table("result", 2).tolist()), None)
        self.frames: list[list[int]] = table("frame", 3).tolist()[1:]
        """From the captured function's: where it will go on, its stack and frame pointers."""
        self.segments: list[list[int]] = table("segment", 2).tolist()
        modules = (line.split(" ", 1) for line in lines["module"])
        self.modules = [(int(base), Path(path)) for base, path in modules]
        self.blocks = np.fromfile(files.with_suffix(".blocks"), np.int64).reshape(-1, 3)

        stack, written, new = table("stack", 3), table("written", 2), self.blocks[:, 2] == NEW
        self.stack: list[int] = stack[0, :2].tolist()
        fresh = np.cumsum(self.blocks[new, :2], axis=1)
        self.written = Stretches.merged(*written.T)
        self.changeable = Stretches.merged(*np.vstack([written, stack[:, :2], fresh]).T)
        touched = np.vstack([table("read", 2), written, stack[:, :2], fresh])
        self.touched = Stretches.merged(*touched.T)

        ranges = np.vstack([table("range", 3), stack])
        self._ranges = ranges[np.argsort(ranges[:, 0])]
        padded = (self.blocks[new, 1] + 7) & -8
        self._new = np.column_stack([fresh, int(lines["new"][0]) + np.cumsum(padded) - padded])
        self._maps = [_mapped(files.with_suffix(suffix)) for suffix in (".before", ".after")]

    def read(self, runs: Runs, *, after: bool = False) -> Iterator[NDArray[np.uint8]]:
        """The runs' bytes in order, a batch at a time. What the call left alone reads as zeros."""
        memory = np.frombuffer(self._maps[after], np.uint8)
        for addresses, size in _batches(runs):
            offsets = self._offsets(addresses)
            if size <= SMALL_BYTES:
                yield sliding_window_view(memory, size)[offsets].ravel()
            else:
                yield np.concatenate([memory[at : at + size] for at in offsets.tolist()])
            self._maps[after].madvise(mmap.MADV_DONTNEED)

    def words_at(self, addresses: Integers, *, after: bool = False) -> Integers:
        memory = np.frombuffer(self._maps[after], np.uint8)
        found = sliding_window_view(memory, 8)[self._offsets(addresses)].view(np.int64).ravel()
        self._maps[after].madvise(mmap.MADV_DONTNEED)
        return found

    def has_changed(self, runs: Runs) -> bool:
        runs = runs[self.changeable.meets(*extents(runs))]
        both = zip(self.read(runs), self.read(runs, after=True), strict=True)
        return not all(np.array_equal(before, after) for before, after in both)

    def _offsets(self, addresses: Integers) -> Integers:
        rows = self._ranges[np.searchsorted(self._ranges[:, 0], addresses, "right") - 1]
        if len(self._new):
            new = self._new[np.searchsorted(self._new[:, 0], addresses, "right") - 1]
            rows = np.where(
                ((new[:, 0] <= addresses) & (addresses < new[:, 1]))[:, None], new, rows
            )
        return addresses - rows[:, 0] + rows[:, 2]


def _batches(runs: Runs) -> Iterator[tuple[Integers, int]]:
    """Addresses of pieces that have one size."""
    for alike in np.split(runs, np.flatnonzero(np.diff(runs[:, 1])) + 1) if len(runs) else ():
        size = int(alike[0, 1])
        if size > BATCH_BYTES:
            for start in spread(alike[:, 0], alike[:, 2], alike[:, 3]).tolist():
                for done in range(0, size, BATCH_BYTES):
                    yield np.array([start + done]), min(BATCH_BYTES, size - done)
            continue
        firsts = np.cumsum(alike[:, 3]) - alike[:, 3]
        total, step = int(alike[:, 3].sum()), BATCH_BYTES // max(size, 32)
        for start in range(0, total, step):
            places = np.arange(start, min(start + step, total))
            owners = np.searchsorted(firsts, places, "right") - 1
            yield alike[owners, 0] + (places - firsts[owners]) * alike[owners, 2], size


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ)
