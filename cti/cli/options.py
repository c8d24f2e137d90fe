"""The options that several commands share."""

import math
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from cti.cli import completion
from cti.errors import InputError

if TYPE_CHECKING:
    from cti.execution.bench import Settings

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Codelet = Annotated[
    str,
    Argument(
        metavar="CODELET",
        help="A stored name, or a folder, which is imported first.",
        autocompletion=completion.codelets,
    ),
]
Device = Annotated[
    str | None,
    Option(
        metavar="ID",
        help="An id from `cti devices`, or cpu, opencl or cuda.",
        autocompletion=completion.devices,
    ),
]
Devices = Annotated[
    list[str] | None, Option(help="Only on these: an id, or cpu, gpu, native, opencl or cuda.")
]
Ranker = Annotated[str | None, Option(help="A ranker from `cti plugins`.")]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", help="The limit for each trial; 60 by default.")
]
Cache = Annotated[
    Literal["warm", "cold"], Option(help="With cold, caches are flushed before each call.")
]
Exact = Annotated[bool, Option("--exact", help="Only recipes that keep every bit of the output.")]
Threads = Annotated[
    bool,
    Option("--threads", help="Also recipes that start threads, on all CPUs or OMP_NUM_THREADS."),
]


def settings(timeout: float | None, cache: str) -> "Settings":
    from cti.execution.bench import DEFAULT_TIMEOUT_SECONDS, Settings

    if timeout is not None and not 0 < timeout < math.inf:
        raise InputError(f"--timeout: {timeout:g} is no time limit. Give seconds, above 0.")
    return Settings(timeout or DEFAULT_TIMEOUT_SECONDS, cold=cache == "cold")
