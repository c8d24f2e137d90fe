"""The kernels that a block of Python launches, as codelets."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path

from cti.errors import InputError
from cti.extraction.cutting import Replay, ReplayError
from cti.extraction.gpu import code
from cti.extraction.gpu.cutting import Cutter, Launch
from cti.extraction.gpu.places import Files
from cti.extraction.gpu.python.watching import Watch
from cti.extraction.results import Extraction, HotSpot

WATCHERS = {"pyopencl": "opencl", "cupy": "cuda"}
KERNEL_FILES = ("*.cl", "*.cu", "*.h", "*.cuh")


@contextlib.contextmanager
def watched(watch: Watch) -> Iterator[None]:
    if not (imported := [name for library, name in WATCHERS.items() if library in sys.modules]):
        raise InputError("capture: import pyopencl or cupy before the block begins.")
    with contextlib.ExitStack() as stack:
        for name in imported:
            stack.enter_context(importlib.import_module(f"{__package__}.{name}").watched(watch))
        yield


def extraction(
    watch: Watch, program: str, seconds: float, work: Path, replay: Replay
) -> Extraction:
    """The program's files are those in this folder that launch, and the kernels' beside them."""
    root = Path.cwd()
    calling = {line.path for seen in watch.seen.values() for line in seen.callers}
    own = sorted(path for path in calling if path.is_relative_to(root) and path.is_file())
    own = [path for path in own if "site-packages" not in path.parts]
    folders = dict.fromkeys([root, *(path.parent for path in own)])
    beside = [path for folder in folders for kind in KERNEL_FILES for path in folder.glob(kind)]
    cutter = Cutter(
        program, Files(root, Path("/"), [*own, *filter(Path.is_file, beside)]), work, replay
    )
    kernels = sorted(
        (seen.kernel(key) for key, seen in watch.seen.items()), key=lambda k: -k.seconds
    )
    outcomes: dict[str, HotSpot | str] = {}
    for kernel in kernels:
        seen, entry = watch.seen[kernel.key], code.entry_of(kernel.symbol)
        try:
            if seen.record is None:
                raise ReplayError(str(seen.obstacle))
            launch = Launch(kernel, entry, seen.number, seen.record, seen.callers)
            given = code.as_given(seen.record, kernel.language, entry, cutter.files)
            outcomes[kernel.key] = cutter.cut(launch, [given])
        except ReplayError as error:
            outcomes[kernel.key] = str(error)
    return cutter.summary(seconds, outcomes, kernels)
