"""The two ways to hide the machine's files from a child, and which of them works here."""

import functools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cti import cache, home
from cti.confinement import limits, syscalls, toolchain
from cti.confinement.cell import Cell
from cti.errors import InputError, UnconfinedError

BUBBLEWRAP, LANDLOCK = "bubblewrap", "landlock"
OLDEST_LANDLOCK = 2
"""Before it, no file could be moved to another folder, as every cache does."""
SHARED_MEMORY_BYTES = 16 << 20
PROBE_SECONDS = 60


@dataclass(frozen=True)
class Launch:
    """A command, and what it may reach."""

    command: Sequence[str | Path]
    cell: Cell
    folder: Path
    warden: int
    """The descriptor of a socket."""

    def by(self, method: str) -> list[str]:
        from cti.confinement import launcher

        is_wrapped = method == BUBBLEWRAP
        may_signal = is_wrapped or launcher.landlock_version() >= launcher.SCOPES_SINCE
        resources = {"FSIZE": limits.disk_bytes(), "NOFILE": limits.OPEN_FILES, "CORE": 0}
        return [
            *(self._bubblewrap() if is_wrapped else ()),
            *(sys.executable, "-I", "-S", launcher.__file__, str(self.warden)),
            *(() if is_wrapped else self._landlock()),
            *(f"limit={name}:{most}" for name, most in resources.items()),
            *(f"filter={program.hex()}" for program in syscalls.filters(may_signal=may_signal)),
            *("--", *map(str, self.command)),
        ]

    def _landlock(self) -> list[str]:
        paths: dict[str, Sequence[str | Path]] = {
            "list": toolchain.listable(),
            "read": [*toolchain.readable(), *toolchain.PROCESS_FACTS, self.cell.root],
            "use": [*toolchain.devices(), "/proc/self"],
            "write": [self.cell.home, self.folder],
        }
        return [f"{kind}={path}" for kind, some in paths.items() for path in some]

    def _bubblewrap(self) -> list[str]:
        def binding(option: str, *paths: Path) -> list[str]:
            return [word for path in paths for word in (option, str(path), str(path))]

        # A library finds its own files by climbing from /lib, which may be a link into /usr.
        links = [path for path in toolchain.readable() if path.is_symlink()]
        return [
            *("bwrap", "--unshare-all", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"),
            *binding("--dev-bind", *toolchain.devices()),
            *("--size", str(SHARED_MEMORY_BYTES), "--tmpfs", "/dev/shm"),
            *binding("--ro-bind", *sorted({*toolchain.readable()} - {*links}), self.cell.root),
            *(word for link in links for word in ("--symlink", str(link.resolve()), str(link))),
            *binding("--bind", self.cell.home, self.folder),
            *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(self.folder)),
        ]


def working() -> str:
    """The method's name. Raises UnconfinedError, with the reasons, if there is none."""
    method, reasons = _choose(os.environ.get("CTI_CONFINEMENT", ""))
    if method is None:
        raise UnconfinedError(f"This machine cannot confine other people's code. {reasons}")
    return method


def problem() -> str:
    """Empty if code can be confined here."""
    try:
        working()
    except UnconfinedError as error:
        return str(error)
    return ""


def exit_code(code: int) -> int:
    """bubblewrap tells of a signal as a shell does."""
    return 128 - code if code > 128 and working() == BUBBLEWRAP else code


@functools.cache
def _choose(wanted: str) -> tuple[str | None, str]:
    if wanted not in ("", BUBBLEWRAP, LANDLOCK):
        raise InputError(f'CTI_CONFINEMENT is "{wanted}". Set it to {BUBBLEWRAP} or {LANDLOCK}.')
    if reason := _obstacle():
        return None, reason
    reasons = []
    for method in [wanted] if wanted else [BUBBLEWRAP, LANDLOCK]:
        if not (reason := _lack(method) or _failure(method)):
            return method, ""
        reasons.append(f"{method}: {reason.rstrip('.')}.")
    return None, " ".join(reasons)


def _obstacle() -> str:
    """To both methods."""
    if sys.platform != "linux":
        return "That takes Linux."
    for private in (home.chosen(), cache.location()):
        for folder in toolchain.readable():
            if private.resolve().is_relative_to(folder.resolve()):
                return f"{private} lies in {folder}, which compilers must read. Move it."
    try:
        syscalls.filters(may_signal=True)
    except (ImportError, OSError, RuntimeError) as error:
        return f"It needs libseccomp 2.5 (on Debian: apt install libseccomp2): {error}."
    return ""


def _lack(method: str) -> str:
    from cti.confinement import launcher

    if method == BUBBLEWRAP and not shutil.which("bwrap"):
        return "it is not installed (on Debian: apt install bubblewrap)"
    if method == LANDLOCK and launcher.landlock_version() < OLDEST_LANDLOCK:
        return "it needs Linux 5.19, with landlock among the security modules"
    return ""


def _failure(method: str) -> str:
    """Tries it: a child must start, and must not find a file beside its cell."""
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryDirectory() as name:
        (outside := Path(name, "outside")).touch()
        (root := Path(name, "cell")).mkdir()
        cell = Cell(root, root)
        shell = ("/bin/sh", "-c", 'true < "$0" && echo open || echo shut', outside)
        try:
            done = subprocess.run(
                Launch(shell, cell, root, theirs.fileno()).by(method),
                env=toolchain.environment(cell),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=PROBE_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
    if done.stdout == "shut\n":
        return ""
    return done.stderr.strip().rpartition("\n")[2] or "a child could read outside its folder"
