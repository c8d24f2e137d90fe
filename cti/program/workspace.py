"""A copy of the program's folder. Builds, runs and edits happen there, and never in the folder."""

import contextlib
import itertools
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from cti import cache
from cti.errors import TooLargeError
from cti.program import units
from cti.program.commands import Commands

MAX_BYTES, MAX_FILES = 16 << 30, 200_000
MAX_NEIGHBOURS = 2000
MAX_SCRIPT_BYTES = 8 << 20
MAX_NEIGHBOUR_BYTES = 256 << 20
PATH_START = rb"(?:(?<![\w./)}+@-])|(?<=-[BCHIJLSo]))"
NEIGHBOUR = re.compile(rb"\.\./([\w\x80-\xff][\w\x80-\xff.-]*)")
"""It gives the first word of a name that has several."""
PLAIN_PATH = re.compile(r"[\w/.+-]+", re.ASCII)
ESCAPES = (b"", b"\\", b"$")
"""What stands before a space in a path: nothing, or what a shell, make or ninja needs."""
SKIPPED = (".git", ".hg", ".svn")

Listing = dict[str, tuple[int, int]]
"""Each file's size and time, by its path inside the folder."""


@contextlib.contextmanager
def copied(commands: Commands, patched: Mapping[str, bytes] = {}) -> Iterator["Workspace"]:
    with cache.scratch(_place_for_copies()) as work:
        yield Workspace(commands, work.resolve(), patched)


def _place_for_copies() -> Path | None:
    """None for the cache. Few builds survive a space or a colon that their own path lacks."""
    if PLAIN_PATH.fullmatch(str(cache.location())):
        return None
    for folder in (Path(name).resolve() for name in (tempfile.gettempdir(), "/var/tmp", "/tmp")):
        if PLAIN_PATH.fullmatch(str(folder)) and os.access(folder, os.R_OK | os.W_OK):
            cache.remove_abandoned(folder)
            return folder
    return None


class Workspace:
    def __init__(self, commands: Commands, work: Path, patched: Mapping[str, bytes]) -> None:
        self.commands, self.work = commands, work
        self._original = commands.folder.resolve()
        self.mirror = work / "copy"
        """It stands for the file system's root. All but the program's folder is links."""
        self.root = self.mirror / self._original.relative_to("/")
        self._moves = {
            _escaped(path, escape): _escaped(self.root, escape)
            for escape in reversed(ESCAPES)
            for path in _spellings(self._original)
        }
        spellings = b"|".join(map(re.escape, self._moves))
        self._own_path = re.compile(PATH_START + rb"(?:%b)(?![\w.-])" % spellings)
        self._named_neighbours = set(
            NEIGHBOUR.findall(os.fsencode(" ".join([commands.build, *commands.run])))
        )
        self.needs_old_objects: bool | None = None
        """Whether the build fails without the objects and archives that were there."""
        self._unedited: dict[Path, bytes] = {}
        self._copy()
        self._link_neighbours()
        for name, content in patched.items():
            path = self.root / name
            assert self.holds(path.resolve()), f"{name} is not in the copy"
            path.write_bytes(content)
            self._redirect(path)

    def moved(self, text: str) -> str:
        """A command or an argument, with the folder's own path leading to the copy."""
        return os.fsdecode(self._moved(os.fsencode(text)))

    def unmoved(self, text: str) -> str:
        """A message, with paths as the person knows them."""
        return text.replace(f"{self.root}/", "").replace(str(self.mirror), "")

    def name(self, path: str | Path) -> str:
        return self.unmoved(str(path))

    def holds(self, path: str | Path) -> bool:
        return Path(path).is_relative_to(self.root)

    def edit(self, contents: Mapping[Path, bytes]) -> None:
        """Gives these files new contents, and those of earlier edits their old ones."""
        for path in self._unedited.keys() - contents.keys():
            path.write_bytes(self._unedited.pop(path))
        for path, content in contents.items():
            assert self.holds(path.resolve()), f"{path} is not in the copy"
            self._unedited.setdefault(path, path.read_bytes())
            path.write_bytes(content)

    def touch_sources(self) -> None:
        """So that the next build compiles everything, whatever it knows of headers."""
        for name in self.listing():
            if units.language_of(name):
                (self.root / name).touch()

    @contextlib.contextmanager
    def without_objects(self) -> Iterator[None]:
        """A rule may not know what an archive depends on. Those not made anew come back."""
        names = [name for name in self.listing() if name.endswith((".o", ".a"))]
        (aside := self.work / "aside").mkdir(exist_ok=True)
        for number, name in enumerate(names):
            (self.root / name).replace(aside / str(number))
        try:
            yield
        finally:
            for number, name in enumerate(names):
                if not (self.root / name).exists() and (self.root / name).parent.is_dir():
                    (aside / str(number)).replace(self.root / name)

    @property
    def has_objects(self) -> bool:
        return any(name.endswith((".o", ".a")) for name in self.listing())

    def remove_binaries(self) -> None:
        for name in self.listing():
            with (self.root / name).open("rb") as stream:
                if stream.read(4) == b"\x7fELF" and ".so" not in Path(name).suffixes:
                    (self.root / name).unlink()

    def listing(self) -> Listing:
        return _files(self._entries())

    def links(self) -> set[Path]:
        return {Path(entry) for entry in self._entries().values() if entry.is_symlink()}

    @contextlib.contextmanager
    def undone(self, written: Path) -> Iterator[None]:
        """Whatever the block writes is moved to `written`, so that every run starts alike."""
        before = _files(old := self._entries())
        spares = {name: self._spare(name, before[name]) for name in before}
        yield
        after = _files(new := self._entries())
        for name in after:
            if after[name] != before.get(name):
                (written / name).parent.mkdir(parents=True, exist_ok=True)
                (self.root / name).rename(written / name)
        for name in new.keys() - old.keys():
            if new[name].is_dir(follow_symlinks=False):
                shutil.rmtree(new[name], ignore_errors=True)
        for name in before:
            if after.get(name) != before[name]:
                (self.root / name).parent.mkdir(parents=True, exist_ok=True)
                _copy_writable(spares[name], self.root / name)

    def _entries(self) -> dict[str, os.DirEntry[str]]:
        start = len(f"{self.root}/")
        return {entry.path[start:]: entry for entry in _walk(self.root)}

    def _spare(self, name: str, facts: tuple[int, int]) -> Path:
        """The same file in another place. Only what a build made has to be copied for that."""
        for spare in (self._original / name, self.work / "spare" / name):
            with contextlib.suppress(OSError):
                if _size_and_time(spare.stat()) == facts:
                    return spare
        spare.parent.mkdir(parents=True, exist_ok=True)
        _copy_writable(self.root / name, spare)
        return spare

    def _copy(self) -> None:
        own = (self.work, cache.location(), Path(os.environ.get("CTI_HOME") or "/").resolve())
        paths, size_bytes = [], 0
        for path in map(Path, _walk(self._original, {*map(str, own)})):
            paths.append(path)
            size_bytes += path.lstat().st_size
            if size_bytes > MAX_BYTES or len(paths) > MAX_FILES:
                raise TooLargeError(
                    f"{self._original} holds over {MAX_BYTES >> 30} GiB or {MAX_FILES:,} files, "
                    "and CTI works in a copy. Call it in the program's own folder, or move large "
                    "data out and link to them."
                )
        self.root.mkdir(parents=True)
        for path in paths:
            target = self.root / path.relative_to(self._original)
            if path.is_symlink():
                target.symlink_to(self.moved(str(path.readlink())))
            elif path.is_dir():
                target.mkdir()
            elif path.is_file() and os.access(path, os.R_OK):
                _copy_writable(path, target)
                self._redirect(target)

    def _redirect(self, path: Path) -> None:
        """Configured builds name their folder, and would go on writing there."""
        facts = path.stat()
        if facts.st_size > MAX_SCRIPT_BYTES or b"\0" in (content := path.read_bytes()):
            return
        self._named_neighbours.update(NEIGHBOUR.findall(content))
        if not units.is_code(path) and (changed := self._moved(content)) != content:
            path.write_bytes(changed)
            os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))

    def _moved(self, content: bytes) -> bytes:
        return self._own_path.sub(lambda found: self._moves[found[0]], content)

    def _link_neighbours(self) -> None:
        """So that `../data` and `-I../../include` lead where they did.

        One that is named in such a way may be written to, and so is copied if it is small.
        """
        for original, copy in zip(self._original.parents, self.root.parents, strict=False):
            with contextlib.suppress(OSError):
                for neighbour in itertools.islice(original.iterdir(), MAX_NEIGHBOURS):
                    if not os.path.lexists(target := copy / neighbour.name):
                        words = NEIGHBOUR.findall(b"../" + os.fsencode(neighbour.name))
                        is_named = self._named_neighbours.intersection(words)
                        if not (is_named and _copied_if_small(neighbour, target)):
                            target.symlink_to(neighbour)


def _spellings(folder: Path) -> list[Path]:
    """A shell, and the builds that it configured, may know it through a link."""
    logical = Path(os.environ.get("PWD") or folder)
    is_other = logical != folder and logical.is_absolute() and logical.resolve() == folder
    return [folder, logical] if is_other else [folder]


def _escaped(path: Path, escape: bytes) -> bytes:
    return os.fsencode(path).replace(b" ", escape + b" ")


def _files(entries: Mapping[str, os.DirEntry[str]]) -> Listing:
    return {
        name: _size_and_time(entry.stat())
        for name, entry in entries.items()
        if entry.is_file(follow_symlinks=False)
    }


def _size_and_time(facts: os.stat_result) -> tuple[int, int]:
    return facts.st_size, facts.st_mtime_ns


def _copied_if_small(source: Path, target: Path) -> bool:
    paths, size_bytes = [], 0
    for path in itertools.chain([source.resolve()], map(Path, _walk(source.resolve()))):
        paths.append(path)
        size_bytes += max(path.lstat().st_size, 1 << 14)  # Many files are slow, too.
        if size_bytes > MAX_NEIGHBOUR_BYTES:
            return False
    for path in paths:
        copy = target / path.relative_to(paths[0])
        if path.is_dir() and not path.is_symlink():
            copy.mkdir()
        elif path.is_file() and os.access(path, os.R_OK):
            _copy_writable(path, copy)
        else:
            copy.symlink_to(path)
    return True


def _walk(top: Path, left_out: Collection[str] = ()) -> Iterator[os.DirEntry[str]]:
    """Folders come before their contents, and links are not followed."""
    folders = [str(top)]
    for folder in folders:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name in SKIPPED or entry.path in left_out:
                        continue
                    folders.append(entry.path)
                yield entry


def _copy_writable(source: Path, target: Path) -> None:
    shutil.copy2(source, target)
    target.chmod(target.stat().st_mode | stat.S_IWUSR)
