"""Watching all that a confined child starts, also while nobody is waiting for it."""

import contextlib
import fcntl
import os
import select
import shutil
import signal
import socket
import stat
import struct
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from cti.confinement import limits

POLL_SECONDS = 0.1
RECEIVE, SEND, GO_ON = 0xC0502100, 0xC0182101, 1
NOTIFICATION_BYTES = 80
BLOCK_BYTES = 4096
MEASURES_TO_THE_LIMIT = 8


class Warden:
    """Kills the process group, which no confined child can leave, when it passes a limit."""

    def __init__(self, group: int, channel: socket.socket, writable: Sequence[Path]) -> None:
        self.verdict = ""
        """Why it did."""
        self._group, self._channel, self._writable = group, channel, writable
        self._most_tasks, self._most_disk_bytes = limits.tasks(), limits.disk_bytes()
        self._most_memory_bytes = limits.memory_bytes(confined=True)
        self._tasks = 0
        self._free, self._taken = self._room(), (0, 0)
        self._dismissed = False
        self._killing = threading.Lock()
        threading.Thread(target=self._watch, name="warden", daemon=True).start()

    def dismiss(self) -> None:
        """Before the group's number is free for another."""
        with self._killing:
            self._dismissed = True

    def _watch(self) -> None:
        try:
            with self._channel:
                _, listeners, *_ = socket.recv_fds(self._channel, 1, 1)
            with contextlib.ExitStack() as stack:
                requests = select.poll()
                for listener in listeners:
                    stack.callback(os.close, listener)
                    requests.register(listener, select.POLLIN)
                self._stop(self._first_offence(requests))
        except Exception as error:  # Unwatched, it must not go on.
            self._stop(f"could not be watched ({error})")

    def _first_offence(self, requests: select.poll) -> str:
        due = time.monotonic() + POLL_SECONDS
        while not self._dismissed:
            for listener, event in requests.poll(1000 * POLL_SECONDS):
                if not event & select.POLLIN:  # The last of them has ended.
                    return ""
                self._tasks += 1
                if self._tasks > self._most_tasks and (offence := self._too_many(self._members())):
                    return offence
                _let_start(listener)
            if time.monotonic() > due:
                members = self._members()
                if offence := self._too_many(members) or self._too_large(members):
                    return offence
                due = time.monotonic() + POLL_SECONDS
        return ""

    def _stop(self, verdict: str) -> None:
        with self._killing, contextlib.suppress(ProcessLookupError):
            if verdict and not self._dismissed:
                self.verdict = verdict
                os.killpg(self._group, signal.SIGKILL)

    def _members(self) -> list[int]:
        members = []
        for pid in psutil.pids():
            with contextlib.suppress(ProcessLookupError):
                if os.getpgid(pid) == self._group:
                    members.append(pid)
        return members

    def _too_many(self, members: Sequence[int]) -> str:
        self._tasks = sum(len(_listing(f"/proc/{pid}/task")) for pid in members)
        if self._tasks < self._most_tasks:
            return ""
        return (
            f"started more than {self._most_tasks} processes and threads "
            "(CTI_PROCESS_LIMIT sets the limit)"
        )

    def _too_large(self, members: Sequence[int]) -> str:
        def is_over(file: str, *keys: str) -> bool:
            held_bytes = sum(_kibibytes(pid, file, keys) for pid in members) << 10
            return held_bytes > self._most_memory_bytes

        # Forks share their pages, but telling how many takes long.
        if is_over("status", "VmRSS:", "VmPTE:") and is_over("smaps_rollup", "Pss:"):
            return limits.out_of_memory(self._most_memory_bytes)
        return self._fills_the_disk(members)

    def _fills_the_disk(self, members: Sequence[int]) -> str:
        """Its files are measured only once the disk has lost room, whoever took that."""
        before, self._free = self._free, self._room()
        lost_bytes, lost_files = (max(a - b, 0) for a, b in zip(before, self._free, strict=True))
        self._taken = self._taken[0] + lost_bytes, self._taken[1] + lost_files
        share = max(self._taken[0] / self._most_disk_bytes, self._taken[1] / limits.FILES)
        if share < 1 / MEASURES_TO_THE_LIMIT:
            return ""
        self._taken, held_bytes = (0, 0), 0
        if self._free[0] < limits.DISK_RESERVE_BYTES:
            return "was stopped, since the disk is nearly full"
        for count, facts in enumerate(self._files(members)):
            held_bytes += max(512 * facts.st_blocks, BLOCK_BYTES)
            if count > limits.FILES:
                return f"made more than {limits.FILES:,} files"
            if held_bytes > self._most_disk_bytes:
                return too_much_written()
        return ""

    def _room(self) -> tuple[int, int]:
        return shutil.disk_usage(self._writable[0]).free, os.statvfs(self._writable[0]).f_ffree

    def _files(self, members: Sequence[int]) -> Iterator[os.stat_result]:
        """Those in its folders, and those that it has deleted and keeps open."""
        pending = list(dict.fromkeys(map(str, self._writable)))
        while pending:
            for path in _listing(pending.pop()):
                with contextlib.suppress(OSError):
                    yield (facts := os.lstat(path))
                    if stat.S_ISDIR(facts.st_mode):
                        pending.append(path)
        deleted = {}
        for path in (path for pid in members for path in _listing(f"/proc/{pid}/fd")):
            with contextlib.suppress(OSError):
                if (facts := Path(path).stat()).st_nlink == 0:
                    deleted[facts.st_ino] = facts
        yield from deleted.values()


def too_much_written() -> str:
    return f"wrote more than {limits.disk_bytes() // 10**6:,} MB (CTI_DISK_LIMIT_MB sets the limit)"


def _let_start(listener: int) -> None:
    with contextlib.suppress(FileNotFoundError, InterruptedError):  # The asker was killed.
        request = bytearray(NOTIFICATION_BYTES)
        fcntl.ioctl(listener, RECEIVE, request)
        fcntl.ioctl(listener, SEND, request[:8] + struct.pack("qiI", 0, 0, GO_ON))


def _kibibytes(pid: int, file: str, keys: tuple[str, ...]) -> int:
    """Asks each thread until one knows: a first thread that has ended reports nothing."""
    for task in _listing(f"/proc/{pid}/task"):
        with contextlib.suppress(OSError):
            lines = Path(task, file).read_text(errors="replace").split("\n")
            if found := [int(line.split()[1]) for line in lines if line.startswith(keys)]:
                return sum(found)
    return 0


def _listing(folder: str) -> list[str]:
    try:
        return [entry.path for entry in os.scandir(folder)]
    except OSError:
        return []
