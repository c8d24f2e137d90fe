"""The files in a program's folder, by their paths from there."""

import os
import posixpath
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from cti.source.edits import Edit

Wanted = Mapping[str, tuple[str, ...]]
"""The flags for each source."""

HEADING = "# Flags for the sources where the program spends its time."


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def paths(self) -> list[str]:
        """Without hidden folders, and without what CMake keeps in its own."""
        found: list[str] = []
        for folder, inner, names in os.walk(self.root):
            inner[:] = [name for name in inner if name[0] != "." and name != "CMakeFiles"]
            found += (Path(folder, name).relative_to(self.root).as_posix() for name in names)
        return sorted(path for path in found if self.has(path))

    def has(self, path: str) -> bool:
        return not path.startswith(("/", "../")) and os.path.isfile(self.root / path)  # noqa: PTH113

    def text(self, path: str) -> str:
        """Decoded as paths are, so that names match and every byte is kept."""
        return os.fsdecode((self.root / path).read_bytes())

    def named(self, *names: str) -> list[str]:
        return [path for path in self.paths if posixpath.basename(path) in names]

    def means(self, folder: str, word: str, source: str) -> bool:
        """Whether a build in `folder` means the source by this word, perhaps by a search path."""
        if (path := joined(folder, word)) == source:
            return True
        name = posixpath.basename(source)
        is_namesake = posixpath.basename(word) == name and not self.has(path)
        return is_namesake and self.named(name) == [source]

    def appended(self, path: str, lines: Iterable[str]) -> Edit:
        old = self.text(path)
        gap = "\n" if old.endswith("\n") else "\n\n"
        return Edit(path, len(old), len(old), gap + "\n".join([HEADING, *lines, ""]))


def joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def seen_from(file: str, path: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{posixpath.dirname(file)}")


def nearest_above(source: str, files: Iterable[str]) -> list[str]:
    """The one of the files that lies in the source's folder or closest above it, if any does."""
    above = [file for file in files if not seen_from(file, source).startswith("../")]
    return sorted(above, key=lambda file: -file.count("/"))[:1]


def stem(path: str) -> str:
    return Path(path).stem


def language(source: str) -> str | None:
    """As CMake names it."""
    suffix = Path(source).suffix
    if suffix.lower() in (".f", ".for", ".ftn", ".f77", ".f90", ".f95", ".f03", ".f08", ".fpp"):
        return "Fortran"
    return "C" if suffix == ".c" else "CXX" if suffix in (".cc", ".cpp", ".cxx", ".C") else None
