"""An NVIDIA GPU's power, clocks and temperature: from NVML, or from nvidia-smi's CSV."""

import contextlib
import re
import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cti import installation
from cti.confinement import cell
from cti.errors import CtiError, UnavailableError
from cti.mining.features import Profile
from cti.plugin.protocols import Finding
from cti.plugin.stage import Stage
from cti_plugins.profilers.counters import tools, vocabulary
from cti_plugins.profilers.counters.numbers import plain

WATCH_SECONDS, PAUSE_SECONDS = 1.0, 0.05
HEADER = "clocks.current.sm [MHz], clocks.current.memory [MHz], temperature.gpu"
COLUMNS = {
    "watts": (r"power\.draw(\.average|\.instant)?", 1),
    "clock_hertz": (r"clocks\.(current\.)?(sm|graphics|gr)", 1e6),
    "memory_clock_hertz": (r"clocks\.(current\.)?mem(ory)?", 1e6),
    "celsius": (r"temperature\.gpu", 1),
    "gpu_busy_share": (r"utilization\.gpu", 0.01),
}


class Nvml:
    """An NVIDIA GPU's power, clocks and temperature while it runs a kernel."""

    version = 1
    turn = None
    features = vocabulary.described(*COLUMNS, "joules")

    def diagnose(self) -> Sequence[Finding]:
        def probe() -> str:
            with _library() as nvml:
                return f"Driver {nvml.nvmlSystemGetDriverVersion()}"

        return tools.finding("GPU power with NVML", probe)

    def measure(self, stage: Stage) -> Profile:
        if not stage.device.slot.startswith("gpu-"):
            return Profile({}, notes=["NVML is for NVIDIA's GPUs."])
        limit, lines = stage.runner.settings.timeout_seconds, []
        with (
            _library() as nvml,
            stage.runner.bench.load(stage.codelet) as loaded,
            ThreadPoolExecutor(1) as pool,
        ):
            gpu, session = _handle(nvml, stage.device.slot), loaded.session

            def keep_busy() -> float | None:
                if stage.device.runtime == "cuda":
                    return session.watts(limit)
                session.watch(stage.seconds, limit, WATCH_SECONDS)
                return None

            busy = pool.submit(cell.carried(keep_busy))
            while not busy.done():
                clocks = (nvml.NVML_CLOCK_SM, nvml.NVML_CLOCK_MEM)
                values = [nvml.nvmlDeviceGetClockInfo(gpu, clock) for clock in clocks]
                values.append(nvml.nvmlDeviceGetTemperature(gpu, nvml.NVML_TEMPERATURE_GPU))
                lines.append(", ".join(map(str, values)))
                time.sleep(PAUSE_SECONDS)
            watts = busy.result()
        lines = [HEADER, *lines[len(lines) // 2 :]]  # The clocks take a while to settle.
        if watts is not None:
            lines = [f"{HEADER}, power.draw [W]", *(f"{line}, {watts:.2f}" for line in lines[1:])]
        found = self.read("".join(f"{line}\n" for line in lines))
        assert found is not None
        if watts is None:
            note = "Only CUDA's launches follow closely enough for a measure of their power."
            return Profile(found.features, notes=[note], report=found.report)
        return Profile({**found.features, "joules": watts * stage.seconds}, report=found.report)

    def read(self, report: str) -> Profile | None:
        """Each column's mean, over all samples and GPUs."""
        header, *rows = (line.split(",") for line in report.strip().split("\n"))
        labels = [label.partition("[")[0].strip() for label in header]
        places = {
            name: place
            for name, (pattern, _) in COLUMNS.items()
            for place, label in enumerate(labels)
            if re.fullmatch(pattern, label)
        }
        if not places:
            return None
        features = {}
        for name, place in places.items():
            cells = (row[place].strip() for row in rows if len(row) == len(header))
            numbers = (plain(text.partition(" ")[0]) for text in cells)
            if values := [value for value in numbers if value is not None]:
                features[name] = statistics.fmean(values) * COLUMNS[name][1]
        if not features:
            raise ValueError("it has nvidia-smi's header, but no sample. Attach the whole log.")
        return Profile(features, report=report)


@contextlib.contextmanager
def _library() -> Iterator[Any]:
    try:
        import pynvml
    except ImportError:
        command = installation.pip_install("nvidia-ml-py")
        raise UnavailableError(f"NVML's Python package is missing. Install it: {command}") from None
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        raise UnavailableError(
            f"NVML does not start ({error}). It needs NVIDIA's driver."
        ) from None
    try:
        yield pynvml
    except pynvml.NVMLError as error:
        raise CtiError(f"NVML failed: {error}.") from None
    finally:
        pynvml.nvmlShutdown()


def _handle(nvml: Any, slot: str) -> Any:
    """A slot is named after the PCI bus. NVML and CUDA number the GPUs differently."""
    for gpu in map(nvml.nvmlDeviceGetHandleByIndex, range(nvml.nvmlDeviceGetCount())):
        if slot == f"gpu-{nvml.nvmlDeviceGetPciInfo(gpu).bus}":
            return gpu
    raise UnavailableError("NVML does not list this GPU.")
