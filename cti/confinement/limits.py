"""How much of the machine a child may take."""

import os

from cti import host
from cti.errors import InputError

MEMORY_SHARE, CONFINED_MEMORY_SHARE = 0.8, 0.33
TASKS, TASKS_FOR_EACH_CPU = 128, 4
OPEN_FILES = 1024
DISK_MB = 2000
FILES = 100_000
DISK_RESERVE_BYTES = 500 * 10**6
"""Whoever is found filling the disk's last part is stopped, whatever the limit."""


def setting(name: str, usual: int) -> int:
    chosen = os.environ.get(name) or str(usual)
    if not (chosen.isdecimal() and int(chosen)):
        raise InputError(f'{name} is "{chosen}". Set it to a number, such as {usual}.')
    return int(chosen)


def memory_bytes(*, confined: bool) -> int:
    """Resident, for a child and its descendants together."""
    share = CONFINED_MEMORY_SHARE if confined else MEMORY_SHARE
    return setting("CTI_MEMORY_LIMIT_MB", int(share * host.memory_bytes()) // 10**6) * 10**6


def disk_bytes() -> int:
    return setting("CTI_DISK_LIMIT_MB", DISK_MB) * 10**6


def tasks() -> int:
    """Processes and threads. OpenMP and PoCL each start a thread for every CPU."""
    return setting("CTI_PROCESS_LIMIT", TASKS + TASKS_FOR_EACH_CPU * host.cpu_count())


def out_of_memory(limit_bytes: int) -> str:
    return (
        f"used more than {limit_bytes // 10**6:,} MB of memory (CTI_MEMORY_LIMIT_MB sets the limit)"
    )
