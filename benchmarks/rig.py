"""What the benchmarks share: a repository of their own, the command line, and a small kernel."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

CTI = (sys.executable, "-m", "cti")
SCALE = Path(__file__).with_name("scale")
"""A codelet that reads n doubles and writes n."""
COMPILERS = ("cc1", "cc1plus", "f951", "lto1", "clang")
POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Watched:
    status: int
    output: str
    """Its last megabyte."""
    seconds: float
    peak_bytes: int
    """Of all its processes together, but for compilers."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_bytes / 1e6:,.0f} MB"


@contextlib.contextmanager
def new_repository(*options: str) -> Iterator[Path]:
    """Sets up a repository and an empty build cache, and gives a folder for other files."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(CTI_HOME=f"{folder}/home", CTI_CACHE=f"{folder}/cache")
        cti("init", *options)
        yield Path(folder)


def cti(*words: str | Path) -> dict[str, Any]:
    done = subprocess.run([*CTI, *words, "--json"], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"cti {' '.join(map(str, words))}: {done.stderr or done.stdout}")
    return dict(json.loads(done.stdout))


def watched(command: Sequence[str | Path], folder: Path) -> Watched:
    with tempfile.TemporaryFile() as output:
        started, peak = time.perf_counter(), 0
        quiet = subprocess.DEVNULL
        child = psutil.Popen(command, cwd=folder, stdin=quiet, stdout=output, stderr=quiet)
        while child.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = (child, *child.children(recursive=True))
                held = (p.memory_info().rss for p in family if not p.name().startswith(COMPILERS))
                peak = max(peak, sum(held))
            time.sleep(POLL_SECONDS)
        seconds = time.perf_counter() - started
        output.seek(max(0, output.tell() - (1 << 20)))
        return Watched(child.returncode, output.read().decode(errors="replace"), seconds, peak)
