"""Finding the devices that work. A child looks, since a broken driver can take a process down."""

import json
import os
import platform
import time
from collections.abc import Sequence
from pathlib import Path

from cti import cache
from cti.confinement import cell
from cti.errors import UnavailableError
from cti.execution import process
from cti.execution.backend import Device

DISCOVERY_SECONDS, RETRY_SECONDS = 120, 60
DRIVER_SETTINGS = ("OCL_", "POCL_", "OPENCL_", "RUSTICL_", "CUDA_", "LD_LIBRARY_PATH")


def devices(child: str, advice: str, *, refresh: bool) -> Sequence[Device]:
    """It takes a second or two, so devices are remembered for the day, and their lack a minute."""
    settings = {
        name: value for name, value in os.environ.items() if name.startswith(DRIVER_SETTINGS)
    }
    drivers = sorted(map(str, Path("/etc/OpenCL/vendors").glob("*")))
    key = [child, platform.node(), settings, drivers, time.strftime("%F")]
    with cell.inside(None):
        if refresh:
            cache.forget("devices", key)
        folder = cache.entry("devices", key, lambda folder: _ask(child, folder))
    if (reason := folder / "reason.txt").exists():
        if not refresh and time.time() > reason.stat().st_mtime + RETRY_SECONDS:
            return devices(child, advice, refresh=True)
        raise UnavailableError(f"{reason.read_text()}. {advice}")
    return [Device(**fields) for fields in json.loads((folder / "devices.json").read_text())]


def _ask(child: str, folder: Path) -> None:
    try:
        answer = process.run(process.python_module(child), seconds=DISCOVERY_SECONDS)
    except process.ChildError as error:
        answer = process.Finished(1, "", f"The search for devices {error}")
    if answer.code == 0:
        (folder / "devices.json").write_text(answer.output)
    else:
        reason = answer.log.strip().rpartition("\n")[2] or process.describe_ending(answer.code)
        (folder / "reason.txt").write_text(reason.rstrip("."))
