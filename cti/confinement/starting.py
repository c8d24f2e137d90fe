"""What it takes to start a child in its cell, and to tell how it ended."""

import contextlib
import errno
import os
import shutil
import signal
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cti.confinement import methods, toolchain, warden
from cti.confinement.cell import Cell
from cti.confinement.warden import Warden


@contextlib.contextmanager
def confined(
    command: Sequence[str | Path], cell: Cell, folder: Path | None, group: int
) -> Iterator[tuple[list[str], dict[str, Any], Warden]]:
    """The command and the options for Popen, to be called in the block."""
    method, folder = methods.working(), folder or cell.home
    ours, theirs = socket.socketpair()
    with theirs:
        command = [_program(str(command[0]), cell, folder), *command[1:]]
        yield (
            methods.Launch(command, cell, folder, theirs.fileno()).by(method),
            {"cwd": folder, "env": toolchain.environment(cell), "pass_fds": [theirs.fileno()]},
            Warden(group, ours, [cell.home, folder]),
        )


def ending(code: int, watching: Warden) -> tuple[int, str]:
    """Its exit code, and the limit that it passed, if any."""
    code = methods.exit_code(code)
    return code, watching.verdict or (warden.too_much_written() if code == -signal.SIGXFSZ else "")


def _program(name: str, cell: Cell, folder: Path) -> Path:
    path = folder / name if "/" in name else Path(shutil.which(name) or folder / name)
    if not path.is_file():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    if path.resolve().is_relative_to(cell.root):
        path.chmod(0o700)  # A confined linker cannot.
    return path
