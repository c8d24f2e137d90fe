"""Running the program's own build, and learning from it how each source is compiled."""

import os
import re
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cti.errors import CtiError, UnavailableError
from cti.execution import process
from cti.execution.measurement import TrialError
from cti.program import database, libraries, units
from cti.program.units import Command, Unit
from cti.program.workspace import Workspace

SECONDS = 4 * 3600
LAST_LINES = 15
NOT_FOUND = re.compile(r"(?m): ([\w+]+): ((command )?not found|No such file or directory)$")
PACKAGES = {
    **{tool: tool for tool in ("make", "cmake", "gcc", "g++", "gfortran", "clang")},
    **dict.fromkeys(("mpicc", "mpicxx", "mpif90", "mpifort"), "libopenmpi-dev"),
    "ninja": "ninja-build",
}


class BuildError(CtiError):
    def __init__(self, message: str, log: str = "") -> None:
        super().__init__("\n".join([message, *log.strip().splitlines()[-LAST_LINES:]]))
        self.log = log

    @property
    def first_error(self) -> str:
        return str(TrialError.from_compiler(self.log))

    def require_tools(self) -> None:
        """Raises UnavailableError if the build failed for want of a well-known program."""
        for tool in (found[1] for found in NOT_FOUND.finditer(self.log)):
            if tool in PACKAGES and not shutil.which(tool):
                advice = f"The build needs {tool} (on Debian: apt install {PACKAGES[tool]})."
                raise UnavailableError(f"{advice}\n{self}")


class BuildTimeoutError(BuildError):
    pass


@dataclass(frozen=True)
class Additions:
    """Flags for every command of the build. With them, it strips nothing and links no -static."""

    compile: Sequence[str]
    link: Sequence[str] = ()
    fortran: Sequence[str] = ()


@dataclass(frozen=True)
class Build:
    commands: Sequence[Command]
    seconds: float

    @property
    def units(self) -> dict[Path, Unit]:
        """In the order in which they were compiled, which Fortran's modules need."""
        return {unit.source: unit for command in self.commands for unit in command.units}


def build(workspace: Workspace, additions: Additions | None = None) -> Build:
    """Compiles every source anew."""
    started = time.monotonic()
    try:
        recorded = _run_afresh(workspace, additions)
    except BuildError as error:
        error.require_tools()
        raise
    if not any(command.units for command in recorded):  # Its rules do not name the sources.
        workspace.remove_binaries()
        recorded = _run(workspace, additions)
    if not any(command.units for command in recorded):
        raise BuildError(
            f"`{workspace.commands.build}` compiled no C, C++ or Fortran source with gcc, clang, "
            "gfortran or nvcc. Give --build the command that compiles the program."
        )
    return Build(recorded, time.monotonic() - started)


def rebuild(workspace: Workspace, environment: Mapping[str, str], seconds: float) -> None:
    """Compiles every source anew, with whichever compiler."""
    _run_afresh(workspace, None, environment, seconds)


def _run_afresh(
    workspace: Workspace,
    additions: Additions | None,
    added: Mapping[str, str] = {},
    seconds: float = SECONDS,
) -> list[Command]:
    """Without the old objects, unless the build turns out to need them."""
    is_settled = workspace.needs_old_objects is not None or not workspace.has_objects
    if not workspace.needs_old_objects:
        workspace.needs_old_objects = False
        workspace.touch_sources()
        try:
            with workspace.without_objects():
                return _run(workspace, additions, added, seconds)
        except BuildError:
            if is_settled:
                raise
            workspace.needs_old_objects = True
    workspace.touch_sources()
    return _run(workspace, additions, added, seconds)


def _run(
    workspace: Workspace,
    additions: Additions | None,
    added: Mapping[str, str] = {},
    seconds: float = SECONDS,
) -> list[Command]:
    log, written = workspace.work / "commands", workspace.commands.build
    log.write_bytes(b"")
    recorder = libraries.built("librecorder.so", [Path(__file__).with_name("recorder.c")])
    environment = {
        **added,
        **libraries.preloading(recorder),
        "CTI_RECORD": str(log),
        "CTI_WORK": str(workspace.work),
        "CTI_ORIGINAL": f"{workspace.commands.folder.resolve()}/",
        "CCACHE_DISABLE": "1",
        "PWD": str(workspace.root),
    }
    if additions:
        for step, flags in vars(additions).items():
            environment[f"CTI_{step.upper()}_FLAGS"] = "\n".join(flags)
    script = database.command(workspace) if database.is_named(written) else workspace.moved(written)
    shell = [shutil.which("bash") or "sh", "-c", f"exec 2>&1\n{script}"]
    try:
        done = process.run(shell, seconds=seconds, folder=workspace.root, environment=environment)
    except process.ChildError as error:
        kind = BuildTimeoutError if isinstance(error, process.ChildTimeoutError) else BuildError
        raise kind(f"The build `{written}` {error}.") from None
    if done.code:
        ending = process.describe_ending(done.code)
        raise BuildError(f"The build `{written}` {ending}:", workspace.unmoved(done.output))
    return list(_recorded(log))


def _recorded(log: Path) -> Iterator[Command]:
    fields = iter(map(os.fsdecode, log.read_bytes().split(b"\0")[:-1]))
    for count in fields:
        folder, *words = (next(fields) for _ in range(int(count) + 1))
        command = units.parse(Path(folder), words)
        # Configure steps compile probes, and delete them.
        if all(unit.source.is_file() for unit in command.units):
            yield command
