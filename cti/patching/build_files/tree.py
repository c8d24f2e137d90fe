"""The files in a program's folder, by their paths from there."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from cti.program.units import language_of
from cti.source import typed
from cti.source.edits import Edit

Wanted = Mapping[str, tuple[str, ...]]
"""The flags for each source."""

HEADING = "# Flags for the sources where the program spends its time."
LANGUAGES = {"c": "C", "c++": "CXX", "fortran": "Fortran"}
WORD = re.compile(r"""(?>(?:[^\s"'\\]+|\\ |"[^"\n]*"|'[^'\n]*'|\S)+)""", re.ASCII)


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._texts: dict[str, str] = {}

    @cached_property
    def paths(self) -> list[str]:
        """Without hidden folders, and without what CMake keeps in its own."""
        found: list[str] = []
        for folder, inner, names in os.walk(self.root):
            inner[:] = [name for name in inner if name[0] != "." and name != "CMakeFiles"]
            found += (Path(folder, name).relative_to(self.root).as_posix() for name in names)
        return sorted(path for path in found if self.has(path))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.paths:
            found[posixpath.basename(path)].append(path)
        return found

    def has(self, path: str) -> bool:
        return not path.startswith(("/", "../")) and os.path.isfile(self.root / path)  # noqa: PTH113

    def text(self, path: str) -> str:
        """Decoded as paths are, so that names match. Empty if it is binary or unreadable."""
        if path not in self._texts:
            try:
                content = (self.root / path).read_bytes()
            except OSError:
                content = b""
            text = os.fsdecode(content.removeprefix(typed.mark_of(content)))
            self._texts[path] = "" if "\0" in text else text
        return self._texts[path]

    def edited(self, path: str, edits: Iterable[Edit]) -> bytes:
        """With the file's own line ends and byte order mark."""
        old, new, done = self.text(path), "", 0
        for edit in sorted(edits, key=lambda edit: edit.start):
            new += old[done : edit.start] + typed.with_line_ends_of(old, edit.text)
            done = max(done, edit.end)
        return typed.mark_of((self.root / path).read_bytes()) + os.fsencode(new + old[done:])

    def named(self, *names: str) -> list[str]:
        return sorted(path for name in names for path in self._by_name.get(name, ()))

    def means(self, folder: str, word: str, source: str) -> bool:
        """Whether a build in `folder` means the source by this word, perhaps by a search path."""
        word, name = unquoted(word), posixpath.basename(source)
        if posixpath.basename(word) != name:
            return False
        path = joined(folder, word)
        return path == source or (not self.has(path) and self.named(name) == [source])

    def appended(self, path: str, lines: Iterable[str]) -> Edit:
        old = self.text(path)
        gap = "\n" if old.endswith("\n") else "\n\n"
        return Edit(path, len(old), len(old), gap + "\n".join([HEADING, *lines, ""]))


def words_of(text: str) -> list[str]:
    """A name may hold a space, in quotes or after a backslash. It keeps those."""
    return WORD.findall(text)


def unquoted(word: str) -> str:
    return re.sub(r"""["']|\\(?= )""", "", word)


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
    return LANGUAGES.get(language_of(unquoted(source)) or "")
