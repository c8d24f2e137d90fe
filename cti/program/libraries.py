"""Building the small C libraries that CTI puts into a person's build and program."""

import functools
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from cti import cache, host
from cti.errors import CtiError, UnavailableError
from cti.execution import process

SECONDS = 120


def built(name: str, files: Sequence[Path]) -> Path:
    compiler = next(filter(None, map(shutil.which, ("gcc", "cc", "clang"))), None)
    if sys.platform != "linux" or compiler is None:
        raise UnavailableError(
            "Working on a whole program needs Linux and a C compiler (on Debian: apt install gcc)."
        )
    sources = [str(file) for file in files if file.suffix == ".c"]
    flags = ["-O2", "-fPIC", "-shared", "-pthread", "-Wl,-z,now"]

    def make(folder: Path) -> None:
        command = [compiler, *flags, *sources, "-o", name, "-ldl", "-lrt"]
        finished = process.run(command, seconds=SECONDS, folder=folder)
        if finished.code:
            raise CtiError(f"CTI's own {name} does not build here; it needs glibc.\n{finished.log}")

    key = [[file.read_text() for file in files], compiler, flags, host.cpu_identity()]
    return cache.entry("library", key, make) / name


def preloading(library: Path) -> dict[str, str]:
    """LD_PRELOAD cannot quote. This process's descriptor is a path that needs no quotes."""
    path = _descriptor(library) if {" ", ":"} & set(str(library)) else library
    return {"LD_PRELOAD": f"{path} {os.environ.get('LD_PRELOAD', '')}"}


@functools.cache
def _descriptor(path: Path) -> str:
    return f"/proc/{os.getpid()}/fd/{os.open(path, os.O_RDONLY)}"
