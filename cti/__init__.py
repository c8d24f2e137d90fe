"""CTI, the Codelet Tuning Infrastructure. See python, spmv, mining and capturing in docs/."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cti.errors import CtiError, InputError
    from cti.frames import clusters, columns, query
    from cti.sparse import SparseOperator
    from cti.tuner import DynamicKernel, Kernel, Local, Step, Tuned
    from cti.workflows.capturing import capture

__all__ = [
    "CtiError", "DynamicKernel", "InputError", "Kernel", "Local", "SparseOperator", "Step", "Tuned",
    "capture", "clusters", "columns", "query",
]  # fmt: skip


def __getattr__(name: str) -> object:
    """On first use, since the command line must start without NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'cti' has no attribute {name!r}")
    module = "errors" if "Error" in name else "frames" if name.islower() else "tuner"
    module = {"SparseOperator": "sparse", "capture": "workflows.capturing"}.get(name, module)
    return getattr(importlib.import_module(f"cti.{module}"), name)
