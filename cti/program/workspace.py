"""A copy of the program's folder. Builds, runs and edits happen there, and never in the folder."""

import contextlib
import itertools
import os
import re
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from cti import cache
from cti.errors import InputError
from cti.program import units
from cti.program.commands import Commands

MAX_BYTES, MAX_FILES = 16 << 30, 200_000
MAX_NEIGHBOURS = 2000
MAX_SCRIPT_BYTES = 8 << 20
MAX_NEIGHBOUR_BYTES = 256 << 20
PATH_START = rb"(?:(?<![\w./)}+@-])|(?<=-[BCHIJLSo]))"
NEIGHBOUR = re.compile(rb"\.\./(\w[\w.-]*)")
SKIPPED = (".git", ".hg", ".svn")

Listing = dict[str, tuple[int, int]]
"""Each file's size and time, by its path inside the folder."""


@contextlib.contextmanager
def copied(commands: Commands, patched: Mapping[str, bytes] = {}) -> Iterator["Workspace"]:
    with cache.scratch() as work:
        yield Workspace(commands, work.resolve(), patched)


class Workspace:
    def __init__(self, commands: Commands, work: Path, patched: Mapping[str, bytes]) -> None:
        self.commands, self.work = commands, work
        self._original = commands.folder.resolve()
        self.mirror = work / "copy"
        """It stands for the file system's root. All but the program's folder is links."""
        self.root = self.mirror / self._original.relative_to("/")
        spellings = b"|".join(re.escape(os.fsencode(path)) for path in _spellings(self._original))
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
        found = ((path, path.lstat()) for path in _walk(self.root, ()))
        return {
            str(path.relative_to(self.root)): (facts.st_size, facts.st_mtime_ns)
            for path, facts in found
            if stat.S_ISREG(facts.st_mode)
        }

    @contextlib.contextmanager
    def undone(self, written: Path) -> Iterator[None]:
        """Whatever the block writes is moved to `written`, so that every run starts alike."""
        before, folders = self.listing(), set(filter(Path.is_dir, _walk(self.root, ())))
        spares = {name: self._spare(name, before[name]) for name in before}
        yield
        after = self.listing()
        for name in after:
            if after[name] != before.get(name):
                (written / name).parent.mkdir(parents=True, exist_ok=True)
                (self.root / name).rename(written / name)
        for folder in set(filter(Path.is_dir, _walk(self.root, ()))) - folders:
            shutil.rmtree(folder, ignore_errors=True)
        for name in before:
            if after.get(name) != before[name]:
                (self.root / name).parent.mkdir(parents=True, exist_ok=True)
                _copy_writable(spares[name], self.root / name)

    def _spare(self, name: str, facts: tuple[int, int]) -> Path:
        """The same file in another place. Only what a build made has to be copied for that."""
        for spare in (self._original / name, self.work / "spare" / name):
            with contextlib.suppress(OSError):
                if (spare.stat().st_size, spare.stat().st_mtime_ns) == facts:
                    return spare
        spare.parent.mkdir(parents=True, exist_ok=True)
        _copy_writable(self.root / name, spare)
        return spare

    def _copy(self) -> None:
        own = [self.work.parents[1], Path(os.environ.get("CTI_HOME") or "/").resolve()]
        paths, size_bytes = [], 0
        for path in _walk(self._original, tuple(own)):
            paths.append(path)
            size_bytes += path.lstat().st_size
            if size_bytes > MAX_BYTES or len(paths) > MAX_FILES:
                raise InputError(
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
        return self._own_path.sub(lambda _: os.fsencode(self.root), content)

    def _link_neighbours(self) -> None:
        """So that `../data` and `-I../../include` lead where they did.

        One that is named in such a way may be written to, and so is copied if it is small.
        """
        for original, copy in zip(self._original.parents, self.root.parents, strict=False):
            with contextlib.suppress(OSError):
                for _, neighbour in zip(range(MAX_NEIGHBOURS), original.iterdir(), strict=False):
                    if not os.path.lexists(target := copy / neighbour.name):
                        is_named = os.fsencode(neighbour.name) in self._named_neighbours
                        if not (is_named and _copied_if_small(neighbour, target)):
                            target.symlink_to(neighbour)


def _spellings(folder: Path) -> list[Path]:
    """A shell, and the builds that it configured, may know it through a link."""
    logical = Path(os.environ.get("PWD") or folder)
    is_other = logical != folder and logical.is_absolute() and logical.resolve() == folder
    return [folder, *[logical] * is_other]


def _copied_if_small(source: Path, target: Path) -> bool:
    paths, size_bytes = [], 0
    for path in itertools.chain([source.resolve()], _walk(source.resolve(), ())):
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


def _walk(folder: Path, left_out: tuple[Path, ...]) -> Iterator[Path]:
    """Folders come before their contents, and links are not followed."""
    for parent, folders, files in os.walk(folder):
        folders[:] = [f for f in folders if f not in SKIPPED and Path(parent, f) not in left_out]
        yield from (Path(parent, name) for name in (*folders, *files))


def _copy_writable(source: Path, target: Path) -> None:
    shutil.copy2(source, target)
    target.chmod(target.stat().st_mode | stat.S_IWUSR)
