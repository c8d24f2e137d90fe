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
    save FOLDER             ok [overrun=NAME…] [modified=NAME…] [capped=NAME…]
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

from cti import cache, host
from cti.execution import process
from cti.execution.backend import Program
from cti.execution.measurement import Status, TrialError

START_SECONDS = 120
MAX_SWEEP_BYTES = 1 << 30
SAMPLING_SECONDS = 0.015
MIN_SAMPLES, MAX_SAMPLES = 3, 32
LONG_CALL_SECONDS = 0.1
METRIC = "metric "
NO_SHARED_MEMORY = (
    " This clang's OpenMP library needs /dev/shm, which Landlock denies. Use gcc, or clang 18."
)


@dataclass(frozen=True)
class Damage:
    """The arrays that a call touched where it should not."""

    overrun: tuple[str, ...]
    modified: tuple[str, ...]
    capped: tuple[str, ...] = ()
    """Not damage, but a doubt: those whose `while` loop was ended by its limit of rounds."""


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
        self._cache = ("cold", _sweep_bytes()) if cold else ("warm", 0)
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

    def load(
        self, program: Program, data: Path, seconds: float
    ) -> tuple[dict[str, str], dict[str, float]]:
        """Returns what the child knows of the program's provenance, and its metrics."""
        doing = "Compiling or loading the kernel"
        fields = self._ask("load", program.folder, data, doing=doing, seconds=seconds)
        facts = {key: value for key, _, value in (field.partition("=") for field in fields)}
        named = [key for key in facts if key.startswith(METRIC)]
        metrics = {key.removeprefix(METRIC): _number(facts.pop(key)) for key in named}
        return facts, metrics

    def compile(self, programs: Sequence[Program], seconds: float) -> None:
        folders = (program.folder for program in programs)
        self._ask("compile", *folders, doing="The compiler", seconds=seconds)

    def watts(self, seconds: float) -> float:
        return _number(" ".join(self._ask("power", doing="Measuring the power", seconds=seconds)))

    def call(self, count: int, seconds: float) -> list[float]:
        fields = self._ask("call", count, *self._cache, doing="The kernel", seconds=seconds)
        named = [field.rpartition("=") for field in fields]
        self.transfer_seconds += [_number(value) for key, _, value in named if key == "transfers"]
        samples = [max(_number(value), 1e-9) for key, _, value in named if not key]
        if len(samples) != count:
            raise _garbled(" ".join(fields))
        return samples

    def sample(
        self, first_seconds: float, seconds: float, hopeless_seconds: float = math.inf
    ) -> list[float]:
        """Times more calls after a first, which was a warm-up; only a few if all are hopeless."""
        if first_seconds > LONG_CALL_SECONDS:
            return self.call(1, seconds)
        enough = time.monotonic() + SAMPLING_SECONDS
        samples = self.call(MIN_SAMPLES, MIN_SAMPLES * seconds)
        while len(samples) < MAX_SAMPLES and time.monotonic() < enough:
            samples += self.call(min(len(samples), MAX_SAMPLES - len(samples)), seconds)
            if min(samples) > hopeless_seconds:
                break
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

        def named(key: str) -> tuple[str, ...]:
            return tuple(field.removeprefix(key) for field in fields if field.startswith(key))

        return Damage(named("overrun="), named("modified="), named("capped="))

    def close(self) -> None:
        self._child.close()

    def _ask(self, *request: object, doing: str, seconds: float) -> list[str]:
        with _as_trial_error(doing, seconds):
            status, *fields = self._child.ask("\t".join(map(str, request)), seconds).split("\t")
        log = self._child.take_log()
        if status == Status.OK:
            return fields
        cache.require_room(log)
        if status == Status.COMPILE_ERROR:
            raise TrialError.from_compiler(log)
        if status not in list(Status):
            raise _garbled(status)
        raise TrialError(Status(status), " ".join(fields), log)


def script(program: Program, data: Path, calls: int) -> str:
    """The requests of a whole session, for a child that nobody talks to."""
    return f"hello\nload\t{program.folder}\t{data}\ncall\t{calls}\twarm\t0\n"


def _sweep_bytes() -> int:
    """Several times the cache, because replacement policies protect lines that were reused."""
    return min(4 * host.last_level_cache_bytes(), MAX_SWEEP_BYTES)


def _number(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(text)):
            return int(text) if text.isdecimal() else number
    raise _garbled(text)


def _garbled(answer: str) -> TrialError:
    return TrialError(
        Status.CRASHED,
        f"The kernel's process answered {answer[:40]!r}, which makes no sense. Does the kernel "
        "fork, or write to a file descriptor that it did not open?",
    )


@contextlib.contextmanager
def _as_trial_error(doing: str, seconds: float) -> Iterator[None]:
    try:
        yield
    except process.ChildTimeoutError as error:
        message = f"{doing} was cut short after {max(seconds, 0):.2g} s."
        raise TrialError(Status.TIMEOUT, message, error.log) from None
    except process.ChildError as error:
        cache.require_room(error.log)
        advice = NO_SHARED_MEMORY if "Can't open SHM" in error.log else ""
        raise TrialError(Status.CRASHED, f"{doing} {error}.{advice}", error.log) from None
