"""Compiling a CUDA kernel to machine code, which needs no GPU. Only the CUDA child imports this."""

import contextlib
import json
import math
import re
import shlex
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from cupy.cuda import get_cuda_path, nvrtc

from cti import cache
from cti.execution import process
from cti.execution.measurement import Status, TrialError
from cti_plugins.backends.accelerator import Kernel
from cti_plugins.backends.compiling import compile_in


@dataclass(frozen=True)
class Binary:
    path: Path
    symbol: str
    compiler: str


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


def _with_nvrtc(program: Path, kernel: Kernel, architecture: str, folder: Path) -> tuple[str, str]:
    handle = nvrtc.createProgram((program / kernel.unit).read_text(), kernel.unit, [], [])
    toolkit = [f"-I{path}/include"] if (path := get_cuda_path()) else []
    try:
        nvrtc.addNameExpression(handle, kernel.entry)
        with contextlib.chdir(program):
            nvrtc.compileProgram(handle, [f"-arch={architecture}", *kernel.options, *toolkit])
        (folder / "kernel.cubin").write_bytes(nvrtc.getCUBIN(handle))
        version = ".".join(map(str, nvrtc.getVersion()))
        return nvrtc.getLoweredName(handle, kernel.entry), f"NVRTC {version}"
    except nvrtc.NVRTCError as error:
        raise TrialError.from_compiler(nvrtc.getProgramLog(handle) or str(error)) from None
    finally:
        nvrtc.destroyProgram(handle)


def _with_nvcc(
    nvcc: list[str], program: Path, kernel: Kernel, architecture: str, folder: Path
) -> tuple[str, str]:
    # Taking the kernel's address instantiates a template, and puts its symbol in the PTX.
    address = f"__device__ void *cti_entry = (void *){kernel.entry};\n"
    command = [*nvcc, *kernel.options, f"-arch={architecture}"]
    with cache.scratch() as work:
        shutil.copytree(program, work, dirs_exist_ok=True)
        with (work / kernel.unit).open("a") as unit:
            unit.write(address)
        # The runner holds the time limit, and ends this process with all that it started.
        compile_in(work, [*command, "-ptx", kernel.unit, "-o", "cti.ptx"], math.inf)
        compile_in(work, [*command, "-cubin", "cti.ptx", "-o", f"{folder}/kernel.cubin"], math.inf)
        symbol = re.search(r"cti_entry = ([\w$]+);", (work / "cti.ptx").read_text())
    if symbol is None:
        raise TrialError(Status.COMPILE_ERROR, "", f"error: {kernel.entry} is not a kernel.")
    release = re.search(r"V([\d.]+)", process.run([*nvcc, "--version"], seconds=60).output)
    return symbol[1], f"nvcc {release[1] if release else ''}"


def _nvcc(kernel: Kernel) -> list[str]:
    if kernel.compiler == "nvrtc":
        return []
    name, *rest = shlex.split(kernel.compiler or "nvcc")
    found = shutil.which(name) or shutil.which(name, path=f"{get_cuda_path()}/bin")
    return [found, *rest] if found else []
