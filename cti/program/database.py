"""A build that a compile_commands.json describes. The file lacks the link, so that is inferred."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from cti import decoding
from cti.errors import InputError
from cti.program import units
from cti.program.workspace import Workspace

FILE_NAME = "compile_commands.json"
LANGUAGE_ORDER = ("c", "c++", "fortran", "cuda")
LAUNCHERS = re.compile(r"(.*/)?(s?ccache|distcc|icecc)")
RUNTIMES = ("libc.", "libm.", "libstdc++.", "libgcc", "libgfortran.", "libgomp.", "libomp", "ld-")


def is_named(build: str) -> bool:
    return build.lower().endswith(".json") and (" " not in build or Path(build).is_file())


def find(folder: Path) -> str | None:
    found = [*folder.glob(FILE_NAME), *sorted(folder.glob(f"*/{FILE_NAME}"))]
    return str(found[0].relative_to(folder)) if found else None


def command(workspace: Workspace) -> str:
    """The shell command that does the build. A large one would not fit on a command line."""
    (file := workspace.work / "build.sh").write_bytes(os.fsencode(_script(workspace)))
    return f". {shlex.quote(str(file))}"


def _script(workspace: Workspace) -> str:
    """Compiles each entry, and links the program from its `main` and an archive of the rest."""
    entries = _entries(workspace)
    objects = workspace.work / "objects"
    objects.mkdir(exist_ok=True)
    lines, compiled = ["set -e", f"rm -f {shlex.quote(str(objects))}/*"], []
    for number, (folder, words) in enumerate(entries):
        if found := units.parse(folder, words).units:
            made = objects / f"{number}.o"
            lines.append(f"mkdir -p {shlex.quote(str(folder))}; cd {shlex.quote(str(folder))}")
            lines.append(shlex.join([*_without_outputs(words), "-c", "-o", str(made)]))
            compiled.append((found[0], words, made))
    if not compiled:
        raise InputError(f"{workspace.commands.build} lists no C, C++ or Fortran source.")
    program = _program(workspace)
    # The linker takes the first `main` in an archive, and a project may have several.
    compiled.sort(key=lambda entry: program.stem not in " ".join(entry[1]).replace(".dir", " "))
    unit, words, _ = max(compiled, key=lambda entry: LANGUAGE_ORDER.index(entry[0].language))
    archive = str(objects / "all.a")
    link = [words[0], *unit.flags, archive, "-o", str(program), *_libraries(program), "-lm"]
    lines.append(shlex.join(["ar", "qcs", archive, *(str(made) for _, _, made in compiled)]))
    lines += [shlex.join(["mkdir", "-p", str(program.parent)]), shlex.join(link)]
    return "\n".join(lines)


def _entries(workspace: Workspace) -> list[tuple[Path, list[str]]]:
    where = workspace.commands.build
    try:
        listed = json.loads(decoding.text((workspace.commands.folder / where).read_bytes()))
        entries = [_entry(entry, workspace) for entry in listed]
    except OSError as error:
        raise InputError(f"{where}: {error.strerror}. Give --build the build command.") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f'{where} is no list of entries with "directory" and "command" or "arguments" '
            f"({error}). Generate it again, or give --build the build command."
        ) from None
    if stale := [folder for folder, _ in entries if not workspace.holds(folder)]:
        raise InputError(
            f"{where} compiles in {stale[0]}, which is outside this folder. Generate it again "
            "here, or call CTI in a folder that holds that one."
        )
    return entries


def _entry(entry: Any, workspace: Workspace) -> tuple[Path, list[str]]:
    if not (isinstance(entry, dict) and "directory" in entry):
        raise ValueError("one has no directory")
    folder, line = entry["directory"], entry.get("command")
    words = entry.get("arguments") or (isinstance(line, str) and shlex.split(line))
    if not (isinstance(words, list) and words):
        raise ValueError(f"one in {folder} has no command")
    if not all(isinstance(word, str) and "\0" not in word for word in (folder, *words)):
        raise ValueError(f"one in {folder} holds something other than text")
    if len(words) > 1 and LAUNCHERS.fullmatch(words[0]):
        words = words[1:]
    return workspace.root / workspace.moved(folder), [*map(workspace.moved, words)]


def _without_outputs(words: list[str]) -> list[str]:
    named = {n + 1 for n, word in enumerate(words) if word in ("-o", "-MF", "-MT", "-MQ")}
    dropped = named | {n - 1 for n in named}
    return [w for n, w in enumerate(words) if n not in dropped and w not in ("-MD", "-MMD")]


def _program(workspace: Workspace) -> Path:
    paths = (workspace.root / workspace.moved(w) for w in workspace.commands.run if "/" in w)
    if found := next(filter(workspace.holds, paths), None):
        return found
    raise InputError(f"With {FILE_NAME}, name the program by its path, as in `-- ./build/app`.")


def _libraries(program: Path) -> list[str]:
    """Those of the program as it was last built, if it was; not the project's own."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with program.open("rb") as stream:
            dynamic = ELFFile(stream).get_section_by_name(".dynamic")
            needed = [tag.needed for tag in dynamic.iter_tags("DT_NEEDED")] if dynamic else []
    except (OSError, ELFError):
        return []
    own = {path.name for path in program.parent.parent.rglob("*.so*")}
    return [f"-l:{n}" for n in needed if not n.startswith((*RUNTIMES, "/")) and n not in own]
