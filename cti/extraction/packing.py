"""Writing a slice and its data as a codelet's folder, which needs nothing of the program's."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cti.codelet import folder as codelet_folder
from cti.codelet import includes, manifest_text
from cti.codelet.codelet import Codelet
from cti.codelet.manifest import FILE_NAME
from cti.execution import threads
from cti.extraction.front import Site, Slice
from cti.extraction.memory import plain
from cti.extraction.memory.arguments import Data
from cti.extraction.memory.dump import Dump
from cti.extraction.sources import Sources
from cti.program import units
from cti.program.building import Build
from cti.program.workspace import Workspace
from cti.source import entry
from cti.source.draft import writing

IMAGE = "image.txt"
ALWAYS_LINKED = ("-lm", "-lc")


@dataclass(frozen=True)
class Job:
    name: str
    program: str
    site: Site
    sources: Sources
    dump: Dump
    seconds: float


@dataclass(frozen=True)
class Packed:
    codelet: Codelet
    files: Mapping[str, str]
    """The path in the program's folder of each file that came from there."""


def pack(job: Job, sliced: Slice, data: Data, libraries: Sequence[str], folder: Path) -> Packed:
    """`folder` holds the data's files already."""
    workspace, home, place = job.sources.workspace, sliced.home, job.site.place
    tree = _Tree(workspace, sliced, {**job.sources.texts, **sliced.texts})
    files = tree.write(folder)
    manifest: dict[str, Any] = {
        "format": 1,
        "name": job.name,
        "description": f"Cut from {job.program}: {place}.",
        "tags": ["extracted"],
        "language": home.language,
        "sources": [tree.name(unit.source) for unit in sliced.units],
        "entry": sliced.entry,
        "compiler": home.compiler,
        "flags": [*_flags(sliced), *(w for h in home.forced for w in ("-include", tree.name(h)))],
        "includes": tree.include_folders(files),
        "libraries": list(libraries),
        "returned": data.returned,
    }
    if data.image:
        front = job.sources.front_of(job.site)
        wrapper, text = front.wrapper(
            job.site, job.dump.instance, tree.name(home.source), data.symbols
        )
        (folder / wrapper).write_text(text)
        (folder / IMAGE).write_text(data.image)
        manifest |= {"wrapper": wrapper, "image": IMAGE}
    manifest["arguments"] = list(data.arguments)
    manifest["origin"] = {
        "program": job.program,
        "file": place.file,
        "lines": [place.first_line, place.last_line],
        "function": place.function,
        "share": 0.0,
        "call_seconds": float(f"{job.seconds:.4g}"),
    }
    codelet = _read(manifest, folder)
    if not data.image:
        reshaped = plain.reshaped(data.arguments, entry.signature(codelet), folder)
        if reshaped != manifest["arguments"]:
            codelet = _read(manifest := {**manifest, "arguments": reshaped}, folder)
    if threads.is_threaded(codelet):  # Reading the folder again would hash all of its data.
        written = _text({**manifest, "threads": job.dump.threads})
        codelet = Codelet(manifest_text.parse(written, FILE_NAME), codelet.files, written)
    entry.check(codelet, FILE_NAME)
    own = {name: workspace.name(path) for name, path in files.items() if workspace.holds(path)}
    return Packed(codelet, own)


def libraries(build: Build, workspace: Workspace) -> tuple[str, ...]:
    """Those that the program takes from outside its folder."""
    made = {path.name.partition(".")[0] for path in workspace.root.rglob("lib*.[as]*")}
    words = (word for command in build.commands for word in command.libraries)
    kept = (
        word if word.startswith(("-L", "/")) else word.removeprefix("-l")
        for word in words
        if not workspace.holds(word.removeprefix("-L")) and word not in ALWAYS_LINKED
        if f"lib{word.removeprefix('-l')}" not in made
    )
    return tuple(dict.fromkeys(kept))


def _read(manifest: Mapping[str, Any], folder: Path) -> Codelet:
    (folder / FILE_NAME).write_bytes(_text(manifest))
    return codelet_folder.read(folder, FILE_NAME)


def _text(manifest: Mapping[str, Any]) -> bytes:
    return writing.toml({key: value for key, value in manifest.items() if value})


def _flags(sliced: Slice) -> list[str]:
    """The entry's, with the macros that only the other sources have."""
    flags = [*sliced.home.flags, *sliced.flags]
    for flag in (flag for unit in sliced.units for flag in unit.flags):
        name = flag.partition("=")[0]
        if flag.startswith("-D") and not any(f.partition("=")[0] == name for f in flags):
            flags.append(flag)
    return flags if any(flag.startswith("-O") for flag in flags) else ["-O0", *flags]


class _Tree:
    """The slice's files and headers, under the nearest folder that holds them all."""

    def __init__(self, workspace: Workspace, sliced: Slice, texts: Mapping[Path, bytes]) -> None:
        self._texts, self._mirror = texts, workspace.mirror
        folders = [*dict.fromkeys(f for u in sliced.units for f in (*u.includes, u.folder))]
        self._installed = [f for f in folders if units.is_installed(f) and not workspace.holds(f)]
        self._folders = [self._mirrored(f) for f in folders if f not in self._installed]
        start = (path for unit in sliced.units for path in (unit.source, *unit.forced))
        found = includes.closure(
            self._mirror,
            (str(self._mirrored(path).relative_to(self._mirror)) for path in start),
            [str(folder.relative_to(self._mirror)) for folder in self._folders],
        )
        self._files = [self._mirror / name for name in found]
        self._base = Path(os.path.commonpath([workspace.root, *self._files]))

    def name(self, path: Path) -> str:
        return self._mirrored(path).relative_to(self._base).as_posix()

    def write(self, folder: Path) -> dict[str, Path]:
        contents = {path: self._texts.get(path) or path.read_bytes() for path in self._files}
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
