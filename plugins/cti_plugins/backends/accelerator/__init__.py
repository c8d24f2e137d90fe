"""What the OpenCL and CUDA back ends share: a runtime with memory of its own, in a child."""

from collections.abc import Sequence

from cti.codelet.codelet import Codelet
from cti.execution import process
from cti.execution.backend import Device, Program
from cti_plugins.backends.accelerator import discovery
from cti_plugins.backends.accelerator.kernel import lay_out

__all__ = ["AcceleratorBackend", "lay_out"]


class AcceleratorBackend:
    child: str
    """The module that lists the runtime's devices, and serves one."""
    unit: str
    """The file that includes a codelet's sources."""
    advice: str
    """For a machine on which no device works."""
    first_call_seconds = 0.0

    def devices(self, *, refresh: bool = False) -> Sequence[Device]:
        return discovery.devices(self.child, self.advice, refresh=refresh)

    def require(self, codelet: Codelet) -> None:
        """The runtime has its own compiler."""

    def build(self, codelet: Codelet, device: Device, seconds: float) -> Program:
        return Program(
            tuple(process.python_module(self.child, device.id)),
            lay_out(codelet, self.unit),
            lives_on=True,
            first_call_seconds=self.first_call_seconds,
            provenance={"flags": " ".join(codelet.flags)},
        )
