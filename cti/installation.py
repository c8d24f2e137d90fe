"""How CTI is installed here: its version, its platform, and the command that adds an extra."""

import importlib.util
import os
import shlex
import sys
from importlib import metadata

from cti.errors import UnavailableError

DISTRIBUTION = "codelet-tuning"


def version() -> str:
    return metadata.version(DISTRIBUTION)


def require_posix() -> None:
    """Before the imports that would fail: children need process groups, and timing needs flock."""
    if os.name != "posix":
        raise UnavailableError("CTI does not run on Windows itself. Install it under WSL 2.")


def pip_install(*packages: str) -> str:
    """The shell command that adds them to this very Python, which need not have pip."""
    if importlib.util.find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install"]
    elif (metadata.distribution(DISTRIBUTION).read_text("INSTALLER") or "").strip() == "uv":
        installer = ["uv", "pip", "install", "--python", sys.executable]
    else:
        installer = ["pip", "--python", sys.executable, "install"]
    return shlex.join([*installer, *packages])


def command(extra: str) -> str:
    """It names the extra's packages, since CTI is in no index and its wheel may be gone."""
    entries = (entry.partition(";") for entry in metadata.requires(DISTRIBUTION) or ())
    return pip_install(*(name.strip() for name, _, marker in entries if f"'{extra}'" in marker))


def advice(extra: str) -> str:
    """The last sentence of a message. It has no full stop, so that it can be pasted."""
    return f'Install the extra "{extra}": {command(extra)}'


def cuda_advice() -> str:
    return f"Install CuPy. For CUDA 13: {command('cuda')}\nFor CUDA 12: {command('cuda12')}"


def require(extra: str, *modules: str, needed_by: str) -> None:
    """Raises UnavailableError, with the command, unless the extra's modules can be imported."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise UnavailableError(f"{needed_by} needs {module}. {advice(extra)}")
