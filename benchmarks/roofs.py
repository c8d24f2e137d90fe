"""The measured roofs beside likwid-bench, a copy kernel and cuBLAS; and the starters under them.

python -m benchmarks.roofs [COUNT] places COUNT starters of each runtime.
"""

import random
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from cti_plugins.profilers.roofline import RooflineProfiler, keeping
from cti_plugins.profilers.roofline.roofs import Roofs

from benchmarks import rig
from cti import host
from cti.codelet import folder
from cti.errors import UnavailableError
from cti.execution import runner
from cti.execution.backend import Device
from cti.execution.bench import Settings
from cti.plugin import discovery, profilers
from cti.plugin.stage import Stage

STARTERS = Path(__file__).parents[1] / "codelets"
PEER_SECONDS = 0.15
"""likwid-bench gives a mean, which over a shorter time is mostly its start."""


def show(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"  {what:18}{ours / 1e9:9.1f}  {peer:26}{theirs / 1e9:9.1f}  {ours / theirs - 1:+.0%}")


def surveyed(device: Device, threads: int) -> Roofs:
    started = time.perf_counter()
    roofs = keeping.measured_again(device, threads)
    seconds = time.perf_counter() - started
    print(f"{device.key}, {threads} thread(s), measured in {seconds:.1f} s; Gflop/s and GB/s")
    return roofs


def likwid(test: str, size_bytes: int, threads: int, rounds: float) -> float:
    """Each run spends a second on finding the clock."""
    command = ["likwid-bench", "-t", test, "-W", f"N:{size_bytes}B:{threads}"]
    said = subprocess.check_output(
        [*command, "-i", str(max(int(rounds), 3))], text=True, stderr=subprocess.DEVNULL
    )
    unit = "MFlops" if test.startswith("peakflops") else "MByte"
    return 1e6 * float(re.findall(rf"{unit}/s:\s+([\d.]+)", said)[0])


def beside_likwid(device: Device, threads: int) -> None:
    roofs = surveyed(device, threads)
    width = "avx512" if "avx512f" in host.cpu_flags() else "avx"
    for name, peak, kind in (("float32", roofs.float32, "_sp"), ("float64", roofs.float64, "")):
        test = f"peakflops{kind}_{width}_fma"
        show(
            name, peak, test, max(likwid(test, 16384 * threads, threads, 100_000) for _ in range(3))
        )
    for level in roofs.levels:
        size = next(sweep.size_bytes for sweep in roofs.sweeps if sweep.level == level.number)
        peers = {
            "read": (level.read, ["load", "load", "ddot"]),
            "write": (level.write, ["copy", *["store" if level.number else "copy_mem"] * 2]),
            "update": (level.update, ["update"] * 3),
        }
        for kind, (ours, tests) in peers.items():
            rounds = PEER_SECONDS * ours / size
            theirs, test = max((likwid(f"{t}_{width}", size, threads, rounds), t) for t in tests)
            show(f"{level.name} {kind}", ours, f"{test}_{width}", theirs)


def beside_cupy(device: Device) -> None:
    import cupy
    from cupyx.profiler import benchmark

    def seconds(work: Callable[..., object], *arguments: object) -> float:
        return float(benchmark(work, arguments, n_repeat=10, n_warmup=2).gpu_times.min())

    roofs = surveyed(device, 1)
    source, target = (cupy.ones(1 << 26, cupy.complex128) for _ in range(2))
    copy = cupy.RawKernel(Path(__file__).with_name("copy.cu").read_text(), "copy")
    copied = 2 * source.nbytes / seconds(copy, (source.size // 256,), (256,), (source, target))
    show("memory read", roofs.levels[-1].read, "copy kernel", copied)
    show("memory write", roofs.levels[-1].write, "copy kernel", copied)
    for name, peak in (("float32", roofs.float32), ("float64", roofs.float64)):
        a = cupy.ones((8192, 8192), name)
        show(name, peak, "cuBLAS", 2 * 8192**3 / seconds(cupy.matmul, a, a))


def place_starters(device: Device, count: int) -> None:
    backend, shares = discovery.backends.named(device.runtime), {}
    codelets = (folder.read(path.parent) for path in sorted(STARTERS.glob("*/codelet.toml")))
    able = [codelet for codelet in codelets if codelet.language in backend.languages]
    for codelet in random.Random(0).sample(able, min(count, len(able))):
        static = {n: profilers.static()[n].profile(codelet) for n in ("work", "structure")}
        with runner.start(codelet, backend, device, Settings()) as started:
            found = RooflineProfiler().measure(Stage(started, static))
        if share := found.features.get("roof_share", found.features.get("bandwidth_share")):
            shares[codelet.name] = share
        else:
            print(f"  {codelet.name} has no place. {' '.join(found.notes)}")
    top = max(shares, key=shares.__getitem__)
    print(f"{device.key}: of {len(shares)} starters, {top} is highest, at {shares[top]:.2f}")


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 12
    with rig.new_repository("--empty"):
        for backend in discovery.backends.working.values():
            try:
                device = backend.devices()[0]
            except UnavailableError:
                continue
            if device.kind == "gpu" and "NVIDIA" in device.name:
                beside_cupy(device)
            elif device.runtime == "native" and shutil.which("likwid-bench"):
                for threads in sorted({1, host.cpu_count()}):
                    beside_likwid(device, threads)
            elif device.runtime == "native":
                continue
            if count:
                place_starters(device, count if device.runtime == "native" else count // 2 + 1)


if __name__ == "__main__":
    main()
