"""CTI, the Codelet Tuning Infrastructure.

The names here and in `cti.plugin.api` are the public Python API, which later releases keep. Every
other module may change.
"""

import importlib
from typing import TYPE_CHECKING

from cti import installation

if TYPE_CHECKING:
    from cti.errors import CtiError, InputError
    from cti.frames import clusters, columns, query
    from cti.sparse import SparseOperator
    from cti.tuner import DynamicKernel, Kernel, Local, Step, Tuned
    from cti.workflows.programs.capturing import capture

__all__ = [
    "CtiError", "DynamicKernel", "InputError", "Kernel", "Local", "SparseOperator", "Step", "Tuned",
    "capture", "clusters", "columns", "query",
]  # fmt: skip

_HOMES = {
    "cti.errors": ("CtiError", "InputError"),
    "cti.frames": ("clusters", "columns", "query"),
    "cti.sparse": ("SparseOperator",),
    "cti.tuner": ("DynamicKernel", "Kernel", "Local", "Step", "Tuned"),
    "cti.workflows.programs.capturing": ("capture",),
}


def __getattr__(name: str) -> object:
    """On first use, since the command line must start without NumPy."""
    for module, names in _HOMES.items():
        if name in names:
            installation.require_posix()
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'cti' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
