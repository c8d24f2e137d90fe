"""What extraction asks of a language: places in its sources, probes for those, and slices."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from cti.extraction.results import Place
from cti.program.units import Unit
from cti.source.edits import ENCODING, Edit

Sampled = Mapping[Path, Collection[int]] | None
"""The lines that ran, by file. Loops without one need not be ready to move. None is every line."""


@dataclass(frozen=True)
class Site:
    """A function or a loop that might become a codelet."""

    key: str
    """Finds the function, also after edits. For a loop, the one that outlining makes of it."""
    place: Place = field(compare=False)
    obstacle: str | None = field(default=None, compare=False)
    """Sentences on why it cannot be captured, and what to do."""
    repeats: bool = field(default=False, compare=False)
    """Whether it has loops or calls itself. For a loop: whether it only repeats those in it."""
    is_impure: bool = field(default=False, compare=False)
    """Whether it prints or reads a clock, so that a smaller site is better."""


@dataclass(frozen=True)
class Global:
    """A variable that outlives calls, by the names in the debugging information.

    A common block's name stands between slashes.
    """

    name: str
    unit: Path | None = None
    """The source that it is private to."""
    function: str | None = None


@dataclass(frozen=True)
class Linked:
    """A symbol that an image holds or points to."""

    name: str
    is_function: bool
    common_bytes: int = 0
    """If it is a common block, which is as long as its longest declaration."""


@dataclass(frozen=True)
class Slice:
    """The part of the program that a site needs. Paths are absolute, in the program's copy."""

    entry: str
    units: Sequence[Unit]
    """In the order of compilation."""
    home: Unit
    """The entry's. Its compiler and flags build the codelet."""
    texts: Mapping[Path, bytes]
    """The files that differ from the program's."""
    globals: Collection[Global]
    words: Collection[str] | None
    """The names that the code may use. Pointers in other members are not followed."""
    flags: tuple[str, ...] = ()


class Front(Protocol):
    """The program's sources in one family of languages. An edit names its file by full path."""

    unread: Mapping[Unit, str]
    """For each source that could not be read, a clause on why. It has no sites."""

    def sites_at(self, path: Path, line: int) -> Sequence[Site]:
        """The function around a line, and then its loops from the outermost."""

    def named(self, name: str) -> Sequence[Site]: ...

    def timed(self, sites: Mapping[int, Site]) -> Iterable[Edit]:
        """Calls `cti_begin` and `cti_end` around each (runtime/probes.h)."""

    def outlining(self, loop: Site) -> Sequence[Edit]:
        """Moves it into a function of its own, in a way that a patch could keep."""

    def reread(self, paths: Collection[Path]) -> "Front":
        """The sources as they are now, after edits to these files. It keeps their text."""

    def hooked(self, sites: Mapping[int, Site]) -> Iterable[Edit]:
        """Lets each be captured. Loops have been outlined."""

    def slices(self, site: Site, pointed_to: Sequence[Site], instance: str) -> Iterator[Slice]:
        """The smallest first. The data hold pointers to the functions in `pointed_to`."""

    def wrapper(
        self, site: Site, instance: str, source: str, symbols: Sequence[Linked]
    ) -> tuple[str, str]:
        """The file name and text of a `cti_call` that passes an image's parameters.

        `source` is the path from the wrapper to the entry's source.
        """


def applied(edits: Iterable[Edit], texts: Mapping[Path, bytes] = {}) -> dict[Path, bytes]:
    """The edited files. Insertions at one place keep their order; of overlaps, the first counts."""
    by_file = defaultdict(list)
    for edit in dict.fromkeys(edits):
        by_file[Path(edit.file)].append(edit)
    contents = {}
    for path, own in by_file.items():
        old, parts, done = texts.get(path) or path.read_bytes(), [], 0
        for edit in sorted(own, key=lambda edit: (edit.start, edit.end)):
            if edit.start >= done:
                parts += [old[done : edit.start], edit.text.encode(ENCODING)]
                done = edit.end
        contents[path] = b"".join([*parts, old[done:]])
    return contents
