"""The CUDA back end. CuPy runs in a child: see runtime.py."""

import importlib.util
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from cti import installation
from cti.codelet import schedule
from cti.codelet.codelet import Codelet
from cti.errors import UnavailableError
from cti.execution.backend import Device
from cti.execution.in_place import Place
from cti_plugins.backends import wrappers
from cti_plugins.backends.accelerator import AcceleratorBackend, kernel, standalone

CHILD = "cti_plugins.backends.cuda.runtime"
UNIT = "wrapper/unit.cu"


class CudaBackend(AcceleratorBackend):
    """CUDA kernels, on NVIDIA GPUs."""

    languages = ("cuda",)
    metrics = ("energy", "registers", "spilled_bytes", "shared_bytes", "occupancy")
    compiles_many = True
    child, unit = CHILD, UNIT
    advice = "It needs an NVIDIA GPU, its driver, and the CUDA toolkit that CuPy was built for."

    def devices(self, *, refresh: bool = False) -> Sequence[Device]:
        _require_cupy()
        return super().devices(refresh=refresh)

    def place(self, arrays: Sequence[Any], queue: Any) -> Place:
        _require_cupy()
        from cti_plugins.backends.cuda.place import CudaPlace

        return CudaPlace(arrays)

    def standing(self, arrays: Sequence[Any]) -> object:
        return arrays[0].data.device_id

    def wrapper(self, codelet: Codelet) -> Mapping[str, str]:
        standalone.require_one_plain_launch(codelet)
        (launch,) = (one for one in schedule.of(codelet) if isinstance(one, schedule.Launch))
        grid = [items // block for items, block in zip(launch.total, launch.group, strict=True)]
        blocks = standalone.block_places(codelet)
        call = wrappers.render("call.cu", codelet=codelet, grid=grid, launch=launch, blocks=blocks)
        chosen = codelet.manifest.compiler
        compiler = shlex.split(chosen) if chosen and chosen != "nvrtc" else ["nvcc"]
        flags = ["-arch=native", *kernel.options(codelet)]
        libraries = [f"-l{name}" for name in (*codelet.manifest.libraries, "m")]
        files = wrappers.standalone(codelet, compiler, flags, ["wrapper/call.cu"], libraries)
        return files | {"wrapper/call.cu": call, UNIT: kernel.unit_text(codelet)}


def _require_cupy() -> None:
    if importlib.util.find_spec("cupy") is None:
        raise UnavailableError(f"CUDA needs an NVIDIA GPU and CuPy. {installation.cuda_advice()}")
