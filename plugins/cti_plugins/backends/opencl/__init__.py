"""The OpenCL back end. pyopencl runs in a child: see runtime.py."""

from collections.abc import Mapping, Sequence
from typing import Any

from cti.codelet.codelet import Codelet
from cti.execution.in_place import Place
from cti.source import entry
from cti_plugins import toolchain
from cti_plugins.backends import wrappers
from cti_plugins.backends.accelerator import AcceleratorBackend, kernel, standalone

UNIT = "wrapper/unit.cl"


class OpenCLBackend(AcceleratorBackend):
    """OpenCL kernels, on any device with a driver."""

    languages = ("opencl",)
    metrics = ("shared_bytes",)
    joins_builds = True
    child, unit = "cti_plugins.backends.opencl.runtime", UNIT
    advice = "Install your GPU's OpenCL driver, or PoCL (on Debian: apt install pocl-opencl-icd)."
    first_call_seconds = 20  # PoCL makes machine code only when it knows the work-group's shape.

    def place(self, arrays: Sequence[Any], queue: Any) -> Place:
        from cti_plugins.backends.opencl.place import OpenCLPlace

        return OpenCLPlace(arrays, queue)

    def standing(self, arrays: Sequence[Any]) -> object:
        return arrays[0].context

    def wrapper(self, codelet: Codelet) -> Mapping[str, str]:
        standalone.require_one_plain_launch(codelet)
        total, group = codelet.launch()
        signature = entry.signature(codelet)
        call = wrappers.render(
            "call_opencl.c",
            codelet=codelet,
            options=" ".join(kernel.options(codelet)),
            total=total,
            group=group,
            blocks=standalone.block_places(codelet),
            is_local=[p.is_local for p in signature.parameters] if signature else [],
        )
        compiler = toolchain.c_compiler().words
        files = wrappers.standalone(
            codelet, compiler, ["-O2"], ["wrapper/call.c"], ["-lOpenCL", "-lm"]
        )
        return files | {"wrapper/call.c": call, UNIT: kernel.unit_text(codelet)}
