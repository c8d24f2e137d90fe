"""What every confined child is given: programs, libraries and devices, and a bare environment."""

import functools
import importlib.util
import os
import shutil
import sys
from importlib import metadata
from pathlib import Path

from cti.confinement.cell import MARK, Cell

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt/rocm", "/opt/intel"),
    *("/etc/ld.so.cache", "/etc/alternatives", "/etc/OpenCL", "/etc/clang", "/etc/localtime"),
    *("/sys/devices", "/sys/bus/pci", "/sys/bus/cpu", "/sys/class/drm", "/sys/module/nvidia"),
)
PROCESS_FACTS = (
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/devices", "/proc/modules"),
    *("/proc/driver/nvidia", "/proc/sys/vm"),
)
DEVICES = ("null", "zero", "random", "urandom", "nvidia*", "kfd", "dri", "dxg")
COMPILERS = ("gcc", "g++", "gfortran", "clang", "clang++", "nvcc", "ispc", "glslc")
PASSED_ON = (
    *("PATH", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH"),
    *("PYTHONPATH", "OPENBLAS_NUM_THREADS", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"),
    *("CUDA_PATH", "CUDA_HOME", "OPENCL_VENDOR_PATH"),
)
PASSED_FAMILIES = ("OMP_", "OCL_ICD_", "POCL_", "RUSTICL_")


def environment(cell: Cell) -> dict[str, str]:
    kept = {n: v for n, v in os.environ.items() if n in PASSED_ON or n.startswith(PASSED_FAMILIES)}
    places = ("HOME", "TMPDIR", "CTI_CACHE", "XDG_CACHE_HOME", "POCL_CACHE_DIR")
    return {**kept, **dict.fromkeys(places, str(cell.home)), MARK: "1"}


@functools.cache
def readable() -> list[Path]:
    """No part of it is hidden from submitted code."""
    named = ("CTI_TOOLCHAIN", "OCL_ICD_VENDORS", "CUDA_PATH")
    chosen = [path for name in named for path in os.environ.get(name, "").split(os.pathsep)]
    paths = [*SYSTEM, sys.prefix, sys.base_prefix, *chosen, *_packages(), *_compiler_prefixes()]
    there = {Path(path) for path in paths if path.startswith("/") and Path(path).exists()}
    found = sorted(there | {path.resolve() for path in there})
    return [path for path in found if not any(other in path.parents for other in found)]


def listable() -> list[Path]:
    """Python lists a folder before it imports from it, as it must a checkout."""
    return sorted({Path(package).parent for package in _packages()})


def devices() -> list[Path]:
    return sorted(path for pattern in DEVICES for path in Path("/dev").glob(pattern))


def _packages() -> list[str]:
    """CTI and its back ends, and what they need from outside Python's prefix."""
    backends = metadata.entry_points(group="cti.backends")
    names = {"cti", *(entry.module.partition(".")[0] for entry in backends)}
    specs = filter(None, map(importlib.util.find_spec, names))
    own = [path for s in specs for path in s.submodule_search_locations or [str(s.origin)]]
    return [*own, *(path for path in sys.path if any(Path(path).glob("*.dist-info")))]


def _compiler_prefixes() -> list[str]:
    """Of those that a module or conda brought. Above ~/bin/gcc lies no toolchain, but a home."""
    programs = (Path(found).resolve() for found in map(shutil.which, COMPILERS) if found)
    prefixes = (program.parent.parent for program in programs if program.parent.name == "bin")
    homes = (Path.home(), Path.home() / ".local")
    return [str(p) for p in prefixes if not any(home.is_relative_to(p) for home in homes)]
