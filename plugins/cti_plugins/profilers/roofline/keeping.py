"""Each device's roofs are measured once, outside any cell, and kept in the cache."""

import platform
from pathlib import Path

from pydantic import TypeAdapter

from cti import cache, host
from cti.codelet.files import File
from cti.confinement import cell
from cti.errors import CtiError
from cti.execution.backend import Device
from cti.execution.measurement import TrialError
from cti_plugins.profilers.roofline import probes
from cti_plugins.profilers.roofline.roofs import Roofs

KIND, FILE = "roofs", "roofs.json"
ADAPTER = TypeAdapter(Roofs)


def kept(device: Device, threads: int) -> Roofs:
    """A CPU has the same roofs under every runtime. A GPU's do not depend on `threads`."""
    with cell.inside(None):
        key = _key(device, threads)
        folder = cache.entry(KIND, key, lambda new: _write(new, _measure(device, threads)))
    return ADAPTER.validate_json((folder / FILE).read_bytes())


def measured_again(device: Device, threads: int, earlier: Roofs | None = None) -> Roofs:
    """They replace those that are kept. With `earlier` ones, each rate is the higher of the two."""
    with cell.inside(None):
        roofs, key = _measure(device, threads), _key(device, threads)
        if earlier and len(earlier.sweeps) == len(roofs.sweeps):
            roofs = earlier.raised_by(roofs)
        cache.forget(KIND, key)
        cache.entry(KIND, key, lambda new: _write(new, roofs))
    return roofs


def _measure(device: Device, threads: int) -> Roofs:
    try:
        return probes.of_cpu(threads) if device.kind == "cpu" else probes.of_gpu(device)
    except TrialError as error:
        raise CtiError(f"The roofs of {device.name} could not be measured. {error}") from None


def _key(device: Device, threads: int) -> object:
    """One model has other memory and clocks in another machine."""
    if device.kind == "cpu":
        processor = [host.cpu_identity(), repr(host.data_caches()), threads]
        return [platform.node(), processor, File.at(probes.CPU_SOURCE).digest]
    return [platform.node(), device.key, device.driver, File.at(probes.GPU_SOURCE).digest]


def _write(folder: Path, roofs: Roofs) -> None:
    (folder / FILE).write_bytes(ADAPTER.dump_json(roofs))
