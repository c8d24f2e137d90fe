"""Where a run spent its time: the sampler's stacks, as lines of source."""

import functools
import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cti.errors import UnavailableError
from cti.execution import process

LONGEST_TICK_SECONDS = 0.1
"""A longer gap between samples is time spent waiting."""
IDLE_SHARE = 0.1
STEPS_BACK = (4, 12, 32)
ADDRESSES_AT_ONCE, SYMBOLIZER_SECONDS = 20_000, 600

Address = tuple[Path, int]


@dataclass(frozen=True)
class Frame:
    module: Path
    file: Path | None = None
    line: int = 0


@dataclass(frozen=True)
class Profile:
    stacks: Mapping[tuple[Frame, ...], float]
    """Seconds for each, which begins with its outermost frame."""
    count: int
    seconds: float
    modules: Sequence[Path]
    """Those that the build made, the busiest program first."""

    @property
    def lines(self) -> dict[Path, set[int]]:
        """Those in any stack, by file."""
        found = defaultdict(set)
        for frame in {frame for stack in self.stacks for frame in stack}:
            if frame.file:
                found[frame.file].add(frame.line)
        return dict(found)


def read(runs: Sequence[Path], built: Iterable[Path]) -> Profile:
    """The mean of the runs, each of which has a folder."""
    own, files = set(built), [file for run in runs for file in run.glob("*.samples")]
    stacks: dict[tuple[Address, ...], float] = defaultdict(float)
    loaded: dict[Path, None] = {}
    count, seconds = 0, 0.0
    for file in sorted(files, key=lambda file: -file.stat().st_size):
        modules = _Modules(file.with_suffix(".modules"))
        loaded |= dict.fromkeys(modules.paths)
        samples = list(_samples(file))
        thread, earlier = _leading_thread(samples, int(file.stem)), 0.0
        for moment, _, addresses in (s for s in samples if s[1] == thread and s[2]):
            stack = tuple(filter(None, map(modules.locate, reversed(addresses))))
            stacks[stack] += min(moment - earlier, LONGEST_TICK_SECONDS) / len(runs)
            earlier, count = moment, count + 1
        seconds += samples[-1][0] / len(runs) if samples else 0
    with_lines = [path for path in loaded if path in own or any(map(path.is_relative_to, own))]
    lines = lines_of(a for stack in stacks for a in stack if a[0] in with_lines)
    found: dict[tuple[Frame, ...], float] = defaultdict(float)
    for stack, spent in stacks.items():
        found[tuple(f for a in stack for f in lines.get(a) or [Frame(a[0])])] += spent
    return Profile(found, count, seconds, with_lines)


def lines_of(addresses: Iterable[Address]) -> dict[Address, list[Frame]]:
    """More than one frame where functions were inlined, the outermost first."""
    wanted = set(addresses)
    found = _looked_up(wanted)
    for back in STEPS_BACK:  # clang gives no line to an instruction that serves several.
        vague = {(module, at) for module, at in wanted if not _has_line(found.get((module, at)))}
        earlier = _looked_up({(module, at - back) for module, at in vague if at > back})
        found |= {
            (m, at + back): frames for (m, at), frames in earlier.items() if _has_line(frames)
        }
    return found


def _has_line(frames: Sequence[Frame] | None) -> bool:
    return not frames or frames[-1].line > 0


def _looked_up(addresses: Iterable[Address]) -> dict[Address, list[Frame]]:
    by_module = defaultdict(list)
    for module, address in addresses:
        by_module[module].append(address)
    found: dict[Address, list[Frame]] = {}
    for module, own in by_module.items():
        for start in range(0, len(own), ADDRESSES_AT_ONCE):
            frames: list[Frame] = []
            for line in _symbolize(module, own[start : start + ADDRESSES_AT_ONCE]):
                if line.startswith("0x"):
                    found[module, int(line, 16)] = frames = []
                elif place := re.fullmatch(r"(/.*):(?:(\d+)|\?)( \(discriminator \d+\))?", line):
                    frames.insert(0, Frame(module, _real(place[1]), int(place[2] or 0)))
    return found


def _symbolize(module: Path, addresses: Sequence[int]) -> list[str]:
    if not (tool := shutil.which("addr2line")):
        raise UnavailableError("Extraction needs addr2line (on Debian: apt install binutils).")
    command = [tool, "-a", "-i", "-e", str(module), *map(hex, addresses)]
    return process.run(command, seconds=SYMBOLIZER_SECONDS).output.splitlines()


@functools.lru_cache(maxsize=4096)
def _real(path: str) -> Path:
    return Path(os.path.realpath(path))


def _samples(file: Path) -> Iterator[tuple[float, int, list[int]]]:
    words, at = np.fromfile(file, np.uint64), 0
    while at + 3 <= len(words):
        nanoseconds, thread, count = words[at : at + 3].tolist()
        yield nanoseconds / 1e9, thread, words[at + 3 : at + 3 + count].tolist()
        at += 3 + count


def _leading_thread(samples: Sequence[tuple[float, int, list[int]]], main: int) -> int:
    """One thread's time is the run's. It is the main thread, unless that only waits for others."""
    counts = Counter(thread for _, thread, _ in samples)
    busiest, most = counts.most_common(1)[0] if counts else (main, 0)
    return main if counts[main] >= IDLE_SHARE * most else busiest


class _Modules:
    def __init__(self, listing: Path) -> None:
        rows = [line.split(" ", 3) for line in os.fsdecode(listing.read_bytes()).splitlines()]
        self._ranges = [(int(base), int(at), int(size), Path(p)) for base, at, size, p in rows]
        self.paths = [path for *_, path in self._ranges]
        self.locate = functools.cache(self._locate)

    def _locate(self, address: int) -> Address | None:
        for base, start, size, path in self._ranges:
            if 0 <= address - base - start < size:
                return path, address - base
        return None
