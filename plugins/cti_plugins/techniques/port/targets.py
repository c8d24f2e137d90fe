"""What differs between the targets of a port: their tools, what is tuned, and how they build."""

import functools
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from cti import host
from cti.codelet.expressions import Value
from cti.execution import process
from cti.plugin.api import Device, Finding, UnavailableError
from cti_plugins import toolchain
from cti_plugins.backends import parts
from cti_plugins.techniques.port import vulkan

ISAS = {
    "avx512vl": ("avx512skx-i32x16", "avx512skx-i32x8"),
    "avx2": ("avx2-i32x8", "avx2-i32x16"),
    "sse4_2": ("sse4-i32x4", "sse4-i32x8"),
    "sse2": ("sse2-i32x4", "sse2-i32x8"),
}
"""By the processor's flag, the newest first."""
FAMILIES_TRIED = 2
GROUP_SIZES = (256, 32, 64, 128, 512, 1024)
HOST_FLAGS = ("-std=c++17", "-O2", "-Wno-attributes")
ISPC_FLAGS = ("-O2", "--pic", "--wno-perf")
UNFUSED = "--opt=disable-fma"
GLSL_FLAGS = ("--target-env=vulkan1.2", "-O")


@dataclass(frozen=True)
class Target:
    name: str
    title: str
    runtime: str
    device: Callable[[Device], Device]
    """Given the CPU. Raises UnavailableError, with what to install."""
    loops: tuple[str, ...]
    """Which of a nest's parallel loops may go."""
    setting: str
    settings: Callable[[], Sequence[Value]]
    """Those to try on this machine, the usual one first."""
    all_settings: Sequence[Value]
    words: str
    libraries: tuple[str, ...]
    reason: str
    needs: str

    def parts(
        self, files: Sequence[PurePosixPath], value: Value, *, may_fuse: bool
    ) -> dict[str, tuple[str, ...]]:
        """Only the file that a setting bears on has it, so that the others are compiled once."""
        folder = f"port/{self.name}"
        runtime = (f"-I{folder}/runtime",)
        flags = {
            ".ispc": (*ISPC_FLAGS, *[UNFUSED] * (not may_fuse), f"--target={value}", *runtime),
            ".comp": (*GLSL_FLAGS, *runtime),
            ".cpp": (*HOST_FLAGS, "-Iport", f"-I{folder}", *runtime),
        }
        found = {str(file): flags[file.suffix] for file in files if file.suffix in flags}
        found |= {path: HOST_FLAGS for path in found if path.startswith(f"{folder}/runtime/")}
        if self.name == "vulkan":
            found["port/calls.cpp"] += (f"-DPORT_GROUP_SIZE={value}",)
        return found


@functools.cache
def _isas() -> list[str]:
    flags = host.cpu_flags()
    families = [names for flag, names in ISAS.items() if flag in flags][:FAMILIES_TRIED]
    return [name for names in families for name in names]


def _cpu_with_ispc(cpu: Device) -> Device:
    parts.require(".ispc", ".cpp")
    if not _isas():
        raise UnavailableError("CTI knows ISPC's targets for x86 only. Use --target vulkan.")
    return cpu


TARGETS = {
    "ispc": Target(
        "ispc",
        "ISPC",
        "native",
        _cpu_with_ispc,
        ("outer", "inner"),
        "isa",
        _isas,
        [name for names in ISAS.values() for name in names],
        "{}",
        ("stdc++",),
        "ISPC gives each iteration a vector lane, even where they branch or loop differently.",
        "The build has ISPC and a C++ compiler.",
    ),
    "vulkan": Target(
        "vulkan",
        "Vulkan",
        "vulkan",
        lambda _: vulkan.device(),
        ("outer",),
        "group",
        lambda: GROUP_SIZES,
        GROUP_SIZES,
        "groups of {}",
        ("stdc++", "vulkan"),
        "Each iteration is an invocation of a compute shader.",
        "The build has glslc, Vulkan's headers and a C++ compiler.",
    ),
}


def diagnose() -> list[Finding]:
    def finding(subject: str, ask: Callable[[], str]) -> Finding:
        try:
            return Finding(subject, True, ask())
        except (UnavailableError, process.ChildError) as error:
            return Finding(subject, False, str(error))

    def version(suffix: str) -> str:
        parts.require(suffix)
        program = parts.COMPILERS[suffix].program
        return toolchain.identify(program).version or str(shutil.which(program))

    return [
        finding("Slicing to ISPC", lambda: version(".ispc")),
        finding("Slicing to Vulkan: glslc", lambda: version(".comp")),
        finding("Slicing to Vulkan: a driver", vulkan.describe),
    ]
