"""Finding the files that a codelet's sources include."""

import contextlib
import functools
import itertools
import posixpath
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from cti import decoding
from cti.codelet import file_names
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


def closure(
    root: Path,
    start: Iterable[str],
    folders: Sequence[str],
    find: Callable[[Path, str], Path | None] = file_names.exactly,
) -> list[str]:
    """The `start` files and all that they include from inside `root`, as paths from there."""
    found, seen, pending = [], set(), list(start)
    while pending:
        path = posixpath.normpath(pending.pop())
        if path not in seen and not path.startswith(("/", "../")) and (file := find(root, path)):
            found.append(path)
            pending += _candidates(root, path, file.read_bytes(), folders)
        seen.add(path)
    return found


def _candidates(root: Path, path: str, code: bytes, folders: Sequence[str]) -> Iterator[str]:
    """Where a compiler may look for what the file at `path` includes."""
    for name in map(decoding.text, INCLUDE.findall(code)):
        for place in (posixpath.dirname(path), ".", *folders):
            yield posixpath.join(place, name)
    if COMPUTED_INCLUDE.search(code):
        headers = (file for file in root.rglob("[!.]*") if file.suffix in HEADER_SUFFIXES)
        yield from (header.relative_to(root).as_posix() for header in headers)


def _values_of(flags: list[str], options: tuple[str, ...]) -> list[str]:
    return [value for option, value in itertools.pairwise(flags) if option in options]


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
