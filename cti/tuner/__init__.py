"""The tuner as a Python library. It needs no repository, and imports no Django."""

from cti.tuner.arguments import Local
from cti.tuner.dynamic import DynamicKernel
from cti.tuner.kernel import Kernel
from cti.tuner.outcome import Tuned
from cti.tuner.steps import Step

__all__ = ["DynamicKernel", "Kernel", "Local", "Step", "Tuned"]
