"""The one place where child processes start: compilers, parsers and code under test."""

import contextlib
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self, cast

import psutil

from cti import host
from cti.errors import CtiError, InputError

POLL_SECONDS, SLOWEST_POLL_SECONDS = 0.05, 0.5
LOG_BYTES = 1 << 20
OUTPUT_BYTES = 256 << 20

# Leads the child's process group, and kills it when its input closes. The kernel closes that pipe
# however CTI ends, so not even `kill -9` leaves a compiler's grandchild or a spinning kernel.
WATCHDOG = ("/bin/sh", "-c", "read _; kill -9 0")


class ChildError(CtiError):
    """A child could not start, was stopped, or ended while an answer was due."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class ChildTimeoutError(ChildError):
    """A child ran past its time limit."""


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


def memory_limit_bytes() -> int:
    """How much resident memory a child and its descendants may hold."""
    chosen = os.environ.get("CTI_MEMORY_LIMIT_MB")
    if not chosen:
        return int(0.8 * host.memory_bytes())
    if not chosen.isdecimal():
        raise InputError(f'CTI_MEMORY_LIMIT_MB is "{chosen}". Set it to a number, such as 4000.')
    return int(chosen) * 10**6


class Child:
    """A running child, under a memory limit, that takes and gives lines of text."""

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._memory_bytes = memory_limit_bytes()
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        self._watchdog = subprocess.Popen(
            WATCHDOG, stdin=pipe, stdout=nothing, stderr=nothing, process_group=0
        )
        try:
            self._process = subprocess.Popen(
                command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                bufsize=0,
                cwd=folder,
                env={**os.environ, "LC_MESSAGES": "C", **(environment or {})},
                process_group=self._watchdog.pid,
            )
        except OSError as error:
            self._watchdog.communicate()
            raise ChildError(f"could not start {command[0]}: {error.strerror}") from None
        self._input = cast(IO[bytes], self._process.stdin)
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
        with contextlib.suppress(BrokenPipeError):  # How it ended is told below.
            self._input.write(os.fsencode(line) + b"\n")
        while b"\n" not in self._output:
            if not self._pump(deadline):
                raise ChildError(describe_ending(self._process.returncode), self.take_log())
        answer, _, self._output[:] = self._output.partition(b"\n")
        return answer.decode(errors="replace")

    def finish(self, seconds: float) -> Finished:
        deadline = time.monotonic() + seconds
        self._input.close()
        while self._pump(deadline):
            pass
        output = self._output.decode(errors="replace")
        return Finished(self._process.returncode, output, self.take_log())

    def take_log(self) -> str:
        """What the child wrote to standard error since this was last called."""
        text = self._log.decode(errors="replace")
        self._log.clear()
        return text

    def close(self) -> None:
        """Ends the child and all that it started."""
        if self._watchdog.returncode is not None:
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._watchdog.pid, signal.SIGKILL)
        self._process.kill()  # It may have left its group.
        self._streams.close()
        with self._process, self._watchdog:
            pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _pump(self, deadline: float) -> bool:
        """Collects output for a moment and enforces the limits. False once the child has ended."""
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
        # Watched, not set with RLIMIT_AS: GPU drivers and PoCL reserve far more than they touch.
        resident_bytes = 0
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            family = (process, *process.children(recursive=True))
            resident_bytes = sum(member.memory_info().rss for member in family)
            if resident_bytes > self._memory_bytes and len(family) > 1:  # Forks share their pages.
                resident_bytes = sum(member.memory_full_info().pss for member in family)
        if resident_bytes > self._memory_bytes:
            raise ChildError(
                f"used more than {self._memory_bytes // 10**6:,} MB of memory "
                "(CTI_MEMORY_LIMIT_MB sets the limit)",
                self.take_log(),
            )
        if len(self._output) > OUTPUT_BYTES:
            raise ChildError(f"printed more than {OUTPUT_BYTES >> 20} MiB", self.take_log())


def describe_ending(code: int) -> str:
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
