"""CTI, the Codelet Tuning Infrastructure. docs/python.md describes what is named here."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cti.errors import CtiError, InputError
    from cti.tuner import DynamicKernel, Kernel, Local, Step, Tuned

__all__ = ["CtiError", "DynamicKernel", "InputError", "Kernel", "Local", "Step", "Tuned"]


def __getattr__(name: str) -> object:
    """On first use, since the command line must start without NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'cti' has no attribute {name!r}")
    return getattr(importlib.import_module(f"cti.{'errors' if 'Error' in name else 'tuner'}"), name)
