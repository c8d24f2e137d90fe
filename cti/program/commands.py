"""What a person asks for: how their program is built and run."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Commands:
    folder: Path
    """The program's own. CTI only reads it."""
    build: str
    """A shell command, or the path of a compile_commands.json."""
    run: tuple[str, ...]
    input: Path | None = None
    """What each run reads on standard input."""
