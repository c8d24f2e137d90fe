"""What the OpenCL and CUDA back ends share: finding devices, and laying a kernel out."""

import dataclasses
import importlib.util
import json
import os
import platform
import time
from collections.abc import Sequence
from pathlib import Path

from cti import cache
from cti.codelet import includes, schedule
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import Value
from cti.codelet.manifest import Tuning
from cti.confinement import cell
from cti.errors import InputError, UnavailableError
from cti.execution import process
from cti.execution.backend import Device
from cti_plugins.backends import wrappers

DISCOVERY_SECONDS, RETRY_SECONDS = 120, 60
DRIVER_SETTINGS = ("OCL_", "POCL_", "OPENCL_", "RUSTICL_", "CUDA_", "LD_LIBRARY_PATH")


@dataclasses.dataclass(frozen=True)
class Kernel:
    """What a child needs to compile a kernel. It lies in the program's folder."""

    unit: str
    entries: list[str]
    options: list[str]
    compiler: str | None
    memories: dict[str, str]
    """For the arrays that are passed by value, lie in constant memory, or are not passed."""
    blocks: dict[str, tuple[str, int]] = dataclasses.field(default_factory=dict)
    pointers: dict[str, Sequence[tuple[int, str, int]]] = dataclasses.field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "Kernel":
        return cls(**json.loads((folder / "wrapper" / "kernel.json").read_text()))

    def options_in(self, folder: Path) -> list[str]:
        """For a compiler that cannot work in that folder, since other threads share its process."""
        return [
            f"-I{folder / flag[2:]}" if flag.startswith("-I") else flag for flag in self.options
        ]


def discover(child: str, package: str, advice: str, *, refresh: bool) -> Sequence[Device]:
    """Asks a child for the devices that work, since a broken driver can take a process down.

    That takes a second or two, so devices are remembered for the day, and their lack for a minute.
    """
    if importlib.util.find_spec(package) is None:
        raise UnavailableError(f"{package} is not installed. {advice}")

    def ask(folder: Path) -> None:
        try:
            answer = process.run(process.python_module(child), seconds=DISCOVERY_SECONDS)
        except process.ChildError as error:
            answer = process.Finished(1, "", f"The search for devices {error}")
        if answer.code == 0:
            (folder / "devices.json").write_text(answer.output)
        else:
            reason = answer.log.strip().rpartition("\n")[2] or process.describe_ending(answer.code)
            (folder / "reason.txt").write_text(reason.rstrip("."))

    settings = {
        name: value for name, value in os.environ.items() if name.startswith(DRIVER_SETTINGS)
    }
    drivers = sorted(map(str, Path("/etc/OpenCL/vendors").glob("*")))
    key = [child, platform.node(), settings, drivers, time.strftime("%F")]
    with cell.inside(None):
        if refresh:
            cache.forget("devices", key)
        folder = cache.entry("devices", key, ask)
    if (reason := folder / "reason.txt").exists():
        if not refresh and time.time() > reason.stat().st_mtime + RETRY_SECONDS:
            return discover(child, package, advice, refresh=True)
        raise UnavailableError(f"{reason.read_text()}. {advice}")
    return [Device(**fields) for fields in json.loads((folder / "devices.json").read_text())]


def options(codelet: Codelet) -> list[str]:
    return [*codelet.flags, "-I.", *(f"-I{folder}" for folder in codelet.manifest.includes)]


def require_one_plain_launch(codelet: Codelet) -> None:
    is_mangled = (a.memory == "constant" and a.name.startswith("_Z") for a in codelet.arrays)
    if codelet.manifest.steps or any(is_mangled):
        raise InputError(
            f"{codelet.name}: a wrapper that stands alone cannot have steps, or constant memory "
            "in a namespace. `cti patch` gives the winning values."
        )


def block_places(codelet: Codelet) -> dict[int, tuple[int, int, int]]:
    """By the place of each array in a block: that of the block's first, its start, and the size."""
    shared = [(n, a, *a.block) for n, a in enumerate(codelet.manifest.arguments) if a.block]
    places = {}
    for place, _, block, start in shared:
        own = [
            (n, at + codelet.size_bytes(array)) for n, array, name, at in shared if name == block
        ]
        places[place] = own[0][0], start, max(end for _, end in own)
    return places


def unit_text(codelet: Codelet) -> str:
    # Parameters are #defines and not options: NVRTC's -DT=float breaks its built-in header.
    return wrappers.render("unit", codelet=codelet)


def lay_out(codelet: Codelet, unit: str) -> Path:
    """A folder with the code, one unit that includes it, and the Kernel that describes that."""
    # A configuration need not define the kernels that it leaves out.
    launches = (one for one in schedule.of(codelet) if isinstance(one, schedule.Launch))
    kernel = Kernel(
        unit,
        list(dict.fromkeys(launch.entry for launch in launches)),
        options(codelet),
        codelet.manifest.compiler,
        {array.name: array.memory for array in codelet.arrays if array.memory},
        {array.name: array.block for array in codelet.arrays if array.block},
        {array.name: array.pointers for array in codelet.arrays if array.pointers},
    )

    codelet = _as_compiled(codelet)

    def make(folder: Path) -> None:
        codelet.write_code(folder)
        (folder / "wrapper").mkdir(exist_ok=True)
        (folder / unit).write_text(unit_text(codelet))
        (folder / "wrapper" / "kernel.json").write_text(json.dumps(dataclasses.asdict(kernel)))

    return cache.entry("kernel", [codelet.build_key, dataclasses.asdict(kernel)], make)


def _as_compiled(codelet: Codelet) -> Codelet:
    """Without the parameters that only shape the launch, so that their values share a build."""
    manifest = codelet.manifest
    code = b"".join(file.read() for file in codelet.code.values())
    if manifest.launch is None or b"##" in code or not includes.are_among(code, codelet.code):
        return codelet
    if includes.outside_stamps(manifest) or includes.forced_headers(manifest):
        return codelet
    seen = code + repr([manifest.flags, manifest.entry, *codelet.macros.values()]).encode()
    launch = repr(manifest.launch)
    kept: dict[str, tuple[Value, ...]] = {
        name: (value,)
        for name, value in codelet.parameters.items()
        if name.encode() in seen or name not in launch
    }
    return codelet.with_keys(tuning=Tuning(parameters=kept))
