"""The OpenCL back end. pyopencl runs in a child: see opencl_runtime."""

from collections.abc import Mapping, Sequence
from typing import Any

from cti.codelet.codelet import Codelet
from cti.execution import process
from cti.execution.backend import Device, Program
from cti.execution.in_place import Place
from cti.source import entry
from cti_plugins import toolchain
from cti_plugins.backends import accelerator, wrappers

CHILD = "cti_plugins.backends.opencl_runtime"
UNIT = "wrapper/unit.cl"
ADVICE = "Install your GPU's OpenCL driver, or PoCL (on Debian: apt install pocl-opencl-icd)."
# PoCL makes machine code only when it knows the work-group's shape.
FIRST_CALL_SECONDS = 20


class OpenCLBackend:
    """OpenCL kernels, on any device with a driver."""

    languages = ("opencl",)
    metrics = ("shared_bytes",)
    joins_builds = True

    def devices(self, *, refresh: bool = False) -> Sequence[Device]:
        return accelerator.discover(CHILD, "pyopencl", ADVICE, refresh=refresh)

    def require(self, codelet: Codelet) -> None:
        """The driver has its own compiler."""

    def build(self, codelet: Codelet, device: Device, seconds: float) -> Program:
        return Program(
            tuple(process.python_module(CHILD, device.id)),
            accelerator.lay_out(codelet, UNIT),
            lives_on=True,
            first_call_seconds=FIRST_CALL_SECONDS,
            provenance={"flags": " ".join(codelet.flags)},
        )

    def place(self, arrays: Sequence[Any], queue: Any) -> Place:
        from cti_plugins.backends.opencl_place import OpenCLPlace

        return OpenCLPlace(arrays, queue)

    def standing(self, arrays: Sequence[Any]) -> object:
        return arrays[0].context

    def wrapper(self, codelet: Codelet) -> Mapping[str, str]:
        accelerator.require_one_plain_launch(codelet)
        total, group = codelet.launch()
        signature = entry.signature(codelet)
        call = wrappers.render(
            "call_opencl.c",
            codelet=codelet,
            options=" ".join(accelerator.options(codelet)),
            total=total,
            group=group,
            blocks=accelerator.block_places(codelet),
            is_local=[p.is_local for p in signature.parameters] if signature else [],
        )
        compiler = toolchain.c_compiler().words
        files = wrappers.standalone(
            codelet, compiler, ["-O2"], ["wrapper/call.c"], ["-lOpenCL", "-lm"]
        )
        return files | {"wrapper/call.c": call, UNIT: accelerator.unit_text(codelet)}
