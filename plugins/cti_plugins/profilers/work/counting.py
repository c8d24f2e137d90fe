"""Building and running a codelet's counting program."""

import math
from dataclasses import dataclass
from pathlib import Path

from cti import cache
from cti.codelet import arrays
from cti.codelet.codelet import Codelet
from cti.errors import CtiError
from cti.execution import process
from cti.source import reading
from cti_plugins import toolchain
from cti_plugins.profilers import sources
from cti_plugins.profilers.work import program as counting_program

BUILD_SECONDS = 120
RUN_SECONDS = 25
FLAGS = "-std=gnu11 -w -fwrapv -fno-strict-aliasing -fno-math-errno -ffp-contract=off -pthread"
EFFORTS = ((40_000, "-O2"), (1_000_000, "-Og -DLARGE"), (math.inf, "-O0 -DLARGE"))
"""By the program's characters, since an optimizer's time grows faster than they do."""


class UncountedError(CtiError):
    """The counts are unknown. The message is a clause that says why."""


@dataclass(frozen=True)
class Work:
    flops: int
    distinct_bytes: int
    accessed_bytes: int
    """Every read and write of an argument, repeated ones too."""


def count(codelet: Codelet) -> Work:
    program = reading.read(codelet)
    if reason := sources.unreadable(codelet, program):
        raise UncountedError(reason)
    if codelet.manifest.image:
        raise UncountedError("CTI does not count them in a codelet that was cut from a program")
    if wrapper := codelet.manifest.wrapper:
        raise UncountedError(f"CTI cannot tell what {wrapper} passes to the entry")
    keeps_floats = counting_program.floats_steer(program)
    data: list[str | Path] = []
    for array in codelet.arrays:
        is_needed = keeps_floats or array.dtype.kind not in "fc"
        raw = arrays.initial(codelet, array) if is_needed else None
        data += [str(codelet.size_bytes(array)), raw or ""]
    with cache.scratch() as folder:
        _build(counting_program.text(codelet, program, keeps_floats), folder)
        output = _run([folder / "count", *data])
    (flops, accessed_bytes), *touched = (map(int, line.split()) for line in output.splitlines())
    distinct_bytes = sum(
        read * (array.role in ("in", "inout")) + written * array.is_output
        for array, (read, written) in zip(codelet.arrays, touched, strict=True)
    )
    return Work(flops, distinct_bytes, accessed_bytes)


def _build(text: str, folder: Path) -> None:
    (folder / "count.c").write_text(text, "utf-8")
    effort = next(flags for most, flags in EFFORTS if len(text) <= most)
    flags = [*FLAGS.split(), *effort.split(), f"-I{Path(__file__).parent}"]
    command = [*toolchain.c_compiler().words, *flags, "count.c", "-o", "count", "-lm"]
    try:
        built = process.run(command, seconds=BUILD_SECONDS, folder=folder)
    except process.ChildTimeoutError:
        raise UncountedError(
            f"its counting program takes over {BUILD_SECONDS} s to build"
        ) from None
    if built.code != 0:
        first = built.log.partition("error: ")[2].partition("\n")[0] or built.log.strip()
        raise UncountedError(f"its counting program does not compile ({first})")


def _run(command: list[str | Path]) -> str:
    try:
        finished = process.run(command, seconds=RUN_SECONDS)
    except process.ChildTimeoutError:
        raise UncountedError(
            f"counting takes over {RUN_SECONDS} s. Import it with smaller sizes"
        ) from None
    if finished.code != 0:
        raise UncountedError(finished.log or f"it {process.describe_ending(finished.code)}")
    return finished.output
