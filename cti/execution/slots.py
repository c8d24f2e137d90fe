"""One timing at a time on each processor, across all of a host's processes and users."""

import contextlib
import fcntl
import os
from collections.abc import Iterator


@contextlib.contextmanager
def hold(slot: str) -> Iterator[None]:
    # Not under $TMPDIR, which batch systems set for each job. Opened for reading, and made only
    # if absent, because that is all that /tmp allows with another user's file.
    # Containers on one host name a folder that they share.
    folder = os.environ.get("CTI_LOCKS") or "/tmp"
    path, flags = f"{folder}/cti-slot-{slot}.lock", os.O_RDONLY | os.O_NOFOLLOW
    try:
        descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL)
        os.fchmod(descriptor, 0o644)
    except FileExistsError:
        descriptor = os.open(path, flags)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
