"""Writing a slice and its data as a codelet's folder, which needs nothing of the program's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from cti.codelet import folder as codelet_folder
from cti.codelet import manifest_text
from cti.codelet.codelet import Codelet
from cti.codelet.manifest import FILE_NAME
from cti.execution import threads
from cti.extraction import line_numbers
from cti.extraction.front import Site, Slice
from cti.extraction.memory import plain
from cti.extraction.memory.arguments import Data
from cti.extraction.memory.dump import Dump
from cti.extraction.results import Place
from cti.extraction.sources import Sources
from cti.extraction.tree import Tree
from cti.program.building import Build
from cti.program.workspace import Workspace
from cti.source import entry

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
    tree = Tree(
        workspace.root, workspace.mirror, sliced.units, {**job.sources.texts, **sliced.texts}
    )
    files = tree.write(folder)
    own = {name: workspace.name(path) for name, path in files.items() if workspace.holds(path)}
    manifest: dict[str, Any] = {
        "format": 1,
        "name": job.name,
        "description": f"Cut from {job.program}: {place}.",
        "tags": ["extracted"],
        "language": home.language,
        "sources": [tree.name(unit.source) for unit in sliced.units],
        "entry": sliced.entry,
        "compiler": home.compiler,
        "flags": [*_flags(sliced), *tree.flags_for(home)],
        "includes": tree.include_folders(),
        "libraries": list(libraries),
        "returned": data.returned,
    }
    if data.image:
        front = job.sources.front_of(job.site)
        wrapper, text = front.wrapper(
            job.site, job.dump.instance, tree.name(home.source), data.symbols
        )
        (folder / wrapper).write_bytes(text.encode())
        (folder / IMAGE).write_bytes(data.image.encode())
        manifest |= {"wrapper": wrapper, "image": IMAGE}
    manifest["arguments"] = list(data.arguments)
    manifest["origin"] = origin(job.program, place, job.seconds)
    if numbers := line_numbers.of(folder, own, workspace.commands.folder):
        manifest["origin"]["line_numbers"] = numbers
    codelet = read(manifest, folder)
    if not data.image:
        reshaped = plain.reshaped(data.arguments, entry.signature(codelet), folder)
        if reshaped != manifest["arguments"]:
            codelet = read(manifest := {**manifest, "arguments": reshaped}, folder)
    if threads.is_threaded(codelet):  # Reading the folder again would hash all of its data.
        written = _text({**manifest, "threads": job.dump.threads})
        codelet = Codelet(manifest_text.parse(written, FILE_NAME), codelet.files, written)
    entry.check(codelet, FILE_NAME)
    return Packed(codelet, own)


def origin(program: str, place: Place, call_seconds: float) -> dict[str, Any]:
    """Its share is known only when all codelets are."""
    return {
        "program": program,
        "file": place.file,
        "lines": [place.first_line, place.last_line],
        "function": place.function,
        "share": 0.0,
        "call_seconds": float(f"{call_seconds:.4g}"),
    }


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


def codelet_name(program: str, function: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", f"{program[:30]}-{function[-55:]}").strip("-.+")


def read(manifest: Mapping[str, Any], folder: Path) -> Codelet:
    (folder / FILE_NAME).write_bytes(_text(manifest))
    return codelet_folder.read(folder, FILE_NAME)


def _text(manifest: Mapping[str, Any]) -> bytes:
    return tomlkit.dumps({key: value for key, value in manifest.items() if value}).encode()


def _flags(sliced: Slice) -> list[str]:
    """The entry's, with the macros that only the other sources have."""
    flags = [*sliced.home.flags, *sliced.flags]
    for flag in (flag for unit in sliced.units for flag in unit.flags):
        name = flag.partition("=")[0]
        if flag.startswith("-D") and not any(f.partition("=")[0] == name for f in flags):
            flags.append(flag)
    return flags if any(flag.startswith("-O") for flag in flags) else ["-O0", *flags]
