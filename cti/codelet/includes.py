"""Finding the files that a codelet's sources include."""

import contextlib
import functools
import itertools
import posixpath
import re
import stat
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from cti.codelet.manifest import Manifest
from cti.confinement import cell

MAX_STAMPS = 20_000
HEADER_SUFFIXES = {".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".cuh", ".clh", ".fh"}
# Both the preprocessor's form and Fortran's. Conditions are ignored: a parameter may flip them.
INCLUDE = re.compile(
    rb"""^(?:\xef\xbb\xbf)?[ \t]*#?[ \t]*include[ \t]*["'<]([^"'>\n]+)""", re.M | re.I
)
COMPUTED_INCLUDE = re.compile(rb"^[ \t]*#[ \t]*include[ \t]+\w", re.M)


def are_among(code: bytes, paths: Iterable[str | Path]) -> bool:
    """Whether all that it includes has the name of one of these files."""
    included = {name.rpartition(b"/")[2] for name in INCLUDE.findall(code)}
    own = {Path(path).name.encode() for path in paths}
    return included <= own and not COMPUTED_INCLUDE.search(code)


def search_folders(manifest: Manifest) -> list[str]:
    """The include folders, from `includes` and from the flags."""
    lists = (manifest.flags or (), *manifest.parts.values())
    named = (folder for flags in lists for folder in folders_among(flags))
    return [*manifest.includes, *dict.fromkeys(named)]


def folders_among(flags: Sequence[str]) -> list[str]:
    attached = [flag[2:] for flag in flags if flag.startswith("-I") and flag != "-I"]
    return [*attached, *_values_of(list(flags), ("-I", "-isystem", "-iquote"))]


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


def outside_stamps(manifest: Manifest) -> list[tuple[str, int, int]]:
    """The age and size of the headers and libraries that it names outside its folder."""
    if cell.current():  # They would be anyone's paths, which its compiler cannot even read.
        return []
    flags = manifest.flags or ()
    named = (*search_folders(manifest), *manifest.libraries, *(f.removeprefix("-L") for f in flags))
    moment = int(time.monotonic())  # A comparison loads a build dozens of times.
    return [stamp for path in named if path.startswith("/") for stamp in _stamps(path, moment)]


@functools.lru_cache(maxsize=32)
def _stamps(path: str, moment: int) -> list[tuple[str, int, int]]:
    found = []
    for file in itertools.islice(itertools.chain([Path(path)], Path(path).rglob("*")), MAX_STAMPS):
        with contextlib.suppress(OSError):
            if stat.S_ISREG((facts := file.stat()).st_mode):
                found.append((str(file), facts.st_mtime_ns, facts.st_size))
    return found
