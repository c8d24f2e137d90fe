"""The files of a program that a codelet takes along."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from cti.codelet import includes
from cti.program import units
from cti.program.units import Unit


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
        self._base = Path(os.path.commonpath([root, *self._files]))

    def name(self, path: Path) -> str:
        return self._mirrored(path).relative_to(self._base).as_posix()

    @property
    def contents(self) -> dict[Path, bytes]:
        return {p: self._texts[p] if p in self._texts else p.read_bytes() for p in self._files}

    def write(self, folder: Path) -> dict[str, Path]:
        contents = self.contents
        if not any(re.search(rb"\bMPI_", content) for content in contents.values()):
            mpi = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*[<"]mpi\.h[>"].*\n', re.MULTILINE)
            contents = {path: mpi.sub(b"", content) for path, content in contents.items()}
        for path, content in contents.items():
            (target := folder / self.name(path)).parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        self._included = {
            os.fsdecode(name)
            for text in contents.values()
            for name in includes.INCLUDE.findall(text)
        }
        return {self.name(path): path for path in self._files}

    def include_folders(self, files: Mapping[str, Path]) -> list[str]:
        own = [f for f in self._folders if any(path.is_relative_to(f) for path in files.values())]
        installed = [f for f in self._installed if any((f / n).exists() for n in self._included)]
        inside = (self.name(f) for f in own if f.is_relative_to(self._base) and f != self._base)
        return [*inside, *map(str, installed)]

    def _mirrored(self, path: Path) -> Path:
        return path if path.is_relative_to(self._mirror) else self._mirror / path.relative_to("/")
