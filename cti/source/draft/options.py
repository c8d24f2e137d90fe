"""What a person may say about a source file, and what they get back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Value

LANGUAGES = {
    ".c": "c",
    **dict.fromkeys((".cpp", ".cc", ".cxx", ".c++"), "c++"),
    **dict.fromkeys((".f", ".for", ".f90", ".f95", ".f03", ".f08"), "fortran"),
    ".cl": "opencl",
    ".cu": "cuda",
}
"""By a file's suffix, in lower case."""


@dataclass(frozen=True)
class DraftOptions:
    name: str | None = None
    entry: str | None = None
    sizes: Mapping[str, int] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)
    shapes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    data: Mapping[str, Path] = field(default_factory=dict)
    launch_global: Sequence[str] = ()
    launch_local: Sequence[str] = ()
    parameters: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    flags: Sequence[str] | None = None
    defines: Sequence[str] = ()
    """Each is NAME or NAME=VALUE, as after -D."""
    compiler: str | None = None
    include_folders: Sequence[Path] = ()


@dataclass(frozen=True)
class Draft:
    codelet: Codelet
    assumptions: tuple[str, ...]
    """A sentence for each thing that was guessed."""
