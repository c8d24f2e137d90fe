"""Calls of a native codelet that its harness samples, traces or diverts (harness/inspect.c)."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cti.codelet.codelet import Codelet
from cti.execution.bench import Bench
from cti.execution.session import Session

# In the order of a signal's context.
REGISTERS = [f"r{name}" for name in (*range(8, 16), "di", "si", "bp", "bx", "dx", "ax", "cx", "sp")]
WATCH_SECONDS, MAX_CALLS = 0.02, 4000
SHORTEST_PERIOD_SECONDS, SAMPLES_A_CALL = 1e-4, 1000
MAX_CHARACTERS = 32_000_000
"""Of what the program reports, which is its own to write."""


@dataclass(frozen=True)
class Layout:
    code_address: int
    """Where diverted code is put."""
    tally_offset: int
    """Of two words that each thread has, from %fs."""


@dataclass(frozen=True)
class Step:
    """The state before one instruction."""

    address: int
    code: bytes
    registers: Mapping[str, int]


@dataclass(frozen=True)
class Diverted:
    seconds: float
    tally: int
    hertz: float


def program_of(bench: Bench, codelet: Codelet) -> Path:
    return Path(
        bench.backend.build(codelet, bench.device, bench.settings.timeout_seconds).command[0]
    )


@contextlib.contextmanager
def start(bench: Bench, codelet: Codelet, seconds: float) -> Iterator["Inspector"]:
    """`seconds` is about one call's. Everything here raises TrialError."""
    program = bench.backend.build(codelet, bench.device, bench.settings.timeout_seconds)
    with bench.temporary() as folder:
        folder.mkdir()
        inspected = dataclasses.replace(program, command=(*program.command, folder))
        with bench.load(codelet, program=inspected) as loaded:
            yield Inspector(loaded.session, folder, seconds, bench.settings.timeout_seconds)


class Inspector:
    def __init__(
        self, session: Session, folder: Path, seconds: float, limit_seconds: float
    ) -> None:
        self._session, self._folder = session, folder
        self._seconds, self._limit_seconds = seconds, limit_seconds
        self._calls = max(1, min(round(WATCH_SECONDS / seconds), MAX_CALLS))
        self._findings: list[list[str]] = []

    @property
    def layout(self) -> Layout:
        ((code_address, distance),) = self._numbers("layout")
        return Layout(code_address, -distance)

    def sample(self) -> list[list[int]]:
        """Call stacks, each from the running instruction outwards."""
        period = max(SHORTEST_PERIOD_SECONDS, self._seconds / SAMPLES_A_CALL)
        calls_seconds = self._obey("sample", self._calls, self._limit_seconds, period)
        self._seconds = min(calls_seconds)
        return self._numbers("stack")

    def trace(self, span: range, share: float, steps: int) -> list[list[Step]]:
        """A few runs of instructions that begin in `span`, which takes `share` of the time."""
        period = max(SHORTEST_PERIOD_SECONDS, self._seconds * share / 4.3)
        self._obey(
            "trace", self._calls, self._limit_seconds, period, (span.start, span.stop, steps)
        )
        bursts: dict[str, list[Step]] = {}
        for burst, address, code, *values in self._fields("step"):
            registers = dict(zip(REGISTERS, (int(value, 16) for value in values), strict=True))
            step = Step(int(address, 16), bytes.fromhex(code), registers)
            bursts.setdefault(burst, []).append(step)
        return list(bursts.values())

    def divert(
        self, code: bytes, address: int, offset: int, calls: int, limit_seconds: float
    ) -> Diverted:
        """Calls in which `address` leads to `offset` in `code`."""
        (self._folder / "code").write_bytes(code)
        seconds = self._obey("divert", calls, limit_seconds, 0, (address, offset, 0))
        ((tally, hertz),) = self._numbers("count")
        return Diverted(min(seconds), tally, hertz)

    def _obey(
        self,
        order: str,
        calls: int,
        limit_seconds: float,
        period_seconds: float,
        numbers: Sequence[int] = (0, 0, 0),
    ) -> list[float]:
        words = (order, round(period_seconds * 1e6), *numbers)
        (self._folder / "order").write_text(" ".join(map(str, words)))
        seconds = self._session.call(calls, limit_seconds)
        with (self._folder / "findings").open(errors="replace") as findings:
            self._findings = [*map(str.split, findings.read(MAX_CHARACTERS).splitlines())]
        return seconds

    def _fields(self, kind: str) -> list[list[str]]:
        return [fields[1:] for fields in self._findings if fields[0] == kind]

    def _numbers(self, kind: str) -> list[list[int]]:
        return [[int(field, 16) for field in fields] for fields in self._fields(kind)]
