"""The runner's side of the protocol that every built codelet speaks.

A request is one line of tab-separated fields, and so is its answer, which starts with "ok" or
with a failure's status and message.

    hello                   ok                      once the runtime has started
    load PROGRAM DATA       ok [KEY=VALUE…]         folders; DATA holds arguments.txt. A key that
                                                    begins with "metric " has a number
    call COUNT warm|cold N  ok SECONDS…             restores the data, untimed, before each call;
                                                    cold also sweeps N bytes through the CPU's cache
                                                    [transfers=SECONDS] after a time is what it
                                                    leaves out
    save FOLDER             ok [overrun=NAME…] [modified=NAME…]
                                                    writes the outputs, named as their data files

A child that lives on also takes these:

    compile PROGRAM…        ok                      leaves the results where others find it
    power                   ok WATTS                while it calls the kernel over and over
"""

import contextlib
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cti import host
from cti.execution import process
from cti.execution.backend import Program
from cti.execution.measurement import Status, TrialError

START_SECONDS = 120
MAX_SWEEP_BYTES = 1 << 30
SAMPLING_SECONDS = 0.015
MIN_SAMPLES, MAX_SAMPLES = 3, 32
LONG_CALL_SECONDS = 0.1
NO_SHARED_MEMORY = (
    " This clang's OpenMP library needs /dev/shm, which Landlock denies. Use gcc, or clang 18."
)


@dataclass(frozen=True)
class Damage:
    """The arrays that a call touched where it should not."""

    overrun: tuple[str, ...]
    modified: tuple[str, ...]


class Session:
    """One child. Whatever goes wrong in it is raised as a TrialError."""

    def __init__(
        self,
        program: Program,
        folder: Path,
        seconds: float,
        *,
        cold: bool,
        environment: Mapping[str, str],
    ) -> None:
        # Several times the cache, because replacement policies protect lines that were reused.
        sweep_bytes = min(4 * host.last_level_cache_bytes(), MAX_SWEEP_BYTES)
        self._cache = ("cold" if cold else "warm", sweep_bytes)
        self.transfer_seconds: list[float] = []
        """Of each call so far, if the child tells them."""
        with _as_trial_error("The kernel", START_SECONDS):
            self._child = process.Child(program.command, folder=folder, environment=environment)
        try:  # A runtime's start is not the codelet's doing; its static initializers are.
            limit = START_SECONDS if program.lives_on else seconds
            self._ask("hello", doing="Starting the kernel", seconds=limit)
        except BaseException:
            self.close()
            raise

    def load(self, program: Program, data: Path, seconds: float) -> dict[str, str]:
        """Returns what the child knows of the program's provenance."""
        doing = "Compiling or loading the kernel"
        fields = self._ask("load", program.folder, data, doing=doing, seconds=seconds)
        return {key: value for key, _, value in (field.partition("=") for field in fields)}

    def compile(self, programs: Sequence[Program], seconds: float) -> None:
        folders = (program.folder for program in programs)
        self._ask("compile", *folders, doing="The compiler", seconds=seconds)

    def watts(self, seconds: float) -> float:
        return float(self._ask("power", doing="Measuring the power", seconds=seconds)[0])

    def call(self, count: int, seconds: float) -> list[float]:
        fields = self._ask("call", count, *self._cache, doing="The kernel", seconds=seconds)
        named = [field.rpartition("=") for field in fields]
        self.transfer_seconds += [float(value) for key, _, value in named if key == "transfers"]
        return [max(float(value), 1e-9) for key, _, value in named if not key]

    def sample(self, first_seconds: float, seconds: float) -> list[float]:
        """Times more calls after a first, which was a warm-up."""
        if first_seconds > LONG_CALL_SECONDS:
            return self.call(1, seconds)
        enough = time.monotonic() + SAMPLING_SECONDS
        samples = self.call(MIN_SAMPLES, MIN_SAMPLES * seconds)
        while len(samples) < MAX_SAMPLES and time.monotonic() < enough:
            samples += self.call(min(len(samples), MAX_SAMPLES - len(samples)), seconds)
        return samples

    def watch(self, first_seconds: float, seconds: float, how_long: float) -> list[float]:
        """Times calls for a while, and keeps some from all over that time."""
        enough, samples = time.monotonic() + how_long, self.sample(first_seconds, seconds)
        count = max(1, min(round(SAMPLING_SECONDS / first_seconds), MAX_SAMPLES))
        while time.monotonic() < enough:
            samples += self.call(count, count * seconds)
        return samples[:: math.ceil(len(samples) / MAX_SAMPLES)]

    def save(self, folder: Path) -> Damage:
        folder.mkdir()
        fields = self._ask("save", folder, doing="Saving the outputs", seconds=START_SECONDS)
        found = [field.partition("=") for field in fields]
        return Damage(
            overrun=tuple(name for kind, _, name in found if kind == "overrun"),
            modified=tuple(name for kind, _, name in found if kind == "modified"),
        )

    def close(self) -> None:
        self._child.close()

    def _ask(self, *request: object, doing: str, seconds: float) -> list[str]:
        with _as_trial_error(doing, seconds):
            status, *fields = self._child.ask("\t".join(map(str, request)), seconds).split("\t")
        log = self._child.take_log()
        if status == Status.OK:
            return fields
        if status == Status.COMPILE_ERROR:
            raise TrialError.from_compiler(log)
        known = Status(status) if status in list(Status) else Status.CRASHED
        raise TrialError(known, " ".join(fields) or f"The kernel's process said {status!r}.", log)


def script(program: Program, data: Path, calls: int) -> str:
    """The requests of a whole session, for a child that nobody talks to."""
    return f"hello\nload\t{program.folder}\t{data}\ncall\t{calls}\twarm\t0\n"


@contextlib.contextmanager
def _as_trial_error(doing: str, seconds: float) -> Iterator[None]:
    try:
        yield
    except process.ChildTimeoutError as error:
        message = f"{doing} was cut short after {max(seconds, 0):.2g} s."
        raise TrialError(Status.TIMEOUT, message, error.log) from None
    except process.ChildError as error:
        advice = NO_SHARED_MEMORY * ("Can't open SHM" in error.log)
        raise TrialError(Status.CRASHED, f"{doing} {error}.{advice}", error.log) from None
