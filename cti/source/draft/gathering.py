"""The files that a source needs, at their paths inside the codelet."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cti import decoding
from cti.codelet import file_names
from cti.codelet.files import File
from cti.codelet.folder import check_source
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
            name, is_quoted = decoding.text(found[1]), b"<" not in found[0]
            beside = [(posixpath.dirname(path), origin.parent)] if is_quoted else []
            searched = [*((INCLUDE_FOLDER, folder) for folder in folders), (".", home)]
            for place, (inside, outside) in enumerate([*beside, *searched]):
                if header := _header(outside, name):
                    pending.append((posixpath.join(inside, name), header))
                    if place >= len(beside):
                        includes[inside] = None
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
        check_source(path, str(path))
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}. Check the path.") from None


def _header(folder: Path, name: str) -> Path | None:
    found = file_names.find(folder, name, any_case=False)
    return found if found and cell.may_read(found) else None
