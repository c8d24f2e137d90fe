"""The one place where child processes start: compilers, parsers and code under test."""

import contextlib
import contextvars
import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self, cast

import psutil

from cti import host
from cti.confinement import cell, limits
from cti.errors import CtiError

if TYPE_CHECKING:
    from cti.confinement.warden import Warden

POLL_SECONDS, SLOWEST_POLL_SECONDS = 0.05, 0.5
LOG_BYTES = 1 << 20
OUTPUT_BYTES = 256 << 20
IN_ENGLISH = {"LC_MESSAGES": "C", "LANGUAGE": "C"}
"""Compilers' messages are read. LC_ALL overrides the first of these, but not the second."""

# Leads the child's process group, and kills it when its input closes. The kernel closes that pipe
# however CTI ends, so not even `kill -9` leaves a compiler's grandchild or a spinning kernel.
WATCHDOG = ("/bin/sh", "-c", "read _; kill -9 0")

_stop = contextvars.ContextVar[threading.Event | None]("stop", default=None)


class ChildError(CtiError):
    """A child could not start, was stopped, or ended while an answer was due."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class ChildTimeoutError(ChildError):
    """A child ran past its time limit."""


class Stopped(BaseException):
    """The work is no longer wanted. Like Ctrl-C, no workflow may catch it."""


@dataclass(frozen=True)
class Finished:
    """A child that ended by itself. `log` is its standard error."""

    code: int
    output: str
    log: str


def run(
    command: Sequence[str | Path],
    *,
    seconds: float,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> Finished:
    """Runs `command` to its end. Raises ChildError if it cannot start or passes a limit."""
    with Child(command, folder=folder, environment=environment) as child:
        return child.finish(seconds)


def python_module(name: str, *arguments: str | Path) -> list[str | Path]:
    """The command that runs a module in this Python, with nothing imported from its folder."""
    return [sys.executable, "-P", "-m", name, *arguments]


@contextlib.contextmanager
def stopped_by(signal_to_stop: threading.Event) -> Iterator[None]:
    """Once it is set, whatever waits for a child in this block raises Stopped."""
    token = _stop.set(signal_to_stop)
    try:
        yield
    finally:
        _stop.reset(token)


def check_not_stopped() -> None:
    if (stop := _stop.get()) and stop.is_set():
        raise Stopped


class Child:
    """A running child that takes and gives lines of text. Inside a cell, it is confined."""

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._memory_bytes = limits.memory_bytes(confined=False)
        self._warden: Warden | None = None
        self._ending = contextlib.ExitStack()
        try:
            self._process = self._start(command, folder, {**IN_ENGLISH, **(environment or {})})
        except BaseException as error:
            self._ending.close()
            if isinstance(error, OSError):
                raise ChildError(f"could not start {command[0]}: {error.strerror}") from None
            raise
        self._input = cast(IO[bytes], self._process.stdin)
        # A child that does not read has its limit too.
        os.set_blocking(self._input.fileno(), False)
        self._output, self._log = bytearray(), bytearray()
        self._streams = selectors.DefaultSelector()
        for stream, buffer in (
            (self._process.stdout, self._output),
            (self._process.stderr, self._log),
        ):
            self._streams.register(cast(IO[bytes], stream), selectors.EVENT_READ, buffer)
        self._started = time.monotonic()
        self._next_check = self._started + POLL_SECONDS

    def ask(self, line: str, seconds: float) -> str:
        """Sends a line and returns the line that answers it."""
        deadline = time.monotonic() + seconds
        unsent = os.fsencode(line) + b"\n"
        while unsent or b"\n" not in self._output:
            with contextlib.suppress(BrokenPipeError):  # How it ended is told below.
                unsent = unsent[self._input.write(unsent) or 0 :]
            if not self._pump(deadline):
                raise ChildError(describe_ending(self._code), self.take_log())
        answer, _, self._output[:] = self._output.partition(b"\n")
        return answer.decode(errors="replace")

    def finish(self, seconds: float) -> Finished:
        deadline = time.monotonic() + seconds
        self._input.close()
        while self._pump(deadline):
            pass
        output = self._output.decode(errors="replace")
        return Finished(self._code, output, self.take_log())

    def take_log(self) -> str:
        """What the child wrote to standard error since this was last called."""
        text = self._log.decode(errors="replace")
        self._log.clear()
        return text

    def close(self) -> None:
        """Ends the child and all that it started."""
        self._streams.close()
        self._ending.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start(
        self, command: Sequence[str | Path], folder: Path | None, added: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        within, pipe, nothing = cell.for_a_child(), subprocess.PIPE, subprocess.DEVNULL
        options: dict[str, Any] = {"cwd": folder, "env": {**os.environ, **added}}
        if cell.MARK not in os.environ:  # In a cell, there is one group for all.
            watchdog = subprocess.Popen(
                WATCHDOG, stdin=pipe, stdout=nothing, stderr=nothing, process_group=0
            )
            options["process_group"] = self._ending.enter_context(watchdog).pid
        with contextlib.ExitStack() as until_started:
            if within:
                from cti.confinement import starting

                confined = starting.confined(command, within, folder, watchdog.pid)
                command, changed, self._warden = until_started.enter_context(confined)
                options |= {**changed, "env": {**changed["env"], **added}}
                self._ending.callback(self._warden.dismiss)
            process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, **options
            )
        self._ending.enter_context(process)
        self._ending.callback(_kill, process, options.get("process_group"))
        return process

    @property
    def _code(self) -> int:
        if self._warden is None:
            return self._process.returncode
        from cti.confinement import starting

        code, offence = starting.ending(self._process.returncode, self._warden)
        if offence:
            raise ChildError(offence, self.take_log())
        return code

    def _pump(self, deadline: float) -> bool:
        """Collects output for a moment and enforces the limits. False once the child has ended."""
        check_not_stopped()
        now = time.monotonic()
        if now > deadline:
            raise ChildTimeoutError("ran past its time limit", self.take_log())
        if now > self._next_check:
            self._check_size()
            # A check takes milliseconds of a CPU that a long, threaded run needs for itself.
            pause = min(max(POLL_SECONDS, (now - self._started) / 4), SLOWEST_POLL_SECONDS)
            self._next_check = time.monotonic() + pause
        if not self._streams.get_map():
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(POLL_SECONDS)
            return self._process.returncode is None
        ended = self._process.poll() is not None
        ready = self._streams.select(0 if ended else POLL_SECONDS)
        for stream, _ in ready:
            if data := os.read(stream.fd, 1 << 16):
                stream.data.extend(data)
            else:
                self._streams.unregister(stream.fileobj)
        if len(self._log) > 2 * LOG_BYTES:  # A first error and a last word both matter.
            del self._log[LOG_BYTES // 2 : -LOG_BYTES // 2]
        return bool(ready) or not ended

    def _check_size(self) -> None:
        is_watched = self._warden or cell.MARK in os.environ
        if not is_watched and _holds_more(self._process.pid, self._memory_bytes):
            raise ChildError(limits.out_of_memory(self._memory_bytes), self.take_log())
        if len(self._output) > OUTPUT_BYTES:
            raise ChildError(f"printed more than {OUTPUT_BYTES >> 20} MiB", self.take_log())


def _holds_more(pid: int, max_bytes: int) -> bool:
    """Watched, not set with RLIMIT_AS: GPU drivers and PoCL reserve far more than they touch."""
    resident_bytes = 0
    with contextlib.suppress(psutil.Error):
        family = [psutil.Process(member) for member in (pid, *host.descendants(pid))]
        resident_bytes = sum(member.memory_info().rss for member in family)
        if resident_bytes > max_bytes and len(family) > 1 and psutil.LINUX:
            # Forks share their pages.
            resident_bytes = sum(member.memory_full_info().pss for member in family)
    return resident_bytes > max_bytes


def _kill(process: "subprocess.Popen[bytes]", group: int | None) -> None:
    with contextlib.suppress(OSError):
        if group:
            os.killpg(group, signal.SIGKILL)
    with contextlib.suppress(OSError):
        process.kill()  # It may have left its group.


def describe_ending(code: int) -> str:
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
