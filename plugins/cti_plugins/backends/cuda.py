"""The CUDA back end. CuPy runs in a child: see cuda_runtime."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from cti.codelet import schedule
from cti.codelet.codelet import Codelet
from cti.execution import process
from cti.execution.backend import Device, Program
from cti.execution.in_place import Place
from cti_plugins.backends import accelerator, wrappers

CHILD = "cti_plugins.backends.cuda_runtime"
UNIT = "wrapper/unit.cu"
ADVICE = (
    "CUDA needs an NVIDIA GPU, its driver, and CuPy: pip install cupy-cuda13x, "
    "or cupy-cuda12x for CUDA 12."
)


class CudaBackend:
    """CUDA kernels, on NVIDIA GPUs."""

    languages = ("cuda",)
    metrics = ("energy", "registers", "spilled_bytes", "shared_bytes", "occupancy")
    compiles_many = True

    def devices(self, *, refresh: bool = False) -> Sequence[Device]:
        return accelerator.discover(CHILD, "cupy", ADVICE, refresh=refresh)

    def require(self, codelet: Codelet) -> None:
        """NVRTC comes with CuPy. Whether nvcc is needed shows only when NVRTC refuses."""

    def build(self, codelet: Codelet, device: Device, seconds: float) -> Program:
        return Program(
            tuple(process.python_module(CHILD, device.id)),
            accelerator.lay_out(codelet, UNIT),
            lives_on=True,
            provenance={"flags": " ".join(codelet.flags)},
        )

    def place(self, arrays: Sequence[Any], queue: Any) -> Place:
        from cti_plugins.backends.cuda_place import CudaPlace

        return CudaPlace(arrays)

    def standing(self, arrays: Sequence[Any]) -> object:
        return arrays[0].data.device_id

    def wrapper(self, codelet: Codelet) -> Mapping[str, str]:
        accelerator.require_one_plain_launch(codelet)
        (launch,) = (one for one in schedule.of(codelet) if isinstance(one, schedule.Launch))
        grid = [items // block for items, block in zip(launch.total, launch.group, strict=True)]
        blocks = accelerator.block_places(codelet)
        call = wrappers.render("call.cu", codelet=codelet, grid=grid, launch=launch, blocks=blocks)
        chosen = codelet.manifest.compiler
        compiler = shlex.split(chosen) if chosen and chosen != "nvrtc" else ["nvcc"]
        flags = ["-arch=native", *accelerator.options(codelet)]
        libraries = [f"-l{name}" for name in (*codelet.manifest.libraries, "m")]
        files = wrappers.standalone(codelet, compiler, flags, ["wrapper/call.cu"], libraries)
        return files | {"wrapper/call.cu": call, UNIT: accelerator.unit_text(codelet)}
