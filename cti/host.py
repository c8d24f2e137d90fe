"""Facts about this machine. Whatever only Linux can tell is probed here, with a fallback."""

import contextlib
import functools
import os
import platform
from dataclasses import dataclass
from pathlib import Path

import psutil

NETWORK_FILE_SYSTEMS = ("nfs", "lustre", "gpfs", "beegfs", "cifs", "smb", "ceph", "panfs", "afs")
UNKNOWN_CACHE_BYTES = 64 << 20
CPUS = Path("/sys/devices/system/cpu")


@dataclass(frozen=True)
class Cache:
    level: int
    size_bytes: int
    count: int
    """How many of them the inherited CPU set reaches."""


@functools.cache
def cpu_name() -> str:
    """The processor's model. Virtual machines give whole generations one name, so add numbers."""
    facts = _cpu_facts()
    name = " ".join(facts.get("model name", platform.processor() or platform.machine()).split())
    if "cpu family" in facts and "model" in facts:
        return f"{name} (family {facts['cpu family']}, model {facts['model']})"
    return name


def cpu_identity() -> str:
    """All that `-march=native` resolves from."""
    facts = _cpu_facts()
    return f"{cpu_name()} {facts.get('flags', facts.get('Features', platform.node()))}"


def cpu_flags() -> set[str]:
    return set(_cpu_facts().get("flags", "").split())


def cpus() -> list[int]:
    """The inherited CPU set."""
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def cpu_count() -> int:
    return len(cpus())


@functools.cache
def data_caches() -> tuple[Cache, ...]:
    """From the nearest; empty where the system does not tell."""
    levels: dict[int, dict[str, int]] = {}
    for index in (one for cpu in cpus() for one in CPUS.glob(f"cpu{cpu}/cache/index*")):
        level, kibibytes = _read(index / "level").strip(), _read(index / "size").rstrip("K\n")
        if level.isdigit() and kibibytes.isdigit() and "Instruction" not in _read(index / "type"):
            sharers = _read(index / "shared_cpu_list")
            levels.setdefault(int(level), {})[sharers] = int(kibibytes) << 10
    found = (Cache(n, max(sizes.values()), len(sizes)) for n, sizes in sorted(levels.items()))
    return tuple(cache for cache in found if cache.size_bytes)


def last_level_cache_bytes() -> int:
    return max((cache.size_bytes for cache in data_caches()), default=UNKNOWN_CACHE_BYTES)


@functools.cache
def memory_bytes() -> int:
    """The machine's memory, or its container's share."""
    limit = _read(Path("/sys/fs/cgroup/memory.max")).strip()
    total = psutil.virtual_memory().total
    return min(total, int(limit)) if limit.isdigit() else total


def descendants(pid: int) -> list[int]:
    """Linux can list a thread's children. Without that, all processes are read, in some 10 ms."""
    if not Path("/proc/thread-self/children").exists():
        return [child.pid for child in psutil.Process(pid).children(recursive=True)]
    family = [pid]
    for member in family:  # It grows meanwhile.
        with contextlib.suppress(OSError):
            for thread in Path(f"/proc/{member}/task").iterdir():
                family += map(int, _read(thread / "children").split())
    return family[1:]


def is_on_network(path: Path) -> bool:
    """Whether `path` is on a file system where SQLite's WAL is unsafe and builds are slow."""
    resolved = path.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if resolved.is_relative_to(m.mountpoint)]
    nearest = max(mounts, key=lambda mount: len(mount.mountpoint), default=None)
    return nearest is not None and nearest.fstype.startswith(NETWORK_FILE_SYSTEMS)


def may_run_programs_in(folder: Path) -> bool:
    return not os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0)


@functools.cache
def _cpu_facts() -> dict[str, str]:
    first_cpu = _read(Path("/proc/cpuinfo")).partition("\n\n")[0]
    pairs = (line.partition(":") for line in first_cpu.splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def _read(path: Path) -> str:
    with contextlib.suppress(OSError):
        return path.read_text()
    return ""
