"""One timing at a time on each processor, across all of a host's processes and users."""

import contextlib
import fcntl
import os
import threading
from collections.abc import Iterator

from cti.errors import InputError
from cti.execution import process


@contextlib.contextmanager
def hold(slot: str) -> Iterator[None]:
    # Not under $TMPDIR, which batch systems set for each job. Containers on one host name a
    # folder that they share.
    path = f"{os.environ.get('CTI_LOCKS') or '/tmp'}/cti-slot-{slot}.lock"
    try:
        descriptor = _open(path)
    except OSError as error:
        raise InputError(
            f"{path}: cannot keep a lock here: {error.strerror}. Set CTI_LOCKS to a folder that "
            "all who use this machine can write to."
        ) from None
    try:
        _wait_for(descriptor)
        yield
    finally:
        os.close(descriptor)


def _open(path: str) -> int:
    """For reading, and made only if absent: /tmp allows no more with another user's file."""
    flags = os.O_RDONLY | os.O_NOFOLLOW
    try:
        descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        return os.open(path, flags)
    os.fchmod(descriptor, 0o644)
    return descriptor


def _wait_for(descriptor: int) -> None:
    """In a thread, so that a cancelled job need not. Polling would starve behind a busy holder."""
    with contextlib.suppress(BlockingIOError):
        return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def take(copy: int) -> None:  # The lock is the open file's, and goes with its last descriptor.
        try:
            fcntl.flock(copy, fcntl.LOCK_EX)
        finally:
            os.close(copy)

    (taking := threading.Thread(target=take, args=[os.dup(descriptor)], daemon=True)).start()
    while taking.is_alive():
        taking.join(process.SLOWEST_POLL_SECONDS)
        process.check_not_stopped()
    return None
