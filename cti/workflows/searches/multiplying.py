"""Tuning the product of a matrix in a file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cti.errors import InputError, UnavailableError
from cti.execution import slots
from cti.execution.backend import Device
from cti.plugin import discovery
from cti.sparse import SparseOperator, files, intake, saving, tuning
from cti.sparse.layout import FORMATS
from cti.sparse.report import Report
from cti.workflows.progress import Progress


@dataclass(frozen=True)
class Request:
    matrix: Path
    x: Path | None
    y: Path | None
    device: str | None
    budget: int | None
    formats: Sequence[str] | None
    threads: int | None
    dtype: str
    uses_history: bool
    name: str | None
    """To store it under."""


def multiply(request: Request, progress: Progress) -> tuple[Report, str | None]:
    """Also gives the stored codelet's name."""
    name = None if request.name is None else saving.checked_name(request.name)
    if request.y is not None:
        _require_writable(request.y, [request.matrix, *filter(None, [request.x])])
    device = _device(request.device)
    progress.working(f"Reading {request.matrix}")
    matrix = intake.opened(request.matrix)
    columns = matrix.shape[1]
    x = np.ones(columns) if request.x is None else files.vector(request.x, columns)

    progress.working(f"Trying formats and kernels on {device.name}")
    with slots.hold(device.slot):
        operator = SparseOperator(
            matrix,
            device=device.id,
            dtype=request.dtype,
            formats=" ".join(request.formats or FORMATS),
            threads=request.threads,
            budget=request.budget or tuning.BUDGET,
            history=request.uses_history,
        )
        del matrix
        operator.tune()
        if request.y is not None:
            with request.y.open("wb") as file:  # Given a name, NumPy would add ".npy".
                np.save(file, (operator @ x.astype(operator.dtype)).astype(np.float64))
        progress.working("Timing the winner beside the vendor's kernel and the fixed ones")
        report = operator.report()
    if name is not None:
        progress.working(f"Storing {name}")
        name = operator.save(name)
    return report, name


def _device(wanted: str | None) -> Device:
    """A GPU comes first."""
    found, reason = list(discovery.backends.named("native").devices()), ""
    if not (wanted and found[0].answers_to(wanted)):
        try:
            found[:0] = discovery.backends.named("cuda").devices()
        except UnavailableError as error:
            reason = f" {error}" if (wanted or "").lower().startswith(("cuda", "gpu")) else ""
    if device := next((d for d in found if wanted is None or d.answers_to(wanted)), None):
        return device
    choices = " or ".join(f"{device.id} ({device.name})" for device in found)
    raise InputError(f'--device: sparse products cannot run on "{wanted}". Use {choices}.{reason}')


def _require_writable(path: Path, inputs: list[Path]) -> None:
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"--y: {path} is an input. Give another file.")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(
            f"--y: cannot write {path}. Name a file in a folder that you may write to."
        )
