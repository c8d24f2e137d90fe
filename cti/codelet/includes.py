"""Finding the files that a codelet's sources include."""

import itertools
import posixpath
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cti.codelet.manifest import Manifest

HEADER_SUFFIXES = {".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".cuh", ".clh", ".fh"}
# Both the preprocessor's form and Fortran's. Conditions are ignored: a parameter may flip them.
INCLUDE = re.compile(
    rb"""^(?:\xef\xbb\xbf)?[ \t]*#?[ \t]*include[ \t]*["'<]([^"'>\n]+)""", re.M | re.I
)
COMPUTED_INCLUDE = re.compile(rb"^[ \t]*#[ \t]*include[ \t]+\w", re.M)


def search_folders(manifest: Manifest) -> list[str]:
    """The include folders, from `includes` and from the flags."""
    flags = list(manifest.flags or ())
    attached = [flag[2:] for flag in flags if flag.startswith("-I") and flag != "-I"]
    return [*manifest.includes, *attached, *_values_of(flags, ("-I", "-isystem", "-iquote"))]


def forced_headers(manifest: Manifest) -> list[str]:
    return _values_of(list(manifest.flags or ()), ("-include",))


def closure(root: Path, start: Iterable[str], folders: Sequence[str]) -> list[str]:
    """The `start` files and all that they include from inside `root`, as paths from there."""
    found: dict[str, None] = {}
    pending = list(start)
    while pending:
        path = posixpath.normpath(pending.pop())
        if path in found or path.startswith(("/", "../")) or not _is_file(root / path):
            continue
        found[path] = None
        text = (root / path).read_bytes()
        for name in INCLUDE.findall(text):
            places = (posixpath.dirname(path), ".", *folders)
            pending += [posixpath.join(place, name.decode(errors="replace")) for place in places]
        if COMPUTED_INCLUDE.search(text):
            headers = (file for file in root.rglob("*") if file.suffix in HEADER_SUFFIXES)
            pending += [header.relative_to(root).as_posix() for header in headers]
    return list(found)


def _values_of(flags: list[str], options: tuple[str, ...]) -> list[str]:
    return [value for option, value in itertools.pairwise(flags) if option in options]


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A name too long for the file system.
        return False
