"""One run of the program, in its copy, from the same files each time."""

import shutil
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cti import decoding
from cti.errors import CtiError, InputError
from cti.execution import process
from cti.program.workspace import Workspace

SECONDS = 7 * 24 * 3600
LAST_LINES, LAST_BYTES = 10, 4000
# Descriptor 3 holds CTI's pipe open, so that it learns of the end at once.
REDIRECTED = 'in=$1 out=$2 err=$3; shift 3; exec "$@" 3>&1 <"$in" >"$out" 2>"$err"'


@dataclass(frozen=True)
class Run:
    folder: Path
    """It lasts until `discard`, or as long as the workspace."""
    seconds: float
    code: int | None
    """None if it was stopped at the time limit."""
    objection: str | None = None
    """How the person's check failed, if it did."""

    @property
    def output(self) -> Path:
        return self.folder / "output"

    @property
    def errors(self) -> Path:
        return self.folder / "errors"

    @property
    def written(self) -> Path:
        """The files that it made or changed, by their paths in the program's folder."""
        return self.folder / "written"

    @property
    def was_killed(self) -> bool:
        """By a signal, which a shell or mpirun reports as a code above 128."""
        return self.code is not None and (self.code < 0 or 128 < self.code < 160)

    @property
    def ending(self) -> str:
        """A clause on how it ended, and its last words on both streams."""
        last = "\n".join(filter(None, map(_last_lines, (self.output, self.errors))))
        how = "was stopped" if self.code is None else process.describe_ending(self.code)
        return f"{how}:\n{last}" if last else f"{how}."

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def run(
    workspace: Workspace,
    environment: Mapping[str, str] = {},
    seconds: float | None = None,
    *,
    check: str | None = None,
) -> Run:
    """`check` runs afterwards in the same folder, and reads the program's output."""
    command = _command(workspace)
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=workspace.work))
    places = Run(folder, 0, None)
    places.written.mkdir()
    streams = [workspace.commands.input or "/dev/null", places.output, places.errors]
    with workspace.undone(places.written):
        started, code = time.perf_counter(), None
        try:
            code = process.run(
                ["/bin/sh", "-c", REDIRECTED, "sh", *streams, *command],
                seconds=seconds or SECONDS,
                folder=workspace.root,
                environment={"PWD": str(workspace.root), **environment},
            ).code
        except process.ChildTimeoutError:
            pass
        except process.ChildError as error:
            raise CtiError(f"The program {error}.") from None
        took = time.perf_counter() - started
        objection = _objection(check, places, workspace) if check and code is not None else None
        return Run(folder, took, code, objection)


def _objection(check: str, run: Run, workspace: Workspace) -> str | None:
    script = f'exec <"$0" 2>&1\n{workspace.moved(check)}'
    shell = [shutil.which("bash") or "sh", "-c", script, str(run.output)]
    environment = {"PWD": str(workspace.root)}
    done = process.run(shell, seconds=SECONDS, folder=workspace.root, environment=environment)
    ending = [f"it {process.describe_ending(done.code)}", *done.output.strip().splitlines()[-1:]]
    return ": ".join(ending) if done.code else None


def _command(workspace: Workspace) -> list[str]:
    program, *arguments = map(workspace.moved, workspace.commands.run)
    if "/" not in program and shutil.which(str(workspace.root / program)):
        program = f"./{program}"
    if not shutil.which(str(workspace.root / program) if "/" in program else program):
        raise InputError(
            f"{workspace.commands.run[0]} is no program, even after the build. "
            "After `--`, give the command that runs it from this folder."
        )
    return [program, *arguments]


def _last_lines(path: Path) -> str:
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - LAST_BYTES))
        content = stream.read()
    text = "" if b"\0" in content else decoding.text(content)
    return "\n".join(text.strip().splitlines()[-LAST_LINES:])
