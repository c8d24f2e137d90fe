"""The files that a source needs, at their paths inside the codelet."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cti.codelet.files import File
from cti.codelet.folder import MAX_SOURCE_BYTES
from cti.codelet.includes import INCLUDE
from cti.confinement import cell
from cti.errors import InputError

INCLUDE_FOLDER = "include"


@dataclass(frozen=True)
class Gathered:
    sources: tuple[str, ...]
    files: dict[str, File]
    includes: tuple[str, ...]
    origins: dict[str, Path]


def gather(sources: Sequence[Path], folders: Sequence[Path]) -> Gathered:
    """The sources, which lie side by side, with the headers that they use."""
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"-I {folder}: there is no such folder. Correct the path.")
    home = sources[0].absolute().parent
    origins: dict[str, Path] = {}
    contents: dict[str, bytes] = {}
    includes: dict[str, None] = {}
    pending = [(source.name, source) for source in sources]
    while pending:
        path, origin = pending.pop()
        if (path := posixpath.normpath(path)) in origins or posixpath.isabs(path):
            continue
        origins[path], contents[path] = origin, _read(origin)
        for found in INCLUDE.finditer(contents[path]):
            name, is_quoted = found[1].decode(errors="replace"), b"<" not in found[0]
            beside = [(posixpath.dirname(path), origin.parent)] * is_quoted
            searched = [*((INCLUDE_FOLDER, folder) for folder in folders), (".", home)]
            for place, (inside, outside) in enumerate([*beside, *searched]):
                if _is_file(outside / name):
                    pending.append((posixpath.join(inside, name), outside / name))
                    includes |= {inside: None} if place >= len(beside) else {}
                    break
    # `#include "../common.h"` needs the source to lie as deep as it did.
    depth = max(path.split("/").count("..") for path in origins)
    prefix = "/".join(home.resolve().parts[1:][-depth:] if depth else ())

    def inner(path: str) -> str:
        return posixpath.normpath(posixpath.join(prefix, path))

    return Gathered(
        tuple(inner(source.name) for source in sources),
        {inner(path): File.of(contents[path]) for path in sorted(contents)},
        tuple(map(inner, includes)),
        {inner(path): origin for path, origin in origins.items()},
    )


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_SOURCE_BYTES:
            raise InputError(f"{path}: it is over 16 MiB. Put data in data files.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}. Check the path.") from None


def _is_file(path: Path) -> bool:
    try:
        return cell.may_read(path) and path.is_file()
    except OSError:  # A name too long for the file system.
        return False
