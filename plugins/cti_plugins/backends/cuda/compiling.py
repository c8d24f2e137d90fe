"""Compiling a CUDA kernel to machine code, which needs no GPU."""

import contextlib
import functools
import json
import math
import multiprocessing
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from cupy.cuda import get_cuda_path, nvrtc

from cti import cache
from cti.execution import compiling_ahead, process
from cti.execution.measurement import Status, TrialError
from cti_plugins.backends.accelerator.kernel import Kernel
from cti_plugins.backends.compiling import compile_in

TELL_SPILLS = "--ptxas-options=-v"

Facts = tuple[dict[str, str], str, int]
"""The fields of a Binary, after its path."""


@dataclass(frozen=True)
class Binary:
    path: Path
    symbols: dict[str, str]
    compiler: str
    spilled_bytes: int


def compile_kernel(program: Path, architecture: str) -> Binary:
    """Uses NVRTC, which takes a tenth of the time, and nvcc for what NVRTC refuses."""
    kernel = Kernel.read(program)
    nvcc = _nvcc(kernel)

    def make(folder: Path) -> None:
        try:
            if kernel.compiler not in (None, "nvrtc"):
                raise TrialError.from_compiler(f'error: "{kernel.compiler}" is not on the PATH.')
            facts = _with_nvrtc(program, kernel, architecture, folder)
        except TrialError as refusal:
            if not nvcc:
                advice = "\nHost code and system headers need nvcc, from the CUDA toolkit."
                raise TrialError.from_compiler(refusal.log + advice) from None
            facts = _with_nvcc(nvcc, program, kernel, architecture, folder)
        (folder / "facts.json").write_text(json.dumps(facts))

    nvcc_age = nvcc and Path(nvcc[0]).stat().st_mtime
    key = [program.name, asdict(kernel), architecture, nvrtc.getVersion(), nvcc, nvcc_age]
    folder = cache.entry("cubin", key, make)
    return Binary(folder / "kernel.cubin", *json.loads((folder / "facts.json").read_text()))


def compile_ahead(programs: Sequence[Path], architecture: str) -> None:
    """Fills the cache, on all CPUs. What fails here fails again, with its reason, when loaded."""

    def hand_over(fork: Connection, program: Path) -> None:
        fork.send_bytes(json.dumps([str(program), architecture]).encode())
        fork.recv_bytes()

    try:
        compiling_ahead.share_out(list(set(programs)), _forks(), hand_over)
    except (EOFError, OSError):
        _forks.cache_clear()


@functools.cache
def _forks() -> list[Connection]:
    """NVRTC's threads wait for each other, and a new process takes a second to import CuPy.

    They never call the driver, which does not survive a fork. A process pool would need
    semaphores, which a confined child cannot make.
    """
    context, forks = multiprocessing.get_context("fork"), []
    for _ in range(compiling_ahead.worker_count(compiling_ahead.MAX_WORKERS)):
        ours, theirs = context.Pipe()
        with theirs:
            context.Process(target=_compile_on_request, args=[theirs], daemon=True).start()
        forks.append(ours)
    return forks


def _compile_on_request(requests: Connection) -> None:
    while True:
        program, architecture = json.loads(requests.recv_bytes())
        with contextlib.suppress(TrialError):
            compile_kernel(Path(program), architecture)
        requests.send_bytes(b"")


def _with_nvrtc(program: Path, kernel: Kernel, architecture: str, folder: Path) -> Facts:
    handle = nvrtc.createProgram((program / kernel.unit).read_text(), kernel.unit, [], [])
    options = [f"-arch={architecture}", TELL_SPILLS]
    if nvrtc.getVersion() >= (12, 9):
        options.append("--no-cache")  # Its own would start the driver.
    toolkit = [f"-I{path}/include"] if (path := get_cuda_path()) else []
    try:
        for entry in kernel.entries:
            nvrtc.addNameExpression(handle, entry)
        nvrtc.compileProgram(handle, [*options, *kernel.options_in(program), *toolkit])
        (folder / "kernel.cubin").write_bytes(nvrtc.getCUBIN(handle))
        version = ".".join(map(str, nvrtc.getVersion()))
        symbols = {entry: nvrtc.getLoweredName(handle, entry) for entry in kernel.entries}
        return symbols, f"NVRTC {version}", _spilled(nvrtc.getProgramLog(handle))
    except nvrtc.NVRTCError as error:
        log = nvrtc.getProgramLog(handle).replace(f"{program}/", "")
        raise TrialError.from_compiler(log or str(error)) from None
    finally:
        nvrtc.destroyProgram(handle)


def _with_nvcc(
    nvcc: list[str], program: Path, kernel: Kernel, architecture: str, folder: Path
) -> Facts:
    # Taking the kernel's address instantiates a template, and puts its symbol in the PTX.
    entries = dict(enumerate(kernel.entries))
    addresses = (f"__device__ void *cti_entry{n} = (void *){e};\n" for n, e in entries.items())
    command = [*nvcc, *kernel.options, f"-arch={architecture}"]
    with cache.scratch() as work:
        shutil.copytree(program, work, dirs_exist_ok=True)
        with (work / kernel.unit).open("a") as unit:
            unit.writelines(addresses)
        # The runner holds the time limit, and ends this process with all that it started.
        compile_in(work, [*command, "-ptx", kernel.unit, "-o", "cti.ptx"], math.inf)
        assemble = [*command, TELL_SPILLS, "-cubin", "cti.ptx", "-o", f"{folder}/kernel.cubin"]
        log = compile_in(work, assemble, math.inf)
        found = dict(re.findall(r"cti_entry(\d+) = ([\w$]+);", (work / "cti.ptx").read_text()))
    if missing := [entry for number, entry in entries.items() if str(number) not in found]:
        raise TrialError(Status.COMPILE_ERROR, "", f"error: {missing[0]} is not a kernel.")
    release = re.search(r"V([\d.]+)", process.run([*nvcc, "--version"], seconds=60).output)
    symbols = {entry: found[str(number)] for number, entry in entries.items()}
    return symbols, f"nvcc {release[1] if release else ''}", _spilled(log)


def _spilled(log: str) -> int:
    return max(map(int, re.findall(r"(\d+) bytes spill stores", log)), default=0)


def _nvcc(kernel: Kernel) -> list[str]:
    if kernel.compiler == "nvrtc":
        return []
    name, *rest = shlex.split(kernel.compiler or "nvcc")
    found = shutil.which(name) or shutil.which(name, path=f"{get_cuda_path()}/bin")
    return [found, *rest] if found else []
