"""The files of a program that a codelet takes along."""

import codecs
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from cti.codelet import includes
from cti.program import units
from cti.program.units import Unit

INCLUDES_MPI = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*[<"]mpi\.h[>"].*\n', re.MULTILINE)


class Tree:
    """Sources and their headers, under the nearest folder that holds them all and `root`.

    `mirror` stands for the file system's root. A source among `texts` need not be on the disk.
    """

    def __init__(
        self, root: Path, mirror: Path, compiled: Sequence[Unit], texts: Mapping[Path, bytes]
    ) -> None:
        self._mirror = mirror
        self._texts = {self._mirrored(path): text for path, text in texts.items()}
        folders = [*dict.fromkeys(f for u in compiled for f in (*u.includes, u.folder))]
        self._installed = [
            f for f in folders if units.is_installed(f) and not f.is_relative_to(root)
        ]
        self._folders = [self._mirrored(f) for f in folders if f not in self._installed]
        start = [path for unit in compiled for path in (unit.source, *unit.forced)]
        unwritten = [path for path in start if path in texts and not path.exists()]
        named = (
            os.fsdecode(n) for path in unwritten for n in includes.INCLUDE.findall(texts[path])
        )
        start += [folder / name for name in named for folder in self._folders]
        found = includes.closure(
            self._mirror,
            (str(self._mirrored(path).relative_to(self._mirror)) for path in start),
            [str(folder.relative_to(self._mirror)) for folder in self._folders],
        )
        self._files = [*unwritten, *(self._mirror / name for name in found)]
        self._included: set[str] = set()
        self._base = Path(os.path.commonpath([root, *self._files]))

    def name(self, path: Path) -> str:
        return self._mirrored(path).relative_to(self._base).as_posix()

    @property
    def contents(self) -> dict[Path, bytes]:
        """Without byte order marks, so that no edit of a codelet has to mind those."""
        found = ((p, self._texts[p] if p in self._texts else p.read_bytes()) for p in self._files)
        return {path: content.removeprefix(codecs.BOM_UTF8) for path, content in found}

    def write(self, folder: Path) -> dict[str, Path]:
        contents = self.contents
        if not any(re.search(rb"\bMPI_", content) for content in contents.values()):
            contents = {path: INCLUDES_MPI.sub(b"", content) for path, content in contents.items()}
        for path, content in contents.items():
            (target := folder / self.name(path)).parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        self._included = {
            os.fsdecode(name)
            for text in contents.values()
            for name in includes.INCLUDE.findall(text)
        }
        return {self.name(path): path for path in self._files}

    def flags_for(self, unit: Unit) -> list[str]:
        """Those that put its forced headers before it."""
        return [word for header in unit.forced for word in ("-include", self.name(header))]

    def include_folders(self) -> list[str]:
        """Those that the written files need."""
        own = [f for f in self._folders if any(path.is_relative_to(f) for path in self._files)]
        installed = [f for f in self._installed if any((f / n).exists() for n in self._included)]
        inside = (self.name(f) for f in own if f.is_relative_to(self._base) and f != self._base)
        return [*inside, *map(str, installed)]

    def _mirrored(self, path: Path) -> Path:
        return path if path.is_relative_to(self._mirror) else self._mirror / path.relative_to("/")
