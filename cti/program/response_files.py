"""Files from which a compiler reads more of its command line."""

import os
import shlex
from pathlib import Path


def words_in(file: Path, read: set[Path]) -> list[str]:
    """Nothing if the build has deleted it again, or if it is among those `read` before."""
    if file in read:
        return []
    read.add(file)
    try:
        text = os.fsdecode(file.read_bytes()).removeprefix("\ufeff").replace("\0", " ")
    except OSError:
        return []
    try:
        return shlex.split(text)
    except ValueError:  # Compilers let a quote stay open.
        return text.split()
