"""What is known of a program's launches: their times, and all that one of them was given."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cti.extraction.cutting import ReplayError
from cti.extraction.sampling import Address
from cti.extraction.timing import Calls

# By the words of runtime/*.c.
OBSTACLES = {
    "large": "Its buffers hold more than a capture may. Use smaller input, or raise --max-capture.",
    "unsaved": "Its buffers could not be read or saved. See that the disk has room for them twice.",
    "unset": "One of its arguments was set in a way that CTI does not see.",
    "virtual": "It takes shared virtual memory. Pass it buffers, to capture it.",
    "waiting": "It is launched while a user event is open, so CTI cannot wait for it.",
    "failed": "Its launch fails in the program. Look at the status that the launch gives there.",
    "graph": "It is launched into a CUDA graph. Launch it on a plain stream, to capture it.",
    "cooperative": "Its launch is cooperative or has clusters, which a codelet's cannot.",
    "driver": "The driver does not tell a kernel's parameters. Install one for CUDA 12.4 or later.",
}
NOT_REACHED = (
    "The run that should have captured its launch never came to it. Give input that makes each run "
    "the same."
)
MIN_SECONDS = 1e-9


class NotReachedError(ReplayError):
    """The run ended before that launch."""


@dataclass(frozen=True)
class Kernel:
    key: str
    language: str
    symbol: str
    """Mangled, in CUDA C++."""
    calls: Calls
    """One that could not be timed took no time."""
    obstacle: str | None = None

    @property
    def seconds(self) -> float:
        return float(self.calls.seconds.sum(dtype=float))


@dataclass(frozen=True)
class Memory:
    """An allocation, as files with its bytes around the launch."""

    address: int
    before: Path
    after: Path

    @property
    def end(self) -> int:
        return self.address + self.before.stat().st_size


@dataclass(frozen=True)
class Buffer:
    address: int


@dataclass(frozen=True)
class Local:
    size_bytes: int


Given = bytes | int | float | Buffer | Local
"""In CUDA, bytes may hold addresses. A number has its parameter's type."""


@dataclass(frozen=True)
class Record:
    total: Sequence[int]
    group: Sequence[int]
    arguments: Sequence[Given]
    memories: Sequence[Memory]
    folder: Path
    """Where the program was as it compiled the kernel, or else as it launched it."""
    offset: Sequence[int] = ()
    shared_bytes: int = 0
    source: bytes = b""
    """If it was compiled as the program ran."""
    options: str = ""
    variables: Mapping[str, Memory] = field(default_factory=dict)
    frames: Sequence[Address] = ()
    """The innermost first."""
    build_frames: Sequence[Address] = ()
    """Those of the call that compiled it."""


def kernels(folder: Path) -> list[Kernel]:
    """The busiest first. Where several processes ran one, its launches are those of the first."""
    found: dict[str, Kernel] = {}
    for file in sorted(folder.glob("*.launches"), key=lambda file: int(file.stem)):
        launches = defaultdict(list)
        for line in file.read_text(errors="replace").splitlines():
            if len(words := line.split()) == 5:
                launches[words[0], words[1], words[2]].append((int(words[3]), words[4]))
        for (key, language, symbol), own in launches.items():
            seconds = [max(1e-9 * time, MIN_SECONDS) * (word == "-") for time, word in own]
            calls = Calls(len(own), np.array(seconds, np.float32), False)
            obstacle = None if any(seconds) else OBSTACLES[own[0][1]]
            found.setdefault(key, Kernel(key, language, symbol, calls, obstacle))
    return sorted(found.values(), key=lambda kernel: -kernel.seconds)


def read(folder: Path, key: str) -> Record:
    path = folder / f"{key}.record"
    lines = os.fsdecode(path.read_bytes()).splitlines() if path.exists() else []
    facts, arguments = defaultdict(list), list[Given]()
    for word, _, rest in (line.partition(" ") for line in lines):
        facts[word].append(rest)
        if word == "value":
            arguments.append(bytes.fromhex(rest))
        elif word in ("buffer", "local"):
            arguments.append((Buffer if word == "buffer" else Local)(int(rest)))
    if facts["obstacle"]:
        raise ReplayError(OBSTACLES[facts["obstacle"][0]])
    if not facts["done"]:
        raise NotReachedError(NOT_REACHED)

    def numbers(word: str) -> list[int]:
        return [int(number) for line in facts[word] for number in line.split()]

    def numbered(word: str) -> list[tuple[int, str]]:
        return [(int(n), rest) for n, _, rest in (line.partition(" ") for line in facts[word])]

    memories = {
        at: Memory(at, folder / f"{key}.{at}.before", folder / f"{key}.{at}.after")
        for at in numbers("memory")
    }
    return Record(
        numbers("total"),
        numbers("group"),
        arguments,
        list(memories.values()),
        Path(facts["folder"][-1]),
        numbers("offset"),
        sum(numbers("shared")),
        bytes.fromhex("".join(facts["source"])),
        os.fsdecode(bytes.fromhex("".join(facts["options"]))),
        {name: memories[at] for at, name in numbered("variable")},
        [(Path(module), at) for at, module in numbered("frame")],
        [(Path(module), at) for at, module in numbered("builder")],
    )
