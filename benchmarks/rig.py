"""What the benchmarks share: a repository of their own, the command line, and a small kernel."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CTI = (sys.executable, "-m", "cti")
SCALE = Path(__file__).with_name("scale")
"""A codelet that reads n doubles and writes n."""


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
