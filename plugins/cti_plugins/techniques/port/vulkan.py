"""The Vulkan device that generated code will choose on this machine."""

import os
from pathlib import Path

from cti import cache
from cti.execution import process
from cti.plugin.api import Device, UnavailableError
from cti_plugins import toolchain
from cti_plugins.backends import parts

CHOICE = "CTI_VULKAN_DEVICE"
SECONDS = 60
DISCRETE, CPU = "2", "4"
NO_HEADERS = "Vulkan's headers or its loader are missing (on Debian: apt install libvulkan-dev)."
NO_DRIVER = (
    "No Vulkan driver has a device. Install your GPU's driver or, to run on the CPU, lavapipe: "
    "conda install -c conda-forge mesa-lavapipe, and set VK_DRIVER_FILES to its lvp_icd*.json."
)


def device() -> Device:
    parts.require(".comp", ".cpp")
    return _chosen()


def describe() -> str:
    found = _chosen()
    return f"{found.name}, {found.driver}"


def _chosen() -> Device:
    found = [line.split("\t") for line in _listing().splitlines() if line.count("\t") == 2]
    if not found:
        raise UnavailableError(NO_DRIVER)
    if wanted := os.environ.get(CHOICE):
        by_index = [one for index, one in enumerate(found) if str(index) == wanted]
        if not (named := by_index or [one for one in found if wanted in one[2]]):
            listed = ", ".join(f"{index} ({name})" for index, (*_, name) in enumerate(found))
            raise UnavailableError(f'{CHOICE}: no Vulkan device is "{wanted}". There are {listed}.')
        found = named
    kind, driver, name = max(found, key=lambda one: (one[0] == DISCRETE, one[0] != CPU))
    # The host's part of a port, and the original that it is compared with, run on the CPU.
    return Device("vulkan", "vulkan", name, "cpu" if kind == CPU else "gpu", "cpu", driver)


def _listing() -> str:
    compiler, source = toolchain.c_compiler(), Path(__file__).with_name("devices.c")

    def make(folder: Path) -> None:
        command = [*compiler.words, str(source), "-o", "devices", "-lvulkan"]
        if process.run(command, seconds=SECONDS, folder=folder).code:
            raise UnavailableError(f"{NO_HEADERS} A driver is needed too: your GPU's, or lavapipe.")

    folder = cache.common_entry("vulkan-devices", [source.read_text(), compiler.version], make)
    return process.run([folder / "devices"], seconds=SECONDS).output
