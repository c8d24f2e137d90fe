"""How CTI is installed here: its version, and the command that adds an extra."""

import importlib.util
import shlex
import sys
from importlib import metadata

from cti.errors import UnavailableError

DISTRIBUTION = "codelet-tuning"


def version() -> str:
    return metadata.version(DISTRIBUTION)


def command(extra: str) -> str:
    """The shell command that adds an extra of pyproject.toml to this very Python.

    It names the extra's packages and not CTI, which is in no index, and whose wheel, clone or URL
    may be gone.
    """
    distribution = metadata.distribution(DISTRIBUTION)
    entries = (entry.partition(";") for entry in distribution.requires or ())
    packages = [package.strip() for package, _, marker in entries if f"'{extra}'" in marker]
    if importlib.util.find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install"]
    elif (distribution.read_text("INSTALLER") or "").strip() == "uv":
        installer = ["uv", "pip", "install", "--python", sys.executable]
    else:
        installer = ["pip", "--python", sys.executable, "install"]
    return shlex.join([*installer, *packages])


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
