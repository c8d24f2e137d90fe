"""The commands that take a whole program."""

import contextlib
import math
import os
import select
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from cti.cli import console, options, program_views
from cti.errors import InputError

if TYPE_CHECKING:
    from cti.extraction.pipeline import Options
    from cti.program.commands import Commands

INPUT_WAIT_SECONDS = 1

Run = Annotated[
    list[str], Argument(metavar="-- PROGRAM ARGS…", help="The command that runs the program.")
]
Build = Annotated[
    str | None,
    Option(metavar="CMD", help="The shell command that builds it, or a compile_commands.json."),
]
Functions = Annotated[
    list[str] | None, Option("--function", metavar="NAME", help="Take this one, hot or not.")
]
Input = Annotated[
    Path | None, Option("--input", metavar="FILE", help="What it reads on standard input.")
]
Rank = Annotated[int, Option(min=0, help="The MPI rank to capture.")]
MaxCapture = Annotated[
    float, Option(metavar="MB", help="Leave out a call that touches more memory than this.")
]


def extract(
    run: Run,
    build: Build = None,
    functions: Functions = None,
    stop_after: Annotated[
        float | None, Option(metavar="SECONDS", help="Look only at the start of a long run.")
    ] = None,
    input_file: Input = None,
    rank: Rank = 0,
    max_capture: MaxCapture = 4000,
    as_json: options.Json = False,
) -> None:
    """Cut the hot spots or GPU kernels out of the program in this folder, as codelets."""
    chosen = _options(functions, stop_after, rank, max_capture)
    with (
        commands_here(build, run, input_file) as commands,
        console.repository() as (owner, progress),
    ):
        from cti.workflows.programs import extracting, reports

        with extracting.extracted(commands, chosen, owner, progress) as found:
            report = reports.extraction(found.extraction)
    if as_json:
        console.print_json(report)
    else:
        program_views.extraction(found.extraction)
        if found.extraction.hot_spots:
            first = found.subjects[0]
            other = "optimize" if first.codelet.manifest.is_native else f"tune {first.name}"
            console.say(f"Next: `cti hints {first.name} --try 3`, or `cti {other}`.", "dim")


def optimize(
    run: Run,
    build: Build = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Where the patch goes.")
    ] = None,
    check: Annotated[
        str | None,
        Option(metavar="CMD", help="Your own test, in place of comparing the outputs."),
    ] = None,
    tolerance: Annotated[
        float, Option(min=0, max=1, help="How much of its size a printed number may change by.")
    ] = 1e-6,
    target: Annotated[
        Literal["portable", "native"],
        Option(help="With native, the patched program needs a CPU like this one."),
    ] = "portable",
    exact: options.Exact = False,
    tries: Annotated[
        int, Option("--try", min=1, help="The rewrites, and sets of flags, for each hot spot.")
    ] = 3,
    functions: Functions = None,
    input_file: Input = None,
    rank: Rank = 0,
    max_capture: MaxCapture = 4000,
    as_json: options.Json = False,
) -> None:
    """Make the program in this folder faster, and give the patch for `patch -p1`."""
    extraction = _options(functions, None, rank, max_capture)
    if output:
        _check_writable(output)
    with (
        commands_here(build, run, input_file) as commands,
        console.repository() as (owner, progress),
    ):
        from cti.workflows.programs import optimizing, reports

        wishes = optimizing.Wishes(tries, exact, target)
        chosen = optimizing.Options(extraction, wishes, tolerance, check)
        outcome = optimizing.optimize(commands, chosen, owner, progress)
    if output:
        output.write_bytes(outcome.patch)
    if as_json:
        console.print_json(reports.optimization(outcome))
    else:
        program_views.optimization(outcome, output)


def _check_writable(path: Path) -> None:
    """Before minutes of work."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--output: {path} is a folder, or in one that does not exist.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"--output: {path} cannot be written. Name another file.")


def _options(
    functions: list[str] | None, stop_after: float | None, rank: int, megabytes: float
) -> "Options":
    from cti.extraction.pipeline import Options

    for option, value in (("--stop-after", stop_after), ("--max-capture", megabytes)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{option}: {value:g} is no limit. Give a number above 0.")
    return Options(functions or (), stop_after, rank, int(megabytes * 1e6))


@contextlib.contextmanager
def commands_here(
    build: str | None, run: list[str], input_file: Path | None
) -> Iterator["Commands"]:
    """Each run must read the same, so what comes on standard input is kept in a file."""
    from cti.program import database
    from cti.program.commands import Commands

    folder = Path.cwd()
    if not (build := (build or "").strip() or database.find(folder)):
        raise InputError("Give the command that builds the program, as in --build make.")
    if input_file and not (input_file.is_file() and os.access(input_file, os.R_OK)):
        raise InputError(f"--input: {input_file} is no file that can be read.")
    with tempfile.NamedTemporaryFile(prefix="cti-input-") as kept:
        if input_file is None and _has_input():
            shutil.copyfileobj(sys.stdin.buffer, kept)
            kept.flush()
        yield Commands(folder, build, tuple(run), (input_file or Path(kept.name)).absolute())


def _has_input() -> bool:
    """A pipe that stays silent is some caller's idle one, and would never end."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (OSError, ValueError, AttributeError):
        return False
    if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
        return stat.S_ISREG(mode)
    if not (is_ready := bool(select.select([sys.stdin], [], [], INPUT_WAIT_SECONDS)[0])):
        console.warn(
            "Nothing came on standard input, so the program gets none. See --input.", "dim"
        )
    return is_ready
