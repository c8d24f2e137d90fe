"""Things that can be made again (builds, generated data, parses), and folders for work in hand."""

import contextlib
import errno
import functools
import hashlib
import json
import os
import platform
import shutil
import subprocess
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs
import psutil

from cti import host
from cti.confinement import cell
from cti.errors import CtiError, InputError

MAX_BYTES = 10 << 30
FULL_BYTES = 256 << 20
"""A disk with less room counts as full: a tool that fails removes what it had written."""
PROBE_BYTES = 1 << 20
DAY_SECONDS = 24 * 3600


def entry(kind: str, key: object, make: Callable[[Path], object]) -> Path:
    """The folder that `make` filled for `key`, which is any JSON value.

    It is made once and appears whole, under another path than the one that `make` saw.
    If `make` raises, nothing is kept.
    """
    folder = _folder(kind, key)
    if folder.is_dir():
        os.utime(folder)
        return folder
    with scratch() as work:
        draft = work / kind
        draft.mkdir()
        make(draft)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another process made it meanwhile.
                raise
    return folder


def common_entry(kind: str, key: object, make: Callable[[Path], object]) -> Path:
    """One that no codelet has a say in. It is made once, unconfined, and each cell gets a copy."""
    with cell.inside(None):
        original = entry(kind, key, make)
    return entry(kind, key, lambda copy: shutil.copytree(original, copy, dirs_exist_ok=True))


@contextlib.contextmanager
def confined(key: object = None) -> Iterator[None]:
    """In the block, the cache is that of one cell. One without a key is kept no longer."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(cell.inside(None))
        root = stack.enter_context(scratch()) if key is None else entry("cell", key, str)
        _furnish(root)
        stack.enter_context(
            cell.inside(cell.Cell(root, stack.enter_context(scratch(root / "work"))))
        )
        yield


def location() -> Path:
    chosen = os.environ.get("CTI_CACHE", "")
    if not (_prepare(chosen) / "work").is_dir():  # It may be deleted while a server runs.
        _prepare.cache_clear()
    return _prepare(chosen)


def require_room(log: str) -> None:
    """Given a failed child's log. A full disk says nothing of the codelet, so it is no trial."""
    for reason in map(os.strerror, (errno.ENOSPC, errno.EDQUOT)):
        if reason not in log:  # A log may also just quote it, so the disks are asked too.
            continue
        for variable, folder in (("CTI_CACHE", location()), ("TMPDIR", tempfile.gettempdir())):
            if _is_full(Path(folder)):
                raise CtiError(
                    f"{folder}: {reason}. Make room, or set {variable} to another folder."
                )


def _is_full(folder: Path) -> bool:
    """Only writing shows that a quota is used up."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(PROBE_BYTES))
            os.fsync(probe.fileno())
        return shutil.disk_usage(folder).free < FULL_BYTES
    except OSError as error:
        return error.errno in (errno.ENOSPC, errno.EDQUOT)


def forget(kind: str, key: object) -> None:
    with scratch() as trash, contextlib.suppress(FileNotFoundError):
        _folder(kind, key).rename(trash / kind)


@contextlib.contextmanager
def scratch(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder. If this process is killed, a later one removes it."""
    folder = Path(
        tempfile.mkdtemp(prefix=f"{os.getpid()}-{_host_mark()}-", dir=parent or _root() / "work")
    )
    try:
        yield folder
    finally:
        _remove(folder)


class Folder:
    """A scratch folder that lasts as long as this object."""

    def __init__(self) -> None:
        stack = contextlib.ExitStack()
        self.path = stack.enter_context(scratch())
        weakref.finalize(self, stack.close)


def prune(root: Path) -> None:
    """Once a day, drop the least recently used entries past the limit, but none from that day."""
    stamp, yesterday = root / "pruned", time.time() - DAY_SECONDS
    if stamp.exists() and stamp.stat().st_mtime > yesterday:
        return
    stamp.touch()
    kept_bytes = 0
    with contextlib.suppress(OSError, RecursionError):  # Another process may be at it too.
        for folder in sorted((root / "entries").iterdir(), key=lambda f: -f.stat().st_mtime):
            kept_bytes += sum(file.lstat().st_size for file in folder.rglob("*"))
            if kept_bytes > MAX_BYTES and folder.stat().st_mtime < yesterday:
                with scratch(root / "work") as trash:  # Moved first: nobody must find half of it.
                    folder.rename(trash / folder.name)


def remove_abandoned(work: Path) -> None:
    """Removes the scratch folders of processes that are gone."""
    for folder in work.iterdir():
        owner, _, rest = folder.name.partition("-")
        if rest.startswith(_host_mark()) and owner.isdigit() and not psutil.pid_exists(int(owner)):
            _remove(folder)


def _remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder, ignore_errors=True)
    except RecursionError:
        subprocess.run(["rm", "-rf", folder], check=False)


def _host_mark() -> str:
    """A process id means nothing on another host that shares the folder."""
    return hashlib.sha256(platform.node().encode()).hexdigest()[:8]


def _folder(kind: str, key: object) -> Path:
    name = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]
    return _root() / "entries" / f"{kind}-{name}"


def _root() -> Path:
    return within.root if (within := cell.current()) else location()


def _furnish(root: Path) -> None:
    for part in ("entries", "work"):
        (root / part).mkdir(exist_ok=True)
    remove_abandoned(root / "work")


@functools.cache
def _prepare(chosen: str) -> Path:
    root = Path(chosen).expanduser().absolute() if chosen else _default_root()
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if root.stat().st_uid != os.getuid():
            raise PermissionError(0, "it belongs to another user")
        if obstacle := _obstacle(root):
            raise PermissionError(0, obstacle)
        _furnish(root := root.resolve())
        prune(root)
    except OSError as error:
        raise InputError(
            f"{root}: cannot keep builds here: {error.strerror}. Set CTI_CACHE to another folder."
        ) from None
    return root


def _default_root() -> Path:
    usual = platformdirs.user_cache_path("cti")
    existing = next(folder for folder in (usual, *usual.parents) if os.access(folder, os.F_OK))
    if host.is_on_network(usual) or _obstacle(existing):
        return Path(tempfile.gettempdir()) / f"cti-cache-{os.getuid()}"
    return usual


def _obstacle(folder: Path) -> str:
    if not os.access(folder, os.W_OK):
        return "it is not writable"
    return "" if host.may_run_programs_in(folder) else "its file system is mounted noexec"
